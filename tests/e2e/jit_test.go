//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func callsThrough(t *testing.T, s samples, generated, callee string) {
	t.Helper()
	if allWhole(t, s.under(callee)); !hasCalls(s.under(callee), "enter", generated, callee) {
		t.Errorf("want %s called by %s:%v", callee, generated, s)
	}
}

func TestANameOfGeneratedCodeBelongsToATime(t *testing.T) {
	for _, engine := range []string{"timer", "suspend"} {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			s := host(t, "jit", "calls").with("STACKBEAT_ENGINE=" + engine).runQuietly().samples()
			callsThrough(t, s, "first", "under_first")
			callsThrough(t, s, "Second.part", "under_second")
			callsThrough(t, s, "[unknown]", "under_nothing")
		})
	}
	host(t, "jit", "bad_calls").unprofiled().run()
}

func TestAPerfMapIsReadAsItGrows(t *testing.T) {
	t.Parallel()
	s := host(t, "jit", "perf_map").runQuietly().samples()
	callsThrough(t, s, "first", "under_first")
	callsThrough(t, s, "second", "under_second")
}

func TestAPerfMapThatIsNotOursIsRefused(t *testing.T) {
	for _, fault := range []string{"another user", "older", "a link"} {
		t.Run(fault, func(t *testing.T) {
			if t.Parallel(); fault == "another user" {
				needRoot(t)
			}
			callsThrough(t, host(t, "jit", "bad_perf_map", fault).run().logsOnce("/tmp/perf-", fault).samples(), "[unknown]", "under_first")
		})
	}
}

func TestAJitdumpGivesNamesLinesAndFrames(t *testing.T) {
	t.Parallel()
	p := host(t, "jit", "jitdump").runQuietly()
	callsThrough(t, p.samples(), "first", "under_first")
	callsThrough(t, p.samples(), "second", "under_second")
	for _, location := range readPprof(t, p.path("cpu.pb.gz")).Location {
		line := location.Line[0]
		if want, ok := map[string]int64{"first": 7, "second": 9}[line.Function.Name]; ok && (line.Line != want || line.Function.Filename != "script.js") {
			t.Errorf("%s is at %s:%d", line.Function.Name, line.Function.Filename, line.Line)
		}
	}
}

func TestRegisteredFramesAreUsedUntilWithdrawn(t *testing.T) {
	t.Parallel()
	s := host(t, "jit", "registers_frames").runQuietly().samples()
	callsThrough(t, s, "[unknown]", "under_first")
	if later := s.under("under_second"); len(later) == 0 || len(later.under("enter")) > 0 {
		t.Errorf("the table is still in use:%v", later)
	}
}

func TestGeneratedCodeIsFollowedOntoAnotherPage(t *testing.T) {
	t.Parallel()
	callsThrough(t, host(t, "jit", "spans_pages").runQuietly().samples(), "[unknown]", "under_first")
}

func TestAWaitUnderGeneratedCodeHasItsStack(t *testing.T) {
	t.Parallel()
	callsThrough(t, host(t, "jit", "waits").with("STACKBEAT_PROFILES=wall").runQuietly().samples(), "first", "wait_a_while")
}

// mixes checks for a whole stack in which the runtime's function has called native code.
func mixes(p *process, function, native string) {
	p.t.Helper()
	os.Remove(fmt.Sprintf("/tmp/perf-%d.map", p.cmd.Process.Pid))
	has := func(stack []string, part string) int {
		return slices.IndexFunc(stack, func(name string) bool { return strings.Contains(name, part) })
	}
	s := p.samples()
	own := s.where(func(one sample) bool { return has(one.stack, "fibonacci") >= 0 })
	cut := own.under("[truncated]").total() + own.under("[guessed]").total()
	mixed := s.where(func(one sample) bool {
		return has(one.stack, native) >= 0 && has(one.stack, function) > has(one.stack, native) && !slices.Contains(one.stack, "[truncated]")
	})
	if len(mixed) == 0 || len(own) == 0 || cut > own.total()/5 {
		p.t.Errorf("%d ns of %d are not whole, and %d samples have %s under %s:%.8000v", cut, own.total(), len(mixed), native, function, s)
	}
}

func runtimeWork(name string) string { return must(filepath.Abs("../hosts/runtimes/" + name)) }

func TestRealNode(t *testing.T) {
	t.Parallel()
	node := tool(t, "node")
	mixes(program(t, node, "--perf-basic-prof", "--interpreted-frames-native-stack", runtimeWork("work.mjs")).runQuietly(), "serve", "Hash")
	mixes(program(t, node, "--perf-prof", "--interpreted-frames-native-stack", runtimeWork("work.mjs")).runQuietly(), "serve", "Hash")
	program(t, node, runtimeWork("work.mjs")).with("STACKBEAT_INTERVAL=100ms").run().logsOnce("--perf-basic-prof")
}

func TestRealJava(t *testing.T) {
	t.Parallel()
	classes := scratch(t)
	shell(t, ".", tool(t, "javac"), "-d", classes, runtimeWork("Work.java"))
	java := tool(t, "java")
	mixes(program(t, java, "-agentpath:"+library(), "-cp", classes, "Work").with("LD_PRELOAD=", "STACKBEAT_HZ=250").runQuietly(), "Work.hashing", "deflate")
	program(t, java, "-cp", classes, "Work").run().logsOnce("-agentpath")
}

func TestRealPythonFunctions(t *testing.T) {
	t.Parallel()
	python := must(filepath.Abs("../../build-python/bin/python3"))
	if _, err := os.Stat(python); err != nil {
		skip(t, "CPython 3.12 or later, from scripts/install-tools python")
	}
	mixes(program(t, python, runtimeWork("work.py")).with("PYTHONPERFSUPPORT=1", "STACKBEAT_SYMBOLS=names").runQuietly(), "py::hashing", "adler32")
	program(t, python, runtimeWork("work.py")).run().logsOnce("PYTHONPERFSUPPORT")
}
