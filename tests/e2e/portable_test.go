package e2e

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// A platform is a build of tests/portable and a way to run it.
type platform struct {
	command []string // ends with the host
	env     []string
}

func nativePlatform(env ...string) platform {
	name := "portable"
	if runtime.GOOS == "windows" {
		name += ".exe"
		env = append(env, "SystemRoot="+os.Getenv("SystemRoot"))
	}
	return platform{[]string{filepath.Join(buildDir, name)}, env}
}

// The suspend engine's rounds have jitter, and come late while it waits for a CPU or for a thread
// to stop. The longest are taken to be twice the usual.
const roundGap = 2 * defaultPeriod

func (on platform) host(t *testing.T, arguments ...string) *process {
	p := program(t, slices.Concat(on.command, arguments)...).with("LD_PRELOAD=").with(on.env...)
	p.gap = roundGap
	return p
}

type portableCheck struct {
	name string
	run  func(*testing.T, platform)
}

var (
	rightShares  = portableCheck{"shares", checkShares}
	wholeStacks  = portableCheck{"whole_stacks", checkWholeStacks}
	burstsOfWork = portableCheck{"bursts", checkBursts}
	wallShares   = portableCheck{"wall", checkWall}
	threadChurn  = portableCheck{"churn", checkChurn}
	restarts     = portableCheck{"restarts", checkRestarts}
	pushOverHTTP = portableCheck{"push", checkPush}
	lockRefused  = portableCheck{"lock_refused", checkLockRefused}

	behaviourChecks = []portableCheck{wholeStacks, pushOverHTTP}
	accuracyChecks  = []portableCheck{rightShares, burstsOfWork, wallShares, threadChurn, restarts}
)

func (on platform) passes(t *testing.T, checks ...portableCheck) {
	for _, one := range checks {
		t.Run(one.name, func(t *testing.T) { one.run(t, on) })
	}
}

// These two are the tests to run on a new system.
func TestPortable(t *testing.T) {
	ownPlatform().passes(t, behaviourChecks...)
	if runtime.GOOS != "linux" {
		ownPlatform().passes(t, lockRefused)
	}
}

func TestAccuracyPortable(t *testing.T) {
	if runtime.GOOS == "linux" {
		// Linux has closer tests of the others.
		ownPlatform().passes(t, burstsOfWork, threadChurn, restarts)
		return
	}
	ownPlatform().passes(t, accuracyChecks...)
}

// Linux has closer tests of these, but not on every CPU.
func TestAccuracyPortableShares(t *testing.T) { ownPlatform().passes(t, rightShares, wallShares) }

func ownPlatform() platform {
	if runtime.GOOS == "linux" {
		return nativePlatform()
	}
	return nativePlatform("STACKBEAT_ENGINE=suspend")
}

func checkShares(t *testing.T, on platform) {
	p := on.host(t, "shares").runQuietly()
	s := p.chargesOwnFile("light", "medium", "heavy", "labelled")
	allHave(t, s.under("labelled"), "route", "/busy", "span_id", "0000000000000002")
	allHave(t, s.under("heavy"), "route", "", "span_id", "")
	allHave(t, s.under("medium"), "thread_name", "first")
	p.countsNothingTwice(s, 2)
	allWhole(t, s.under("leaf"))
}

func checkWholeStacks(t *testing.T, on platform) {
	p := on.host(t, "deep").runQuietly()
	s := p.samples()
	outer := " through_libc big_frame varying_frame " + strings.Repeat("descend ", 20) + "deep main "
	for _, one := range s.under("leaf") {
		if text := strings.Join(one.stack, " "); !strings.HasPrefix(text, "leaf spin compare ") || !strings.Contains(text, outer) {
			t.Errorf("not the true stack: %s", text)
		}
	}
	allWhole(t, s.under("leaf"))
}

// A thread that mostly sleeps must have its CPU time on the work, not on the sleep that follows.
// Going to sleep and waking truly take some, but under 0.2 of each round's 4 ms.
func checkBursts(t *testing.T, on platform) {
	p := on.host(t, "bursts").runQuietly()
	// From outside, only one round in three finds it at work, so the last gap is longer.
	p.gap *= 2
	s, all := p.chargesOwnFile("bursts"), p.fact("bursts")
	working := s.under("bursts").total() - s.under("nap").total()
	judge(t, "the work", working, truth{all * 19 / 20, all}, stretches(1, p.gap)+divided(all, all/20, defaultPeriod), s)
}

// hasWallTimeOf requires each function, and the thread, to have the time that passed in it.
func (p *process) hasWallTimeOf(s samples, visits int, gap float64, functions ...string) {
	p.t.Helper()
	elapsed := int64(0)
	for _, function := range functions {
		elapsed += p.fact(function)
		// Each entry and exit falls somewhere between two looks.
		judge(p.t, function, s.under(function).total(), exactly(p.fact(function)), doubtful(2*float64(visits), gap)+stretches(1, p.gap), s)
	}
	judge(p.t, "the thread", s.total(), exactly(elapsed), stretches(2, p.gap), s)
}

func checkWall(t *testing.T, on platform) {
	p := on.host(t, "alternates").with("STACKBEAT_PROFILES=wall").runQuietly()
	s := p.samples().labelled("route", "/slow")
	p.hasWallTimeOf(s, len(p.facts("computing")), p.gap, "long_wait", "short_wait", "computing")
	allWhole(t, s.under("nap").labelled("state", "waiting"))
}

func checkChurn(t *testing.T, on platform) {
	p := on.host(t, "churn").with("STACKBEAT_HZ=1000", "STACKBEAT_INTERVAL=200ms", "STACKBEAT_LOG=error").runQuietly()
	s := p.samples()
	// Threads that end within a period are entered exactly, or not at all.
	p.gap = tick
	p.countsNothingTwice(s, int(p.fact("long_threads")))
	if len(s.under("allocate_briefly").labelled("route", "/brief")) == 0 {
		t.Errorf("no brief thread was sampled:%v", s)
	}
}

func checkRestarts(t *testing.T, on platform) {
	p := on.host(t, "restarts").with("STACKBEAT_OUTPUT=profiles/").runQuietly()
	p.charges(readSamples(t, p.glob("profiles/*.pb.gz")...), "light")
}

func checkPush(t *testing.T, on platform) {
	r := newReceiver(t, nil)
	p := on.host(t, "deep").with("STACKBEAT_ENDPOINT=" + r.URL).runQuietly()
	if pushed, written := r.samples().under("compare").total(), p.samples().under("compare").total(); pushed != written || pushed == 0 {
		t.Errorf("%d ns were pushed and %d written", pushed, written)
	}
}

func checkLockRefused(t *testing.T, on platform) {
	const unsupported = 4
	p := on.host(t, "starts_lock_profile").with("STACKBEAT_OUTPUT=").run().logsOnce("there is no lock profile on")
	if status := p.fact("status"); status != unsupported {
		t.Errorf("stackbeat_start returned %d", status)
	}
	p = on.host(t, "deep").with("STACKBEAT_PROFILES=cpu,lock").run().logsOnce("there is no lock profile on")
	allWhole(t, p.samples().under("leaf"))
}
