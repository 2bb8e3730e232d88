//go:build linux

package e2e

import (
	"fmt"
	"testing"
	"time"
)

func (p *process) chargesNineThreads() {
	s := p.samples()
	for i := range 9 {
		name := fmt.Sprint("load_", i)
		p.charges(s.labelled("thread_name", fmt.Sprint("loader-", i)), name)
	}
	judge(p.t, "time with stacks", s.withStacks().total(), truth{p.fact("loads"), p.fact("process")}, stretches(9, p.gap), s)
	p.countsNothingTwice(s, 9)
	allWhole(p.t, s.under("spin"))
}

func TestAccuracyOfNineThreads(t *testing.T) {
	p := host(t, "threads", "nine_threads").runQuietly()
	p.chargesNineThreads()
	allWhole(t, p.samples())
}

// The time of short threads is known exactly for each start routine. Their samples, one for each
// tick that they meet, only decide how much of it goes to spin and how much to beginning and ending.
func (p *process) chargesShortThreads(routine string) {
	p.t.Helper()
	s, spun, whole := p.samples(), p.fact(routine), p.fact(routine+"_threads")
	judge(p.t, routine, s.under(routine).under("spin").total(), truth{spun, whole}, divided(whole, spun, tick), s)
}

func TestAccuracyOfShortThreadsBesideALongOne(t *testing.T) {
	p := host(t, "threads", "short_threads").runQuietly()
	p.chargesShortThreads("brief_a")
	p.chargesShortThreads("brief_b")
	p.countsNothingTwice(p.chargesOwnFile("long_work"), 2)
}

func TestAccuracyOfTwoThousandThreads(t *testing.T) {
	p := host(t, "threads", "two_thousand_threads").runQuietly()
	p.chargesShortThreads("crowd_member")
	p.countsNothingTwice(p.samples(), 1)
}

func TestAccuracyOfOverruns(t *testing.T) {
	host(t, "threads", "long_system_calls").runQuietly().chargesOwnFile("long_system_calls")
}

func needPerf(t *testing.T) {
	t.Helper()
	p := host(t, "threads", "one_thread", "1").with("STACKBEAT_ENGINE=perf").run()
	if p.stderr.String() != "" {
		skip(t, "perf_event_open")
	}
}

func TestAccuracyAboveTheTick(t *testing.T) {
	needPerf(t)
	p := host(t, "threads", "user_and_kernel").with("STACKBEAT_HZ=4000", "STACKBEAT_ENGINE=perf")
	p.runQuietly().chargesOwnFile("work", "in_kernel")
	// No kernel ticks faster than 1000 Hz, which would give 2000 for these two seconds.
	if stacks := stacksCaptured(p); stacks < 3000 {
		t.Errorf("only %d stacks", stacks)
	}
}

// Timers may never find such a thread on the CPU. Its total stays true, and perf has its stacks too.
func TestAccuracyOfAThreadThatDodgesTheTick(t *testing.T) {
	p := host(t, "threads", "polls_its_clock").with("STACKBEAT_ENGINE=timer").runQuietly()
	// Up to four periods at a thread's end are entered without its name.
	spent := p.fact("work") + p.fact("polling_work")
	s := p.samples().labelled("thread_name", "poller")
	judge(t, "the thread", s.total(), truth{spent - int64(4*time.Second/99), spent}, stretches(1, p.gap), s)
	needPerf(t)
	host(t, "threads", "polls_its_clock").with("STACKBEAT_ENGINE=perf").runQuietly().chargesOwnFile("polling_work")
}

func TestAccuracyWithoutPerf(t *testing.T) {
	const perfEventOpen = "298"
	p := program(t, hostPath("filtered"), "refusing", perfEventOpen, "/usr/bin/env",
		"LD_PRELOAD="+library(), hostPath("threads"), "user_and_kernel")
	p.with("LD_PRELOAD=", "STACKBEAT_HZ=4000", "STACKBEAT_ENGINE=perf").run()
	p.logsOnce("with timers", "perf_event is not available", "not implemented")
	p.chargesOwnFile("work", "in_kernel")
	if period := readPprof(t, p.path("cpu.pb.gz")).Period; period < int64(time.Millisecond) {
		t.Errorf("the period %d is not the one achieved", period)
	}
}

func TestAccuracyOfAThreadWithoutATimer(t *testing.T) {
	p := host(t, "threads", "no_timers_left").run().logsOnce("cannot create a CPU timer")
	p.hasTimeOf("work", p.samples().under("[unsampled]").labelled("thread_name", "worker"))
}

func TestAccuracyInEveryWayOfLoading(t *testing.T) {
	for _, name := range []string{"api", "api_static"} {
		allWhole(t, host(t, name, "linked").runQuietly().chargesOwnFile("work").under("work"))
	}
	program(t, "/lib64/ld-linux-x86-64.so.2", hostPath("threads"), "one_thread").runQuietly().chargesOwnFile("work")
	p := host(t, "loader", "dlopens_profiler", library()).with("LD_PRELOAD=").runQuietly()
	allWhole(t, p.chargesOwnFile("early_work", "late_work").under("spin"))
}

func TestAccuracyAcrossControlCalls(t *testing.T) {
	p := host(t, "api", "controls").with("STACKBEAT_OUTPUT=").run()
	if extra := p.chargesOwnFile("work").under("unprofiled_work"); len(extra) > 0 {
		t.Errorf("samples from outside the run:%v", extra)
	}
}

func TestAccuracyAcrossIntervals(t *testing.T) {
	p := host(t, "threads", "one_thread", "700").with("STACKBEAT_OUTPUT=new/deeper/", "STACKBEAT_INTERVAL=100ms").runQuietly()
	files := p.glob(fmt.Sprintf("new/deeper/*.%d.cpu.pb.gz", p.cmd.Process.Pid))
	if len(files) < 3 || len(files) != len(p.glob("new/deeper/*")) {
		t.Errorf("files: %v", p.glob("new/deeper/*"))
	}
	p.charges(readSamples(t, files...), "work")
}

func TestAccuracyWhenAThreadDodgesTheTick(t *testing.T) {
	for _, engine := range []string{"timer", "auto"} {
		p := host(t, "threads", "dodges_the_tick").with("STACKBEAT_ENGINE=" + engine).runQuietly()
		s := p.samples()
		// Each stretch of work may take the period in which it begins.
		judge(t, "work with "+engine, s.under("work").total(), truth{p.fact("work"), p.fact("work") + int64(8*p.gap)}, stretches(8, p.gap), s)
		p.countsNothingTwice(s, 1)
		t.Logf("%d%% is unsampled", 100*s.under("[unsampled]").total()/s.total())
	}
}
