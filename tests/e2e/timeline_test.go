//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func timed(t *testing.T, scenario string, settings ...string) *process {
	return host(t, "stalls", scenario).withHooks("cpu,wall,heap").with("STACKBEAT_TIMELINE=on").with(settings...)
}

// isCutAtItsMiddle takes the files, or the journals, of has_phases.
func (p *process) isCutAtItsMiddle(paths ...string) {
	p.t.Helper()
	middle := time.Unix(0, p.fact("middle")).Format(time.RFC3339Nano)
	cut := func(sampleType string, flags ...string) samples {
		return folded(p.t, append(append(flags, "--type", sampleType), paths...)...)
	}
	for _, sampleType := range []string{"cpu", "wall", "alloc_space"} {
		before, after := cut(sampleType, "--to", middle), cut(sampleType, "--from", middle)
		if whole := cut(sampleType); before.total()+after.total() != whole.total() {
			p.t.Errorf("%s: %d and %d make no %d", sampleType, before.total(), after.total(), whole.total())
		}
		if sampleType == "alloc_space" {
			if before.under("has_phases").total()>>24 != 1 || after.under("has_phases").total()>>24 != 2 {
				p.t.Errorf("blocks before:%v\nand after:%v", before, after)
			}
			continue
		}
		p.sees(before, "early_work")
		p.sees(after, "late_work")
		// On a crowded machine, the queueing that is laid before a sample can be long.
		if sampleType == "cpu" && len(before.under("late_work"))+len(after.under("early_work")) > 0 {
			p.t.Errorf("%s before:%v\nand after:%v", sampleType, before, after)
		}
	}
}

func TestATimelineCanBeCut(t *testing.T) {
	t.Parallel()
	for name, settings := range map[string][]string{
		"one file": nil, "many intervals": {"STACKBEAT_INTERVAL=150ms"}, "OTLP": {"STACKBEAT_OUTPUT_FORMAT=otlp"},
		"a directory": {"STACKBEAT_OUTPUT=cpu.pb.gz.d/", "STACKBEAT_INTERVAL=150ms"}, "suspending": {"STACKBEAT_ENGINE=suspend"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := timed(t, "has_phases", settings...).runQuietly()
			p.isCutAtItsMiddle(p.glob("cpu.pb.gz*")...)
		})
	}
}

func TestChildrenAndJournalsKeepTheirTimes(t *testing.T) {
	t.Parallel()
	p := timed(t, "has_phases_in_a_child").runQuietly()
	p.isCutAtItsMiddle(p.glob("cpu.pb.gz*")...)

	p = timed(t, "has_phases_and_dies", "STACKBEAT_JOURNAL=journals", "STACKBEAT_INTERVAL=1h").start().awaitFact("done")
	eventually(t, "the last block", func() bool { return reported(t, p.path("journals"), "alloc_space").total()>>24 == 3 })
	check(p.cmd.Process.Kill())
	p.end()
	p.isCutAtItsMiddle(p.path("journals"))
}

func TestRealPprofReadsATimelineWithItsThreads(t *testing.T) {
	t.Parallel()
	p := timed(t, "has_phases").runQuietly()
	threads := map[string]bool{}
	for _, each := range p.samples().under("late_work") {
		threads[each.labels["thread_id"]] = true
	}
	if len(threads) != 2 || !threads[pidOf(p)] {
		t.Errorf("threads: %v", threads)
	}
	sameStacks(t, folded(t, "--to", "1h", p.path("cpu.pb.gz.wall")), folded(t, p.path("cpu.pb.gz.wall")))
	if top := shell(t, p.dir, "go", "tool", "pprof", "-top", "cpu.pb.gz"); !strings.Contains(top, "late_work") {
		t.Error(top)
	}
}

func TestATimelineAddsNoSeriesToAPush(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{"pyroscope", "parca", "otlp"} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			r := newReceiver(t, nil)
			p := timed(t, "has_phases").pushingTo(r.URL, "STACKBEAT_PROTOCOL="+protocol).runQuietly()
			p.sees(r.samples(), "late_work")
			allHave(t, r.samples(), "thread_id", "", "thread.id", "")
			for _, each := range r.stored() {
				isCPU := protocol == "otlp" && strings.Contains(each.types[0], "per cpu")
				if (each.timestamps > 0) != isCPU || each.mostValues > 1 || (isCPU && each.mostValues > 0) {
					t.Errorf("%v has %d timestamps, and up to %d values", each.types, each.timestamps, each.mostValues)
				}
			}
		})
	}
}

func TestFilesWithoutTimesAreCutByTheirIntervals(t *testing.T) {
	t.Parallel()
	p := host(t, "stalls", "has_phases").with("STACKBEAT_OUTPUT=d/", "STACKBEAT_INTERVAL=100ms").runQuietly()
	allHave(t, readSamples(t, p.glob("d/*")...), "thread_id", "")
	cut := command(t, "report", "--folded", "--to", "1ms", p.path("d")).exits(0).logsOnce("1 file has no times", "STACKBEAT_TIMELINE")
	if whole := command(t, "report", "--folded", p.path("d")).exits(0); cut.stdout.String() == whole.stdout.String() {
		t.Error(cut.stdout.String())
	}
}

func TestRealFirefoxProfiler(t *testing.T) {
	t.Parallel()
	viewer := must(filepath.Abs("../page/node_modules/.bin/profiler-cli"))
	if _, err := os.Stat(viewer); err != nil {
		skip(t, "npm ci in tests/page")
	}
	p := host(t, "stalls", "has_slow_spans").withHooks("wall,stall").with("STACKBEAT_TIMELINE=on").runQuietly()
	command(t, append([]string{"report", "--firefox", "-o", p.path("f.json")}, p.glob("cpu.pb.gz*")...)...).runQuietly()
	view := func(arguments ...string) *process {
		return program(t, append([]string{tool(t, "node"), viewer}, append(arguments, "--session", "s")...)...).unprofiled().
			with("PROFILER_CLI_SESSION_DIR="+p.path("v"), "PROFILER_CLI_NO_SYMBOLICATE=1")
	}
	// Its "load" would wait only half a second for this.
	daemon := view("--daemon", p.path("f.json")).start()
	// A client that comes before this file is written takes the session for dead, and deletes its socket.
	eventually(t, "the viewer's session", func() bool { return len(p.glob("v/current.txt")) > 0 })
	eventually(t, "the viewer", func() bool { return view("thread", "info").start().end().ExitStatus() == 0 })

	var table struct {
		Functions []struct {
			Name         string
			TotalSamples float64
		}
	}
	check(json.Unmarshal([]byte(view("thread", "functions", "--json").run().stdout.String()), &table))
	shown := map[string]float64{}
	for _, each := range table.Functions {
		shown[each.Name] = each.TotalSamples * 1e6
	}
	wall := readSamples(t, p.path("cpu.pb.gz")).labelled("thread_id", pidOf(p))
	for _, function := range []string{"slow_wait", "slow_work", "late_work"} {
		if want := wall.under(function).total(); want == 0 || math.Round(shown[function]) != float64(want) {
			t.Errorf("%s has %.0f ns, and not %d", function, shown[function], want)
		}
	}
	view("thread", "samples").run().prints("Waiting", "Running")
	view("thread", "markers", "--list").run().prints("Stall", "Span 0707070707070707")
	check(daemon.cmd.Process.Kill())
	daemon.end()

	command(t, "report", "--firefox", must(filepath.Abs("testdata/profiles-v1/cpu.pprof"))).exits(1).logsOnce("have no times", "STACKBEAT_TIMELINE")
}

const storedTimeline = "testdata/timeline-v1/"

// These files, too, every later release must read whole.
func TestStoredTimelinesStayReadable(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"stall.pprof", "stall.otlp"} {
		report := command(t, "report", "--stalls", must(filepath.Abs(storedTimeline+name))).with("TZ=UTC")
		if got, want := report.runQuietly().stdout.String(), readSource(storedTimeline+name+".txt"); got != want {
			t.Errorf("%s:\n%s", name, got)
		}
	}
}

func TestTimesAreTakenAsPeopleTypeThem(t *testing.T) {
	t.Parallel()
	path := must(filepath.Abs(storedTimeline + "stall.pprof"))
	stored := readPprof(t, path)
	at := time.Unix(0, stored.TimeNanos).Add(150 * time.Millisecond).In(time.FixedZone("", 2*3600))
	report := func(flags ...string) *process {
		return command(t, append([]string{"report", "--folded", path}, flags...)...).with("TZ=EET-2")
	}
	want := report("--to", "150ms").runQuietly().stdout.String()
	if !strings.Contains(want, "slow_wait") || strings.Contains(want, "slow_work") {
		t.Fatal(want)
	}
	for _, typed := range []string{"0.15", "+0.15s", " 150 MS ", fmt.Sprintf("%.3fus", float64(150_000_000-stored.DurationNanos)/1000), at.Format("15:04:05.000000000"),
		at.Format("2006-01-02 15:04:05,000000000"), at.Format(time.RFC3339Nano), at.UTC().Format(time.RFC3339Nano), at.Format("2006-01-02T15:04:05.000000000 -0700")} {
		if got := report("--to", typed).runQuietly().stdout.String(); got != want {
			t.Errorf("%q gives:\n%s", typed, got)
		}
	}
	for _, typed := range []string{"", "soon", "25:00", "12:00 pm", "2026-02-30", "--1s"} {
		report("--from=" + typed).exits(2).logsOnce("--from")
	}
	report("--from", "1h").exits(1).logsOnce("no profile has any of that time", "the profiles are from")
	report("--from", "0.2", "--to", "0.1").exits(1).logsOnce("--to is not after --from")
	piped := command(t, "report", "--folded", "--to", "150ms")
	piped.start()
	must(piped.stdin.Write(must(os.ReadFile(path))))
	if got := piped.wait().stdout.String(); got != want {
		t.Errorf("from a pipe:\n%s", got)
	}
}
