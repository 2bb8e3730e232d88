//go:build cross

package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A cpu is Linux on another processor.
type cpu struct {
	name, triple string
	emulator     []string // none if this machine runs its programs itself
	debian       string   // its name there, if the tests use Debian's libdw and libcurl for it
	checks       []portableCheck
	accuracy     []portableCheck
	decodes      bool // whether code without tables is unwound by reading it
	hasStubs     bool
	env          []string
}

var (
	sourceLines = portableCheck{"lines", checkLines}
	rightTime   = portableCheck{"time", func(t *testing.T, on platform) { on.host(t, "deep").runQuietly().chargesOwnFile("compare") }}
	someWall    = portableCheck{"wall_is_safe", checkWallOfEmulator}

	withLibraries = []portableCheck{wholeStacks, pushOverHTTP, sourceLines}
	onlyTime      = []portableCheck{rightTime}
	// QEMU 7.2 gives a timer's signal the wrong code on mips, so only one engine can run.
	onlySuspending = []string{suspendEngine}

	otherCPUs = []cpu{
		// The standard signing algorithm is too slow to emulate.
		{"arm64", "aarch64-linux-gnu", []string{"qemu-aarch64", "-cpu", "max,pauth-impdef=on"}, "arm64", withLibraries,
			[]portableCheck{rightShares, burstsOfWork, threadChurn, restarts, someWall}, true, true, nil},
		{"i386", "i686-linux-gnu", nil, "i386", withLibraries, []portableCheck{wallShares}, false, true, nil},
		{"arm", "arm-linux-gnueabihf", []string{"qemu-arm"}, "armhf", withLibraries, onlyTime, true, true, nil},
		{"riscv64", "riscv64-linux-gnu", []string{"qemu-riscv64"}, "", []portableCheck{wholeStacks}, onlyTime, true, true, nil},
		{"mipsel", "mipsel-linux-gnu", []string{"qemu-mipsel"}, "mipsel", withLibraries, onlyTime, true, false, onlySuspending},
		{"mips64el", "mips64el-linux-gnuabi64", []string{"qemu-mips64el"}, "mips64el", withLibraries, onlyTime, true, false, onlySuspending},
		{"ppc64le", "powerpc64le-linux-gnu", []string{"qemu-ppc64le"}, "ppc64el", withLibraries, onlyTime, true, false, nil},
		{"ppc64", "powerpc64-linux-gnu", []string{"qemu-ppc64"}, "", []portableCheck{wholeStacks}, onlyTime, true, false, nil},
		{"s390x", "s390x-linux-gnu", []string{"qemu-s390x"}, "s390x", append(withLibraries, spoolTravels), onlyTime, false, true, nil},
	}
)

func cpuNamed(name string) cpu {
	return otherCPUs[slices.IndexFunc(otherCPUs, func(c cpu) bool { return c.name == name })]
}

func (c cpu) path(name string) string { return filepath.Join(crossRoot(), "linux-"+c.name, name) }

func (c cpu) build(t *testing.T) {
	crossBuild(t, "linux-"+c.name)
	if c.debian != "" {
		shell(t, ".", "../cross/fetch", "libraries", c.debian)
	}
}

func (c cpu) libraries() string {
	top, triple := filepath.Join(crossRoot(), "libraries", c.debian), strings.Replace(c.triple, "i686", "i386", 1)
	return top + "/usr/lib/" + triple + ":" + top + "/lib/" + triple
}

// platform runs one of the build's programs. Settings for its loader must not reach the emulator's.
func (c cpu) platform(name, preload string, options ...string) platform {
	if c.emulator == nil {
		return platform{command: []string{"env", "LD_LIBRARY_PATH=" + c.libraries(), "LD_PRELOAD=" + preload, c.path(name)}}
	}
	env := c.env
	if c.debian == "" {
		env = append(env, "STACKBEAT_SYMBOLS=names")
	}
	return platform{env: env, command: slices.Concat(c.emulator, options,
		[]string{"-L", "/usr/" + c.triple, "-E", "LD_LIBRARY_PATH=" + c.libraries(), "-E", "LD_PRELOAD=" + preload, c.path(name)})}
}

// cpusOf leaves the rarer ones to the wide test.
func cpusOf(t *testing.T) []cpu {
	return slices.DeleteFunc(slices.Clone(otherCPUs), func(c cpu) bool {
		return slices.Contains([]string{"arm64", "i386"}, c.name) == strings.Contains(t.Name(), "Wide")
	})
}

func TestCrossWideCPUs(t *testing.T)         { TestCrossCPUs(t) }
func TestCrossAccuracyWideCPUs(t *testing.T) { areAccurateOn(t, cpusOf(t)) }

func TestCrossWideArm64Kernel(t *testing.T) {
	cpuNamed("arm64").build(t)
	onKernel(t, "arm64", testsOnKernel["arm64"]...)
}

func TestCrossCPUs(t *testing.T) {
	for _, c := range cpusOf(t) {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			c.build(t)
			portable := c.platform("portable", "")
			portable.passes(t, c.checks...)
			portable.env = append(portable.env, suspendEngine)
			t.Run("suspend", func(t *testing.T) { checkWholeStacks(t, portable) })
			t.Run("interrupts", c.checkInterrupts)
			t.Run("features", c.checkFeatures)
			if tests := testsOnKernel[c.debian]; tests != nil && strings.Contains(t.Name(), "Wide") {
				t.Run("kernel", func(t *testing.T) { onKernel(t, c.debian, tests...) })
			}
		})
	}
}

func areAccurateOn(t *testing.T, cpus []cpu) {
	for _, c := range cpus {
		t.Run(c.name, func(t *testing.T) { c.platform("portable", "").passes(t, c.accuracy...) })
	}
}

func TestCrossAccuracyCPUs(t *testing.T) {
	areAccurateOn(t, cpusOf(t))
	t.Run("arm64_suspend", func(t *testing.T) {
		portable := otherCPUs[0].platform("portable", "")
		// The emulator has a thread of its own that takes no signal, which draws a warning.
		portable.env = []string{suspendEngine, "STACKBEAT_LOG=error"}
		portable.passes(t, rightShares, burstsOfWork, wallShares)
	})
}

// An emulator takes signals between any two instructions only if it translates them one by one.
func (c cpu) checkInterrupts(t *testing.T) {
	judge := func(name, scenario, walks string) *process {
		p := c.platform(name, "", "-singlestep").host(t, scenario, walks).with("STACKBEAT_OUTPUT=").runQuietly()
		t.Logf("%s %s: %d whole, %d cut, %d wrong; %d instructions, %d of them with a cut", name, scenario,
			p.fact("whole"), p.fact("cut"), p.fact("wrong"), p.fact("places"), p.fact("places_cut"))
		if p.fact("wrong") > 0 || p.fact("whole") == 0 {
			t.Errorf("%s %s:\n%s", name, scenario, p.stdout.String())
		}
		return p
	}
	runs := []*process{judge("interrupts", "computing", "2500"), judge("interrupts", "handlers", "1500")}
	if c.decodes {
		runs = append(runs, judge("interrupts_without_tables", "computing", "2500"))
	}
	if c.name == "arm64" || c.name == "ppc64le" {
		runs = append(runs, judge("interrupts_by_clang", "computing", "2500"))
	}
	if c.name == "arm" {
		// A Thumb build does not follow the other set's frame pointer, so a frame of varying size
		// with no table cuts these stacks. None may be wrong.
		judge("interrupts_in_arm_code", "computing", "1500")
	}
	// A few places in the C library have wrong tables, or jumps that cannot be followed.
	for _, p := range runs {
		if p.fact("places") < 100 || p.fact("places_cut") > p.fact("places")*3/100 {
			t.Errorf("%v:\n%s", p.cmd.Args, p.stdout.String())
		}
	}
	judge("interrupts", "blocked", "20")
	p := c.platform("interrupts", "").host(t, "garbage", "3000").with("STACKBEAT_OUTPUT=").runQuietly()
	if p.fact("deepest") < 2 {
		t.Error("no walk over garbage took a step")
	}
}

func (c cpu) checkFeatures(t *testing.T) {
	run := func(name string, check func(*testing.T)) {
		t.Run(name, func(t *testing.T) { t.Parallel(); check(t) })
	}
	run("late_library", func(t *testing.T) {
		s := c.platform("features", "").host(t, "plugin", c.path("plugin.so")).runQuietly().samples().under("spin")
		allWhole(t, s)
		if s.under("plugin_call").under("through_plugin").under("main").total() != s.total() {
			t.Errorf("frames are missing:%v", s)
		}
	})
	for name, preload := range map[string]string{"static_spans": c.path("tracer.so"), "dynamic_spans": ""} {
		if c.env != nil {
			break // only the timer engine reads a tracer's spans
		}
		run(name, func(t *testing.T) {
			s := c.platform("features", preload).host(t, "spans", c.path("tracer.so")).runQuietly().samples().under("spin")
			allWhole(t, s)
			if s.labelled("span_id", strings.Repeat("11", 8)).total() < s.total()*3/4 {
				t.Errorf("the span is missing:%v", s)
			}
		})
	}
	if c.name != "ppc64" { // whose imports cannot be rewritten
		run("imports", func(t *testing.T) {
			// With this, every call goes through the lazy binder.
			p := c.platform("late", "").host(t, c.path("libstackbeat.so")).with("LD_BIND_NOT=1").runQuietly()
			allWhole(t, p.samples().under("with_signals_blocked"))
		})
	}
	run("labels", func(t *testing.T) {
		allHave(t, c.platform("features", "").host(t, "label").runQuietly().samples().under("spin"), "route", "/busy")
	})
	run("lock", func(t *testing.T) {
		seesWaitForLock(t, c.platform("features", c.path("libstackbeat-hooks.so")).host(t, "contend"))
	})
	run("hooks", func(t *testing.T) {
		seesHeldBlocks(t, c.platform("features", c.path("libstackbeat-hooks.so")).host(t, "allocate"))
	})
	if c.hasStubs {
		run("stubs", func(t *testing.T) {
			s := c.platform("features", "", "-singlestep").host(t, "stub").with("STACKBEAT_HZ=250", "STACKBEAT_LOG=error").runQuietly().samples().under("abs@plt")
			allWhole(t, s)
			if s.under("through_stub").total() != s.total() {
				t.Errorf("the stub's caller is missing:%v", s)
			}
		})
	}
}

func seesHeldBlocks(t *testing.T, p *process) {
	p.with("STACKBEAT_PROFILES=heap", "STACKBEAT_HEAP_RATE=64KB").runQuietly()
	s := column(t, p.path("cpu.pb.gz"), "inuse_space").under("allocate")
	allWhole(t, s)
	// Blocks this large are all sampled, and each stands only for itself.
	if s.total() != 64*4<<20 {
		t.Errorf("%d bytes are held:%v", s.total(), s)
	}
}

// A wait this long is always sampled, and lies within the time that the host measured around it.
func seesWaitForLock(t *testing.T, p *process) {
	p.with("STACKBEAT_PROFILES=lock").runQuietly()
	for _, function := range []string{"wait_for_mutex", "wait_by_clock", "wait_to_read"} {
		s := column(t, p.path("cpu.pb.gz"), "delay").under(function)
		allWhole(t, s)
		if s.total() > p.fact(function) || s.total() == 0 {
			t.Errorf("%s waited for %d ns:%v", function, p.fact(function), s)
		}
	}
}

var spoolTravels = portableCheck{"spool", checkSpoolTravels}

// What the other machine has written, this one reports on, and delivers.
func checkSpoolTravels(t *testing.T, on platform) {
	spool := scratch(t)
	p := on.host(t, "deep").with("STACKBEAT_ENDPOINT="+newReceiver(t, always(status(503, "later"))).URL,
		"STACKBEAT_SPOOL="+spool, "STACKBEAT_SERVICE=api", "STACKBEAT_EXIT_TIMEOUT=10s").run()
	written := p.seesInOwnFile("compare").under("compare").total()
	if reported := folded(t, p.path("cpu.pb.gz")).under("compare").total(); reported != written {
		t.Errorf("the command reads %d ns of %d", reported, written)
	}
	r := newReceiver(t, nil)
	spooling(t, r.URL, spool, "counts", "0").runQuietly()
	if got := r.samples().under("compare").total(); got != written {
		t.Errorf("%d ns of %d arrived:%v", got, written, r.samples())
	}
}

func checkLines(t *testing.T, on platform) {
	p := on.host(t, "deep").runQuietly()
	found := false
	for _, location := range readPprof(t, p.path("cpu.pb.gz")).Location {
		for _, line := range location.Line {
			if line.Function.Name != "big_frame" {
				continue
			}
			found = true
			text := shell(t, ".", "cat", line.Function.Filename)
			if got := strings.Split(text, "\n")[max(line.Line-1, 0)]; !strings.Contains(got, "through_libc();") {
				t.Errorf("line %d of %s is %q", line.Line, line.Function.Filename, got)
			}
		}
	}
	if !found {
		t.Error("big_frame is not in the profile")
	}
}

// The kernel reports the emulator's registers for a blocked thread, so its time must be there with
// no stack made up for it.
func checkWallOfEmulator(t *testing.T, on platform) {
	p := on.host(t, "alternates").with("STACKBEAT_PROFILES=wall").runQuietly()
	s := p.samples().labelled("thread_name", "alternating")
	judge(t, "the thread", s.total(), exactly(p.fact("long_wait")+p.fact("short_wait")+p.fact("computing")), stretches(2, p.gap), s)
	waiting := s.labelled("state", "waiting")
	if len(waiting) == 0 || waiting.under("[truncated]").total() != waiting.total() ||
		slices.ContainsFunc(waiting, func(one sample) bool { return len(one.stack) > 1 }) {
		t.Errorf("want only [truncated]:%v", waiting)
	}
}
