//go:build linux

package e2e

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
)

func parseFolded(text string) (out samples) {
	for line := range strings.Lines(text) {
		space := strings.LastIndex(line, " ")
		stack := strings.Split(line[:space], ";")
		slices.Reverse(stack)
		out = append(out, sample{stack: stack, value: must(strconv.ParseInt(strings.TrimSpace(line[space:]), 10, 64))})
	}
	return out
}

func folded(t *testing.T, arguments ...string) samples {
	t.Helper()
	return parseFolded(command(t, append([]string{"report", "--folded"}, arguments...)...).runQuietly().stdout.String())
}

func sameStacks(t *testing.T, got, want samples) {
	t.Helper()
	byStack := func(s samples) map[string]int64 {
		sums := map[string]int64{}
		for _, one := range s {
			sums[strings.Join(one.stack, ";")] += one.value
		}
		return sums
	}
	if len(want) == 0 || !maps.Equal(byStack(got), byStack(want)) {
		t.Errorf("got%v\nwant%v", got, want)
	}
}

func TestReportAgreesWithPprof(t *testing.T) {
	t.Parallel()
	p := host(t, "api", "labels_and_spans").with("STACKBEAT_OUTPUT=out/", "STACKBEAT_INTERVAL=300ms", "STACKBEAT_PROFILES=cpu,wall").run()
	cpu := readSamples(t, p.glob("out/*.cpu.pb.gz")...)
	sameStacks(t, folded(t, p.path("out"), p.dir+"/./out"), cpu)
	sameStacks(t, folded(t, p.path("out"), "--type", "wall", "--label", "state=running"),
		readSamples(t, p.glob("out/*.wall.pb.gz")...).labelled("state", "running"))

	p = host(t, "api", "labels_and_spans").with("STACKBEAT_OUTPUT_FORMAT=otlp").run()
	sameStacks(t, folded(t, p.path("cpu.pb.gz")), decodeOTLP(t, gunzip(must(os.ReadFile(p.path("cpu.pb.gz")))))[0].samples)
}

func TestReportNamesAddressesWithoutSymbols(t *testing.T) {
	t.Parallel()
	p := host(t, "threads", "one_thread").with("STACKBEAT_SYMBOLS=none").run()
	command(t, "report", p.path("cpu.pb.gz")).runQuietly().prints("% threads+0x")
}

const (
	markup        = `</script><img src=x onerror="window.broken=1"><!--`
	hostileThread = "\x1b[2J</script>\n&amp;\xff"
)

// madeUp writes a profile as another program would, with ids in no order. Stacks are root first.
func madeUp(path string, types [2]string, rows ...sample) string {
	made := &profile.Profile{}
	for _, name := range types {
		unit := map[bool]string{true: "bytes", false: "nanoseconds"}[strings.HasSuffix(name, "space")]
		made.SampleType = append(made.SampleType, &profile.ValueType{Type: name, Unit: unit})
	}
	for _, row := range rows {
		one := &profile.Sample{Value: []int64{row.value, 2 * row.value}, Label: map[string][]string{}}
		for _, name := range slices.Backward(row.stack) {
			function := &profile.Function{ID: 1<<40 - uint64(len(made.Function)), Name: name}
			location := &profile.Location{ID: function.ID + 7, Line: []profile.Line{{Function: function}}}
			made.Function, made.Location = append(made.Function, function), append(made.Location, location)
			one.Location = append(one.Location, location)
		}
		for key, value := range row.labels {
			one.Label[key] = []string{value}
		}
		made.Sample = append(made.Sample, one)
	}
	var data bytes.Buffer
	check(made.Write(&data))
	check(os.WriteFile(path, data.Bytes(), 0o644))
	return path
}

// tests/page/drive.js knows these figures.
func shopProfile(t *testing.T) string {
	thread := func(name string) map[string]string { return map[string]string{"thread_name": name} }
	return madeUp(scratch(t)+"/shop.pb.gz", [2]string{"cpu", "wall"},
		sample{[]string{"main", "sort", "sort", "Cart<int>::operator<"}, thread("worker"), 5e9},
		sample{[]string{"main", "sort"}, thread("worker"), 1e9},
		sample{[]string{"main", markup, "Cart<int>::operator<"}, thread(hostileThread), 3e9},
		sample{[]string{"main", "[u8; 4]\x1b[2J\n\u009b"}, nil, 1e9})
}

func TestTopAndFoldedText(t *testing.T) {
	t.Parallel()
	path := shopProfile(t)
	command(t, "report", "--limit", "4", path).runQuietly().prints("cpu: 10.00 s in all; the top 4 of 5 functions self total function " +
		"8.00 s 80.0% 8.00 s 80.0% Cart<int>::operator< 1.00 s 10.0% 6.00 s 60.0% sort " +
		"1.00 s 10.0% 1.00 s 10.0% [u8; 4]?[2J?? 0 0.0% 10.00 s 100.0% main")
	command(t, "report", path, "--folded", "--type=wall").runQuietly().prints("main;[u8, 4]?[2J?? 2000000000", "main;sort 2000000000")
}

func TestMemoryInUseIsNotAddedUpOverTime(t *testing.T) {
	t.Parallel()
	dir := scratch(t)
	for name, value := range map[string]int64{"000000.000000Z.1": 1, "000010.000000Z.1": 10, "000005.000000Z.2": 100} {
		madeUp(dir+"/stackbeat.shop.20260101T"+name+".heap.pb.gz", [2]string{"inuse_space", "alloc_space"}, sample{[]string{"main"}, nil, value})
	}
	if live, all := folded(t, dir).total(), folded(t, dir, "--type", "alloc_space").total(); live != 110 || all != 222 {
		t.Errorf("%d in use of %d allocated", live, all)
	}
}

func TestReportRefusesBadFiles(t *testing.T) {
	t.Parallel()
	good := shopProfile(t)
	whole := must(os.ReadFile(good))
	plain, flipped := gunzip(whole), slices.Clone(whole)
	flipped[len(flipped)-6] ^= 1
	for _, one := range []struct {
		data    []byte
		message string
	}{
		{nil, "is empty"}, {whole[:len(whole)/2], "is truncated"}, {whole[:len(whole)-1], "is truncated"}, {flipped, "is damaged"},
		{slices.Concat(whole, whole), "concatenated"}, {[]byte("<html>"), "is not a pprof or OTLP profile"},
		{plain[:len(plain)/2], "only part of one"}, {must(os.ReadFile("/bin/true")), "is not a pprof"},
	} {
		p := command(t, "report", "-o", "out.html", good, "bad")
		check(os.WriteFile(p.path("bad"), one.data, 0o644))
		if p.exits(1).logsOnce("error: bad ", one.message); len(p.glob("out.html")) > 0 {
			t.Errorf("%s, and yet there is a page", one.message)
		}
	}
	command(t, "report", "missing").exits(1).logsOnce("missing", "No such file")
	command(t, "report", ".").exits(1).logsOnce("no *.pb.gz")
	command(t, "report", "--type", "heat", good).exits(1).logsOnce(`"heat"`, "cpu, wall")
	command(t, "report", "--label", "a=b", good).exits(1).logsOnce("no sample has the label a=b")
	command(t, "report", "-o", copyFile(good, good+".heap"), good).exits(2).logsOnce("take the place of a profile")
	command(t, "report", "-o", "/dev/full", good).exits(1).logsOnce("No space left")
}

// The first release wrote these files, and every later one must read them whole.
func TestStoredProfilesStayReadable(t *testing.T) {
	t.Parallel()
	stored := must(filepath.Abs("testdata/profiles-v1"))
	sameStacks(t, folded(t, stored+"/cpu.pprof"), readSamples(t, stored+"/cpu.pprof"))
	sameStacks(t, folded(t, stored+"/cpu.otlp"), decodeOTLP(t, gunzip(must(os.ReadFile(stored+"/cpu.otlp"))))[0].samples)
}
