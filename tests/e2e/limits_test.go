//go:build linux

package e2e

import (
	"slices"
	"testing"
)

// limited runs a scenario under an option of prlimit.
func limited(t *testing.T, limit string, scenario ...string) *process {
	return program(t, slices.Concat([]string{tool(t, "prlimit"), limit, "env", "LD_PRELOAD=" + library(), hostPath("limits")}, scenario)...).with("LD_PRELOAD=")
}

func TestFullSignalQueueCostsOnlySamples(t *testing.T) {
	needPerf(t)
	for _, engine := range []string{"timer", "perf", "suspend"} {
		for _, signal := range []string{"PROF", "RTMIN+3"} {
			t.Run(engine+" "+signal, func(t *testing.T) {
				t.Parallel()
				host(t, "limits", "fills_the_signal_queue").with("STACKBEAT_ENGINE="+engine, "STACKBEAT_SIGNAL="+signal).runQuietly().seesInOwnFile("work")
			})
		}
	}
}

func TestTimersLeaveHalfOfTheSignalQueue(t *testing.T) {
	t.Parallel()
	p := limited(t, "--sigpending=600", "counts_timers").run().logsOnce("ulimit -i")
	if timers, unsampled := p.fact("timers"), p.fact("unsampled"); timers > 300 || timers+unsampled < 400 {
		t.Errorf("of 400 threads, %d have timers and %d are counted as unsampled", timers, unsampled)
	}
}

func TestThreadsAreAsManyAsDocumented(t *testing.T) {
	t.Parallel()
	for listen, ours := range map[string]int64{"": 4, "local": 5} {
		r := newReceiver(t, nil)
		p := host(t, "limits", "counts_threads").pushingTo(r.URL, frequent...).with("STACKBEAT_LISTEN=" + listen)
		if got := p.start().tellOnceAsked(r).wait().fact("threads") - 1; got != ours {
			t.Errorf("pushing with STACKBEAT_LISTEN=%s adds %d threads", listen, got)
		}
	}
}

func TestLiveBlocksPastTheLimitAreCounted(t *testing.T) {
	t.Parallel()
	p := host(t, "api", "fills_the_live_blocks").with("STACKBEAT_PROFILES=heap").run()
	if early := p.fact("missed_early"); early > 80 {
		t.Errorf("%d of the first 80,000 were missed", early)
	}
	// Each sample stands for one block.
	held, lost := p.heapColumn("inuse_objects").under("fills_the_live_blocks").total(), p.fact("missed")+p.fact("dropped")
	if lost == 0 || held+lost < 299900 {
		t.Errorf("of 300,000 blocks, %d are in the profile and %d are counted as lost", held, lost)
	}
}

func TestHostKeepsItsDataLimit(t *testing.T) {
	t.Parallel()
	const limit = "--data=209715200"
	bare := limited(t, limit, "takes_all_memory").unprofiled().run().fact("megabytes")
	p := limited(t, limit, "takes_all_memory").with(frequent...).runQuietly()
	if p.seesInOwnFile("work"); bare > 200 || p.fact("megabytes") < bare-32 {
		t.Errorf("the host got %d MB of %d", p.fact("megabytes"), bare)
	}
}

func TestHostKeepsItsAddressSpace(t *testing.T) {
	const limit = "--as=209715200"
	bare := limited(t, limit, "takes_all_memory").unprofiled().run().fact("megabytes")
	for name, settings := range map[string][]string{
		"file":      {"STACKBEAT_OUTPUT=out/cpu.pb.gz"},
		"directory": {"STACKBEAT_OUTPUT=out/", "STACKBEAT_OUTPUT_LIMIT=1MB", "STACKBEAT_PROFILES=cpu,wall", "STACKBEAT_DEBUG_DIRS="},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := limited(t, limit, "takes_all_memory").with(frequent...).with(settings...).runQuietly()
			if got := p.fact("megabytes"); got < bare-32 {
				t.Errorf("the host got %d MB of %d", got, bare)
			}
			p.sees(readSamples(t, p.glob("out/*")...), "work")
		})
	}
	t.Run("threads", func(t *testing.T) {
		if threads := limited(t, limit, "starts_a_thousand_threads").with(frequent...).run().fact("threads"); threads != 1000 {
			t.Errorf("%d threads", threads)
		}
	})
}

func TestASmallSignalStackTakesNoHandlerOfTheHost(t *testing.T) {
	t.Parallel()
	program(t, tool(t, "prlimit"), "--as=209715200", "env", "LD_PRELOAD="+library(), hostPath("signals"), "has_a_hungry_handler").with("LD_PRELOAD=").runQuietly()
}

func TestPerfLeavesDescriptorsForWriting(t *testing.T) {
	needPerf(t)
	const scenario = "has_more_busy_threads_than_descriptors"
	t.Run("from the start", func(t *testing.T) {
		t.Parallel()
		limited(t, "--nofile=48", scenario).with("STACKBEAT_HZ=1000").run().logsOnce("stackbeat:").logsOnce("only at the kernel's tick").seesInOwnFile("work")
	})
	t.Run("lowered later", func(t *testing.T) {
		t.Parallel()
		host(t, "limits", scenario, "lowers").with("STACKBEAT_HZ=1000").run().seesInOwnFile("work")
	})
}

func TestLogToAFileAtItsSizeLimit(t *testing.T) {
	hazard{command: "limits logs_to_a_full_file"}.behaves(t)
}
