//go:build linux

package e2e

import (
	"testing"
	"time"
)

func TestAccuracyOfLockDelays(t *testing.T) {
	const threshold = float64(time.Millisecond)
	p := host(t, "locks", "contended").withHooks("lock").runQuietly()
	delays, counts := p.samples(), column(t, p.path("cpu.pb.gz"), "contentions")
	for _, site := range []string{"long_waits", "short_waits", "reader_waits", "writer_waits", "timed_waits"} {
		// The host times the whole call, of which the part that it spent on a CPU need not be waiting.
		delay, hold := p.fact(site), float64(p.fact(site+"_hold"))
		// Waits under the threshold are sampled at marks, whose distances vary by half of it.
		marks := 0.0
		if hold < threshold {
			marks = float64(delay) / threshold
		}
		judge(t, site, delays.under(site).total(), truth{delay - p.fact(site+"_cpu"), delay}, doubtful(marks, threshold/2)+doubtful(1, tick), delays)
		judge(t, site+" count", counts.under(site).total(), truth{p.fact(site + "_sure"), p.fact(site + "_rounds")}, doubtful(marks, threshold/hold), counts)
	}
	if allWhole(t, delays); len(delays.under("never_waits")) > 0 {
		t.Errorf("an uncontended lock appears:%v", delays)
	}
}

func TestSpecialLocksKeepTheirBehaviour(t *testing.T) {
	t.Parallel()
	host(t, "locks", "special_kinds").unprofiled().runQuietly()
	host(t, "locks", "special_kinds").withHooks("lock").with("STACKBEAT_LOCK_RATE=1us").runQuietly()
}
