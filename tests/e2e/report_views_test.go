//go:build linux

package e2e

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
)

// detailed makes a profile of one type. Each row is frames from the root and then a value. A frame is
// MODULE!NAME@FILE:LINE, with any of the parts around its name, and + in place of ; says that it is inlined.
func detailed(t *testing.T, kind, unit string, rows ...string) *profile.Profile {
	t.Helper()
	made := &profile.Profile{SampleType: []*profile.ValueType{{Type: kind, Unit: unit}}}
	for _, row := range rows {
		parts := strings.Split(row, " = ")
		one := &profile.Sample{Value: []int64{0}, Label: map[string][]string{}}
		must(fmt.Sscan(parts[1], &one.Value[0]))
		for _, label := range parts[2:] {
			key, value, _ := strings.Cut(label, ":")
			one.Label[key] = []string{value}
		}
		for _, place := range slices.Backward(strings.Split(parts[0], ";")) {
			location := &profile.Location{ID: uint64(len(made.Location) + 1)}
			if module, rest, found := strings.Cut(place, "!"); found {
				location.Mapping = &profile.Mapping{ID: uint64(len(made.Mapping) + 1), File: "/lib/" + module}
				made.Mapping, place = append(made.Mapping, location.Mapping), rest
			}
			for _, frame := range slices.Backward(strings.Split(place, " + ")) {
				name, source, _ := strings.Cut(frame, "@")
				file, number, _ := strings.Cut(source, ":")
				line := profile.Line{Function: &profile.Function{ID: uint64(len(made.Function) + 1), Name: name, Filename: file}}
				fmt.Sscan(number, &line.Line)
				made.Function, location.Line = append(made.Function, line.Function), append(location.Line, line)
			}
			made.Location, one.Location = append(made.Location, location), append(one.Location, location)
		}
		made.Sample = append(made.Sample, one)
	}
	return made
}

func parserProfile(t *testing.T) string {
	return saved(t, encoded(detailed(t, "cpu", "ms",
		"app!main@/old/src/main.c:3;app!parse@/old/src/parse.c:2 + hash@/old/src/hash.h:1 = 5000 = route:/a",
		"app!main@/old/src/main.c:3;app!parse@/old/src/parse.c:30 = 1000 = route:/a",
		"app!main@/old/src/main.c:4;app!hash_password@/old/src/main.c:9;libc.so.6!memcpy = 3000 = route:/b",
		"app!main@/old/src/main.c:5;app!hash@/old/src/hash.h:1 = 500",
		"[unsampled] = 500")))
}

func report(t *testing.T, arguments ...string) *process {
	return command(t, append([]string{"report"}, arguments...)...)
}

type reportRow struct {
	Name, Text  string
	Self, Total int64
	Line        int
	Before, Now float64
	MayBeNoise  bool `json:"may_be_noise"`
	Callers     []reportRow
	Lines       []reportRow
}

func rowsOf(t *testing.T, arguments ...string) []reportRow {
	t.Helper()
	var table struct{ Rows []reportRow }
	check(json.Unmarshal([]byte(report(t, append(arguments, "--json")...).runQuietly().stdout.String()), &table))
	return table.Rows
}

// hasRows takes each as NAME SELF TOTAL, in thousands of millions.
func hasRows(t *testing.T, rows []reportRow, want ...string) {
	t.Helper()
	var got []string
	for _, row := range rows {
		got = append(got, fmt.Sprint(row.Name, " ", float64(row.Self)/1e9, " ", float64(row.Total)/1e9))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestReportFiltersAndGroups(t *testing.T) {
	t.Parallel()
	path := parserProfile(t)
	for flags, want := range map[string][]string{
		"--focus ^hash$":                    {"hash 5.5 5.5", "main 0 5.5", "parse 0 5"},
		"--focus hash --ignore parse":       {"memcpy 3 3", "hash 0.5 0.5", "main 0 3.5", "hash_password 0 3"},
		"--focus (?i)LIBC --limit 1":        {"memcpy 3 3"},
		"--focus [unsampled]":               {"[unsampled] 0.5 0.5"},
		"--focus parse.c --no-inlines":      {"parse 6 6", "main 0 6"},
		"--sort total --limit 3":            {"main 0 9.5", "parse 1 6", "hash 5.5 5.5"},
		"--by line --focus parse":           {"hash hash.h:1 5 5", "parse parse.c:30 1 1", "main main.c:3 0 6", "parse parse.c:2 0 5"},
		"--by file --limit 3":               {"/old/src/hash.h 5.5 5.5", "libc.so.6 3 3", "/old/src/parse.c 1 6"},
		"--by module":                       {"app 6.5 9.5", "libc.so.6 3 3", "[unsampled] 0.5 0.5"},
		"--by route":                        {"/a 6 6", "/b 3 3", "[none] 1 1"},
		"--by label:route --label route=/b": {"/b 3 3"},
	} {
		hasRows(t, rowsOf(t, append(strings.Fields(flags), path)...), want...)
	}
	report(t, "--focus", "password", path).runQuietly().prints("cpu: 3.00 s in all", "kept 30.0% of 10.00 s")
	report(t, "--folded", "--by", "module", path).runQuietly().prints("app 6500000000 app;libc.so.6 3000000000")
	report(t, "--list", path).runQuietly().prints("profiles of app", "cpu: 10.00 s in all route: /a, /b")
	if listed := report(t, "--list", "--json", path).runQuietly().stdout.String(); !json.Valid([]byte(listed)) || !strings.Contains(listed, `"key":"route"`) {
		t.Error(listed)
	}
	callees := rowsOf(t, "--callers", "^hash", path)
	hasRows(t, callees, "hash 5.5 5.5", "hash_password 0 3")
	hasRows(t, callees[0].Callers, "parse 5 5", "main 0.5 0.5")
	report(t, "--callers", "^hash$", path).runQuietly().prints("caller of hash 5.00 s 50.0% 5.00 s 50.0% parse")
}

func TestReportSaysWhatIsWrongWithAQuestion(t *testing.T) {
	t.Parallel()
	path := parserProfile(t)
	for flags, want := range map[string]string{
		"--focus parse(": "not a valid regular expression", "--focus hash\\d": "[0-9]", "--focus absent": "matches no function",
		"--callers absent": "matches no function", "--by rout": "no sample has such a label", "--compare rates --base " + path: "how long",
		"--type cpu --base " + saved(t, encoded(flat("wall", "ms", map[string]int64{"a": 1}))): "the base has no sample type cpu; it has wall",
	} {
		report(t, append(strings.Fields(flags), path)...).exits(1).logsOnce(want)
	}
	for flags, want := range map[string]string{
		"--sort name": "self or total", "--fail-above 5": "need --base", "--fail-above off": "percentage", "--json --html": "--json goes only",
		"--by route --folded": "only the table", "--with-source": "for the page", "--list --base " + path: "--base goes only",
	} {
		report(t, append(strings.Fields(flags), path)...).exits(2).logsOnce(want)
	}
	report(t, "--ignore", "absent", path).run().logsOnce("warning", "matches no function").prints("10.00 s in all")
}

func TestTablesLookThroughPlumbing(t *testing.T) {
	t.Parallel()
	heap := saved(t, encoded(detailed(t, "inuse_space", "bytes",
		"main;app!keep + alloc::vec::Vec<T>::push + <T as alloc::slice::ConvertVec>::to_vec + alloc@/rustc/1/library/alloc/src/alloc.rs:1;libc.so.6!anything = 3000000000",
		"main;<shop::Cart as core::clone::Clone>::clone;std::vector<int>::resize;operator new(unsigned long) = 2000000000",
		"libc.so.6!start_thread;libc.so.6!fopen = 1000000000")))
	hasRows(t, rowsOf(t, "--limit", "3", heap), "keep 3 3", "<shop::Cart as core::clone::Clone>::clone 2 2", "fopen 1 1")
	hasRows(t, rowsOf(t, "--all-frames", "--limit", "1", heap), "anything 3 3")
	report(t, heap).runQuietly().prints("count as their callers; report --all-frames")

	wall := saved(t, encoded(detailed(t, "wall", "s",
		"main;serve;libc.so.6!read = 3 = state:waiting", "main;serve;libc.so.6!memcpy = 2 = state:running",
		"z;y;x;w;__gthread_mutex_lock = 1 = state:waiting")))
	// Rows of one value begin with the innermost.
	hasRows(t, rowsOf(t, wall), "serve 3 5", "memcpy 2 2", "w 1 1", "main 0 5", "x 0 1", "y 0 1", "z 0 1")
}

func TestReportShowsSource(t *testing.T) {
	t.Parallel()
	path, dir := parserProfile(t), scratch(t)
	check(os.MkdirAll(dir+"/src", 0o755))
	text := "\xef\xbb\xbfint parse(void) {\r\n\thash(\"\xff\x1b[2J\");\r\n"
	for number := 3; number <= 40; number++ {
		text += fmt.Sprintf("line%d\r\n", number)
	}
	check(os.WriteFile(dir+"/src/parse.c", []byte(text), 0o644))
	report(t, "--source", "parse", "--source-dirs", dir, path).runQuietly().prints(dir+"/src/parse.c self total line 1 int parse(void) { 5.00 s 2 hash(\"\uFFFD[2J\"); 3 line3",
		"5 line5 ... 27 line27", "1.00 s 1.00 s 30 line30 31 line31 32 line32 33 line33")
	report(t, "--source", "parse", path).runQuietly().prints("/old/src/parse.c was not found; --source-dirs", "5.00 s 2 1.00 s 1.00 s 30")
	report(t, "--source", "memcpy", path).runQuietly().prints("needs debug information", "on no known line")
	want := []reportRow{{Line: 2, Total: 5e9, Text: "    hash(\"\uFFFD[2J\");"}, {Line: 30, Self: 1e9, Total: 1e9, Text: "line30"}}
	if got := rowsOf(t, "--source", "parse", "--source-dirs", dir, path)[0].Lines; !reflect.DeepEqual(got, want) {
		t.Errorf("%+v", got)
	}

	page := func(flags ...string) string {
		return report(t, append(flags, "--html", "--source-dirs", dir, path)...).run().stdout.String()
	}
	if with := page("--with-source"); strings.Contains(page(), "line30") || !strings.Contains(with, "line30") || strings.Contains(with, "line15") {
		t.Error("a page must hold source only when asked, and only near its samples")
	}
	report(t, "--html", "--with-source", "--source-dirs", dir, path).run().logsOnce("the page shows " + dir + "/src/parse.c")
	library := saved(t, encoded(detailed(t, "cpu", "s", "scan@./stdio/parse.c:1 = 1")))
	report(t, "--source", "scan", "--source-dirs", dir+"/src", library).runQuietly().prints("was not found")
	check(os.WriteFile(dir+"/token", []byte("sesame\n"), 0o600))
	prying := saved(t, encoded(detailed(t, "cpu", "s", "main@"+dir+"/token:1 = 1")))
	if got := report(t, "--source", "main", prying).runQuietly().prints("not named like source code").stdout.String(); strings.Contains(got, "sesame") {
		t.Error(got)
	}
}

func TestReportReadsFoldedText(t *testing.T) {
	t.Parallel()
	path := shopProfile(t)
	text := report(t, "--folded", path).runQuietly().stdout.String()
	sameStacks(t, folded(t, saved(t, []byte(text))), parseFolded(text))
	report(t, "--type", "cpu", saved(t, gzipped([]byte(text)))).runQuietly().prints("cpu: 10.00 s in all")
	typed := "\xef\xbb\xbf# a comment\r\n\r\nmain;a b(int, char)\t2\r\n  main;a b(int, char)  1.5  \r\nmain 3"
	report(t, "--folded", saved(t, []byte(typed))).runQuietly().prints("main;a b(int, char) 4 main 3")
	report(t, saved(t, []byte("main 1\n\nmain;cut"))).exits(1).logsOnce("line 3 does not end in a value")
	report(t, saved(t, []byte("\xff\xfem\x00 \x001\x00"))).exits(1).logsOnce("UTF-16")
	again := filepath.Join(scratch(t), "again.folded")
	report(t, "-o", again, path).runQuietly()
	report(t, "-o", again, path).runQuietly()
}

func TestRealPprofReadsWhatReportWrites(t *testing.T) {
	t.Parallel()
	path := parserProfile(t)
	p := report(t, "--ignore", "password", "-o", "merged.pb.gz", path, copyFile(path, path+"2"), shopProfile(t)).runQuietly()
	written := p.path("merged.pb.gz")
	for _, flags := range [][]string{{"--lines"}, {"--no-inlines"}, {"--type", "wall"}, {"--label", "route=/a"}, {"--by", "module"}} {
		sameStacks(t, folded(t, append(flags, written)...), folded(t, append(flags, "--ignore", "password", path, path+"2", shopProfile(t))...))
	}
	if got := strings.Join(strings.Fields(shell(t, p.dir, "go", "tool", "pprof", "-top", written)), " "); !strings.Contains(got, "filtered by --ignore password Type: cpu") || !strings.Contains(got, "of 24s total") {
		t.Error(got)
	}
	report(t, "-o", written, path).exits(2).logsOnce("take the place of a profile")
}

func TestReportShowsProgressOnlyOnATerminal(t *testing.T) {
	t.Parallel()
	dir, path := scratch(t), shopProfile(t)
	for i := range 30 {
		copyFile(path, fmt.Sprint(dir, "/", i, ".pb.gz"))
	}
	report(t, dir).runQuietly()
	program(t, tool(t, "script"), "-qec", commandPath()+" report "+dir, "/dev/null").unprofiled().run().prints("reading 1 of 30 files", "cpu: 300.00 s")
}

func TestWhatIsFilteredOutIsNotShared(t *testing.T) {
	t.Parallel()
	path := parserProfile(t)
	for _, flags := range [][]string{{"--label", "route=/a"}, {"--ignore", "libc"}} {
		page := report(t, append(flags, "--html", path)...).runQuietly().stdout.String()
		packed := must(io.ReadAll(must(gzip.NewReader(strings.NewReader(report(t, append(flags, "--pprof", path)...).runQuietly().stdout.String())))))
		for _, text := range []string{page, string(packed)} {
			if strings.Contains(text, "hash_password") || strings.Contains(text, "libc.so.6") || !strings.Contains(text, "/old/src/parse.c") {
				t.Errorf("%v has left the wrong names", flags)
			}
		}
		if strings.Contains(page, `"/b"`) {
			t.Errorf("%v has left a label", flags)
		}
	}
}

func TestReportSparesItsInputs(t *testing.T) {
	t.Parallel()
	dir := scratch(t)
	for name, text := range map[string]string{"a.folded": "a 1\n", "b.folded": "b\u202e 1\n", "cut.pb.gz": "\x1f\x8b"} {
		check(os.WriteFile(dir+"/"+name, []byte(text), 0o644))
	}
	for _, output := range []string{"/a.folded", "/b.folded", "/cut.pb.gz"} {
		report(t, "-o", dir+output, dir+"/b.folded").exits(2).logsOnce("take the place of a profile")
	}
	if got := string(must(os.ReadFile(report(t, "-o", "a:~$HOME.txt", dir+"/b.folded").runQuietly().path("a:~$HOME.txt")))); !strings.Contains(got, " b?\n") {
		t.Error(got)
	}
}
