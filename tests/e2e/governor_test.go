//go:build linux

package e2e

import (
	"testing"
	"time"
)

// The governor's decisions are scripted tests. This shows that each engine's weights follow them.
func TestAccuracyUnderTheGovernor(t *testing.T) {
	// At a 128th of these rates, samples are at most 512 ms apart. The suspend engine's jitter adds
	// up to a quarter to its period.
	const longestGap = int64(512 * time.Millisecond)
	for engine, hz := range map[string]string{"timer": "250", "perf": "250", "suspend": "320"} {
		t.Run(engine, func(t *testing.T) {
			if engine == "perf" {
				needPerf(t)
			}
			// No machine samples at these rates for a hundred-thousandth of its time.
			p := host(t, "api", "governed", "2000").with("STACKBEAT_ENGINE="+engine, "STACKBEAT_HZ="+hz,
				"STACKBEAT_BUDGET=0.001%", "STACKBEAT_INTERVAL=200ms").run()
			s := p.logsOnce("to keep within STACKBEAT_BUDGET").samples()
			// What follows the last sample has no stack.
			judge(t, "work", s.under("work").total(), truth{p.fact("work") - longestGap, p.fact("work")}, stretches(1, p.gap), s)
			p.countsNothingTwice(s, 1)
			if taken := p.fact("taken"); p.fact("slowdowns") == 0 || taken > 500/2 {
				t.Errorf("%d samples after %d slowdowns", taken, p.fact("slowdowns"))
			}
		})
	}
}

func TestAccuracyOfTheCostCounter(t *testing.T) {
	// Frequent exports and few samples make our threads' time large beside the handler's.
	p := host(t, "api", "governed", "2000").with("STACKBEAT_INTERVAL=10ms", "STACKBEAT_HZ=20", "STACKBEAT_PROFILES=cpu,wall",
		"STACKBEAT_OUTPUT=profiles/", "STACKBEAT_SYMBOLS=names").runQuietly()
	// One sample in 16 is timed, and counts for at most a quarter of a millisecond.
	handler := doubtful(float64(p.fact("taken"))/16, float64(16*time.Millisecond/4))
	judge(t, "the counter", p.fact("cost"), exactly(p.fact("process")-p.fact("work")), handler, nil)
}
