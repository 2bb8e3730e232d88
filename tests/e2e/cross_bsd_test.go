//go:build cross

package e2e

import (
	"debug/elf"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// Nothing here can run these. Linking the test host proves that the system has every symbol.
func TestCrossBSDsLink(t *testing.T) {
	t.Parallel()
	for target, calls := range map[string][]string{
		"freebsd": {"thr_kill", "clock_getcpuclockid2", "_umtx_op", "sysctl"},
		"netbsd":  {"_lwp_kill", "_lwp_self", "sysctl"},
		"openbsd": {"pthread_kill", "pthread_getcpuclockid", "pthread_stackseg_np"},
	} {
		t.Run(target, func(t *testing.T) {
			t.Parallel()
			directory := crossBuild(t, target)
			must(os.Stat(filepath.Join(directory, "portable")))
			library := must(elf.Open(filepath.Join(directory, "libstackbeat.so")))
			defer library.Close()
			symbols := must(library.DynamicSymbols())
			for _, call := range calls {
				if !slices.ContainsFunc(symbols, func(one elf.Symbol) bool { return one.Name == call }) {
					t.Errorf("%s is not used", call)
				}
			}
			checkParkingCalls(t, target)
			for _, one := range symbols {
				if strings.HasPrefix(one.Name, "sb_") {
					t.Errorf("%s is undefined or exported", one.Name)
				}
			}
		})
	}
}

// What the parking handler may call: what POSIX allows in a handler, bare system calls, and what
// only works on words of memory. NetBSD's pthread_setcancelstate and OpenBSD's pthread_once take locks.
var (
	safeByPOSIX      = []string{"__stack_chk_fail", "clock_gettime", "getpid", "memcpy", "memset", "pthread_self", "pthread_sigmask", "raise", "sigaction", "sigaddset", "sigismember"}
	safeWhileParking = map[string][]string{
		"freebsd": {"__error", "_umtx_op", "thr_self", "pthread_setcancelstate"},
		"netbsd":  {"__errno", "_lwp_self", "syscall", "__libc_thr_self", "__libc_thr_sigsetmask", "__sigaction_siginfo"},
		"openbsd": {"__errno", "nanosleep", "sem_post", "sem_wait", "sem_timedwait", "pthread_setcancelstate"},
	}
)

// The handler is compiled anew, since without optimisation its calls cannot be followed.
func checkParkingCalls(t *testing.T, target string) {
	handler, own := scratch(t)+"/handler.so", []string{"bsd/" + target + ".c"}
	if target == "openbsd" {
		own = []string{"generic/threads.c", "posix/word_wait.c", "posix/sleep.c"}
	}
	shell(t, "../../src/os", append([]string{zigFile("zig"), "cc", "-target", "x86_64-" + target, "-O1", "-g", "-fno-inline", "-shared", "-Wl,-Bsymbolic", "-o", handler, "-I..", "-I../../include", "-I../arch/x86_64",
		"posix/park_signal.c", "posix/park.c", "posix/spawn.c", "posix/clock.c", "posix/read_clock.c"}, own...)...)
	found := reachedImports(disassemble(t, handler), "on_signal")
	if found["raise"] == "" {
		t.Fatalf("the check is blind: it finds only %v", found)
	}
	for callee, path := range found {
		// NetBSD numbers the versions of a function.
		plain := regexp.MustCompile(`^__(\w+?)\d\d$`).ReplaceAllString(callee, "$1")
		if !slices.Contains(safeByPOSIX, plain) && !slices.Contains(safeWhileParking[target], plain) {
			t.Errorf("%s calls %s", path, callee)
		}
	}
}

func TestCrossWideBSDsCompileForOtherCPUs(t *testing.T) {
	t.Parallel()
	for _, one := range []struct{ target, arch string }{
		{"x86-freebsd", "x86"}, {"aarch64-freebsd", "arm64"}, {"riscv64-freebsd", "riscv64"}, {"arm-freebsd-eabihf", "arm"},
		{"x86-netbsd", "x86"}, {"aarch64-netbsd", "arm64"}, {"arm-netbsd-eabihf", "arm"}, {"aarch64-openbsd", "arm64"},
	} {
		t.Run(one.target, func(t *testing.T) {
			own := strings.Replace("bsd/"+strings.Split(one.target, "-")[1]+".c", "bsd/openbsd", "generic/registry", 1)
			for _, source := range []string{"posix/park_signal.c", own} {
				shell(t, "../..", zigFile("zig"), "cc", "-target", one.target, "-std=gnu11",
					"-Wall", "-Wextra", "-Wconversion", "-Werror", "-Isrc", "-Iinclude", "-Isrc/arch/"+one.arch,
					"-c", "src/os/"+source, "-o", filepath.Join(scratch(t), "object.o"))
			}
		})
	}
}

func generic(t *testing.T, target string) func(program string, env ...string) platform {
	directory := crossBuild(t, target)
	return func(program string, env ...string) platform {
		return platform{[]string{filepath.Join(directory, program)}, env}
	}
}

func TestCrossGeneric(t *testing.T) {
	on := generic(t, "generic")
	on("portable").passes(t, wholeStacks, pushOverHTTP, lockRefused, portableCheck{"wall_refused", checkWallRefused})
	on("host").passes(t, []portableCheck{
		{"exec", checkSignalPendingAtExec},
		{"signal_after_stop", checkSignalAfterStop},
		{"errno_and_cancellation", checkErrnoAndCancellation},
		{"first_thread_ends", checkFirstThreadEnds},
		{"fiber", checkFiber},
	}...)
	t.Run("no_thread_locals_in_handler", func(t *testing.T) {
		directory := filepath.Join(crossRoot(), "generic")
		for _, file := range []string{"os/posix/park_signal", "os/posix/park", "os/posix/word_wait", "host/posix/events", "os/generic/threads"} {
			if usesThreadLocals(directory, file) {
				t.Errorf("%s uses thread-local storage", file)
			}
		}
		if !usesThreadLocals(directory, "os/generic/registry") {
			t.Error("thread-local storage went unnoticed")
		}
	})
}

func TestCrossGenericWithoutExtensions(t *testing.T) {
	on := generic(t, "generic-bare")
	on("portable").passes(t, wholeStacks)
	on("host").passes(t, portableCheck{"fiber", checkFiber}, portableCheck{"plugin", checkPlugin})
}

func TestCrossAccuracyGeneric(t *testing.T) {
	on := generic(t, "generic")
	on("portable").passes(t, rightShares, burstsOfWork, threadChurn, restarts)
	on("portable", "STACKBEAT_ENGINE=suspend").passes(t, wallShares)
	on("host").passes(t, []portableCheck{
		{"registration", checkRegistration},
		{"blocked_signal", checkBlockedSignal},
		{"fork", checkGenericFork},
		{"hosts_signals", checkHostsSignals},
		{"displaced_handler", checkDisplacedHandler},
		{"waits", checkWaitsAreSpared},
	}...)
}

func usesThreadLocals(directory, file string) bool {
	object := must(elf.Open(filepath.Join(directory, "src/CMakeFiles/stackbeat_objects.dir", file+".c.o")))
	defer object.Close()
	return slices.ContainsFunc(must(object.Symbols()), func(one elf.Symbol) bool { return elf.ST_TYPE(one.Info) == elf.STT_TLS })
}

func (p *process) unsampled(s samples, function string) {
	p.t.Helper()
	p.hasTimeOf(function, s.under("[unsampled]"))
	if len(s.under(function)) > 0 {
		p.t.Errorf("%s was sampled:%v", function, s)
	}
}

func checkWallRefused(t *testing.T, on platform) {
	p := on.host(t, "deep").with("STACKBEAT_PROFILES=cpu,wall").run().logsOnce("there is no wall profile on", "STACKBEAT_ENGINE=suspend")
	if files := p.glob("*.pb.gz"); len(files) != 1 {
		t.Errorf("want only the CPU profile, got %v", files)
	}
	p.seesInOwnFile("compare")
}

func checkRegistration(t *testing.T, on platform) {
	p := on.host(t, "registration").with("STACKBEAT_OUTPUT=").runQuietly()
	s := p.samples()
	p.charges(s, "seen")
	p.unsampled(s, "unseen")
	if p.fact("handle_reused") != 1 {
		t.Error("the C library did not reuse the pthread_t, so a stale one would have gone unnoticed")
	}
}

func checkBlockedSignal(t *testing.T, on platform) {
	p := on.host(t, "blocks_signal").runQuietly()
	s := p.samples()
	p.unsampled(s, "unseen")
	p.charges(s, "seen")
	if p.fact("missed") == 0 {
		t.Error("no miss was counted")
	}
}

func checkGenericFork(t *testing.T, on platform) {
	p := on.host(t, "forks").with("STACKBEAT_OUTPUT=profiles/").runQuietly()
	// A child's sampling begins after 25 ms.
	s := readSamples(t, p.glob("profiles/*.pb.gz")...)
	judge(t, "seen", s.under("seen").total(), truth{p.fact("seen") - 25e6, p.fact("seen")}, stretches(2, p.gap), s)
	// A thread that registered in the parent, where the profiler never ran, stays registered.
	p = on.host(t, "forks").with("STACKBEAT_OUTPUT=", "START_IN_CHILD=yes").runQuietly()
	p.charges(p.samples(), "seen")
}

func checkSignalPendingAtExec(t *testing.T, on platform) {
	on.host(t, "execs").runQuietly().fact("survived")
	on.host(t, "execs").with("STACKBEAT_SIGNAL=USR1").start().diesOf(syscall.SIGUSR1).logsOnce("can kill the new program")
}

// Ours is harmless even then, and the program's own still has its default effect.
func checkSignalAfterStop(t *testing.T, on platform) {
	on.host(t, "signal_after_stop").with("STACKBEAT_SIGNAL=USR1").start().diesOf(syscall.SIGUSR1).fact("survived")
}

func checkHostsSignals(t *testing.T, on platform) {
	for _, scenario := range []string{"keeps_own_signal", "shares_default_signal", "shares_queued_signal"} {
		p := on.host(t, scenario).with("STACKBEAT_OUTPUT=", "STACKBEAT_HZ=1000", "STACKBEAT_LOG=error").runQuietly()
		p.charges(p.samples(), "exchange_signals")
	}
}

func checkDisplacedHandler(t *testing.T, on platform) {
	moved := on.host(t, "displaces_handler").with("STACKBEAT_LOG=info").run().logsOnce("took over signal")
	moved.charges(moved.samples(), "seen")
	pinned := on.host(t, "displaces_handler").with("STACKBEAT_SIGNAL=URG").run().logsOnce("replaced the handler")
	if s := pinned.samples(); s.under("[unsampled]").total() < pinned.fact("seen") {
		t.Errorf("time was lost:%v", s)
	}
	if count := moved.fact("received") + pinned.fact("received"); count != 0 {
		t.Errorf("the program's handler got %d of our signals", count)
	}
	reset := on.host(t, "resets_handler").runQuietly()
	reset.charges(reset.samples(), "seen")
}

func checkErrnoAndCancellation(t *testing.T, on platform) {
	on.host(t, "keeps_errno").with("STACKBEAT_HZ=1000").runQuietly()
	on.host(t, "is_cancelled").with("STACKBEAT_HZ=1000").runQuietly()
}

// Signalling every thread whose clock has moved would cut nearly all of these waits short. One is
// cut only if it begins between the look at the thread and the signal.
func checkWaitsAreSpared(t *testing.T, on platform) {
	const waits, usuallyWhole = 60, 57
	p := on.host(t, "waits").runQuietly()
	judge(t, "whole waits", waits-p.fact("cut_short"), truth{usuallyWhole, waits}, divided(waits, usuallyWhole, 1), nil)
	p.seesInOwnFile("spin")
}

func checkFirstThreadEnds(t *testing.T, on platform) {
	p := on.host(t, "outlives_first_thread").runQuietly()
	p.seesInOwnFile("seen")
}

func checkFiber(t *testing.T, on platform) {
	p := on.host(t, "fiber").with("STACKBEAT_OUTPUT=").runQuietly()
	p.seesInOwnFile("seen")
	if held := p.fact("descriptors_held"); held != 0 {
		t.Errorf("%d descriptors are held", held)
	}
}

func checkPlugin(t *testing.T, on platform) {
	p := on.host(t, "calls_plugin").runQuietly()
	s := p.samples()
	p.sees(s, "calls_plugin")
	allWhole(t, s.under("adler32_z"))
}
