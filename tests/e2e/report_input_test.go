//go:build linux

package e2e

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/pprof/profile"
)

func saved(t *testing.T, data []byte) string {
	path := scratch(t) + "/profile"
	check(os.WriteFile(path, data, 0o644))
	return path
}

// flat makes a profile whose stacks are one function each.
func flat(kind, unit string, values map[string]int64) *profile.Profile {
	made := &profile.Profile{SampleType: []*profile.ValueType{{Type: kind, Unit: unit}}}
	for name, value := range values {
		function := &profile.Function{ID: uint64(len(made.Function) + 1), Name: name}
		location := &profile.Location{ID: function.ID, Line: []profile.Line{{Function: function}}}
		made.Function, made.Location = append(made.Function, function), append(made.Location, location)
		made.Sample = append(made.Sample, &profile.Sample{Location: []*profile.Location{location}, Value: []int64{value}})
	}
	return made
}

func encoded(made *profile.Profile) []byte {
	var data bytes.Buffer
	check(made.Write(&data))
	return data.Bytes()
}

func TestReportReadsPipes(t *testing.T) {
	t.Parallel()
	for _, line := range []string{`cat $1 | $0 report -`, `cat $1 | $0 report`, `$0 report <$1`, `$0 report --type CPU <(cat $1)`, `cat $1 | $0 report /dev/stdin`} {
		program(t, tool(t, "bash"), "-c", line, commandPath(), shopProfile(t)).unprofiled().runQuietly().prints("cpu: 10.00 s in all")
	}
}

func TestReportSaysWhatItSkips(t *testing.T) {
	t.Parallel()
	dir := scratch(t)
	for _, name := range []string{"A.PB.GZ", "b.Pprof", "c.prof", "d.pb.gz.123", "notes.txt", "e.pb.gz.bak", ".hidden"} {
		copyFile(shopProfile(t), dir+"/"+name)
	}
	check(os.WriteFile(dir+"/old.prof", []byte("heap profile: 1: 2 [3: 4] @ heapprofile\n"), 0o644))
	command(t, "report", dir).run().prints("cpu: 40.00 s in all").logsOnce("skipped 2 files").logsOnce("skipped 1 file", "old.prof", "gperftools")
}

func TestReportNamesWhatItCannotReadOrWrite(t *testing.T) {
	t.Parallel()
	legacy := slices.Concat(make([]byte, 8), []byte{3}, make([]byte, 55))
	command(t, "report", saved(t, legacy)).exits(1).logsOnce("legacy format of gperftools", "go tool pprof -proto")
	for _, p := range []*process{command(t, "report", "-o", "x.SVG", shopProfile(t)).exits(2), command(t, "run", "-o", "x.svg", "true").exits(1)} {
		if p.logsOnce("x.html"); len(p.glob("*")) > 0 {
			t.Errorf("it wrote %v", p.glob("*"))
		}
	}
}

func TestReportReadsEveryUnitAndSign(t *testing.T) {
	t.Parallel()
	of := func(kind, unit string, value int64) string {
		return saved(t, encoded(flat(kind, unit, map[string]int64{"work": value})))
	}
	command(t, "report", of("wall", "microseconds", 2500000), of("wall", "ms", 500), of("wall", "Seconds", 1)).runQuietly().prints("wall: 4.00 s in all")
	command(t, "report", of("space", "kilobytes", 1024), of("space", "MiBy", 2)).runQuietly().prints("space: 3.00 MB in all")
	command(t, "report", of("wall", "hours", 1<<40)).exits(1).logsOnce("too large")

	delta := saved(t, encoded(flat("inuse_space", "bytes", map[string]int64{"grew": 1024, "shrank": -3072})))
	command(t, "report", delta).runQuietly().prints("-2.00 KB in all", "-3.00 KB -75.0% -3.00 KB -75.0% shrank 1.00 KB 25.0%")
	command(t, "report", "--folded", delta).runQuietly().prints("shrank -3072")
	command(t, "report", "--html", delta).run().logsOnce("leaves out 1 negative")
}

func TestReportCountsTimestamps(t *testing.T) {
	t.Parallel()
	sample := field(2, numberField(1, 1), field(5, make([]byte, 7*8)))
	quantity := func(name int64) []byte { return append(numberField(1, name), numberField(2, name+1)...) }
	request := field(1, field(2, field(2, field(1, quantity(1)), field(5, quantity(3)), numberField(6, 10), sample)))
	dictionary := slices.Concat(field(1), field(2), field(2, field(3, numberField(1, 1))), field(3), field(3, numberField(1, 5)), field(7), field(7, field(1, []byte{1})))
	for _, word := range []string{"", "samples", "count", "cpu", "ms", "work"} {
		dictionary = append(dictionary, field(5, []byte(word))...)
	}
	path := saved(t, append(request, field(2, dictionary)...))
	if count, time := folded(t, path, "--type", "samples").total(), folded(t, path).total(); count != 7 || time != 70e6 {
		t.Errorf("%d samples, %d ns", count, time)
	}
}

func TestMemoryInUseIsOfOneTime(t *testing.T) {
	t.Parallel()
	dir := scratch(t)
	for pid, life := range map[int64][2]time.Duration{1: {0, 100}, 10: {1, 20}, 100: {20, 40}, 1000: {40, 60}, 10000: {50, 55}} {
		made := flat("inuse_space", "bytes", map[string]int64{"hold": pid})
		made.TimeNanos, made.DurationNanos = 1e18+int64(life[0]*time.Second), int64((life[1]-life[0])*time.Second)
		check(os.WriteFile(fmt.Sprint(dir, "/heap.pb.gz.", pid), encoded(made), 0o644))
	}
	command(t, "report", "--folded", dir).run().prints("hold 11001").logsOnce("3 of 5 processes", "--pid 100")
	if live := folded(t, dir, "--pid", "10").total(); live != 10 {
		t.Errorf("%d bytes", live)
	}
	command(t, "report", "--pid", "7", dir).exits(1).logsOnce("no profile is of the process 7")
}

func TestReportPicksAProcessByWhatItsFileSays(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"pprof", "otlp"} {
		p := host(t, "threads", "one_thread", "100").with("STACKBEAT_OUTPUT_FORMAT=" + format).run()
		sameStacks(t, folded(t, "--pid", pidOf(p), p.path("cpu.pb.gz"), shopProfile(t)), folded(t, p.path("cpu.pb.gz")))
	}
}

func TestReportRefusesAFileThatSwells(t *testing.T) {
	head := slices.Concat(field(1), field(6))
	lines := bytes.Repeat(field(4, numberField(1, 1)), 100000)
	for name, data := range map[string][]byte{
		"empty samples": append(head, bytes.Repeat(field(2), 30<<20)...),
		"frames":        slices.Concat(head, field(5, numberField(1, 1)), field(4, numberField(1, 1), lines), field(2, field(1, bytes.Repeat([]byte{1}, 100000)))),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := command(t, "report", saved(t, gzipped(data))).exits(1).logsOnce("over 256 MB")
			if peak := p.cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss >> 10; peak > 600 {
				t.Errorf("it took %d MB", peak)
			}
		})
	}
}

func TestANestedRunHasItsOwnScratchDirectory(t *testing.T) {
	t.Parallel()
	p := command(t, "run", "-q", "-o", "outer.folded", "sh", "-c", `echo $STACKBEAT_OUTPUT; $0 run -q sh -c "echo \$STACKBEAT_OUTPUT; $1 one_thread 100"`, commandPath(), hostPath("threads")).runQuietly()
	if outputs := strings.Fields(p.stdout.String()); outputs[0] == outputs[1] || !strings.Contains(readSource(p.path("stackbeat.html")), `"work"`) {
		t.Errorf("the outputs are %v", outputs)
	}
}
