//go:build linux

package e2e

import (
	"slices"
	"strings"
	"testing"
)

var wallHosts = []string{"waits", "waits_with_frame_pointers"}

func wall(t *testing.T, name string, arguments ...string) *process {
	return host(t, name, arguments...).with("LD_PRELOAD=", "STACKBEAT_PROFILES=wall")
}

// The host fails if a wait is cut short.
func TestAccuracyOfWallShares(t *testing.T) {
	for _, name := range wallHosts {
		t.Run(name, func(t *testing.T) {
			p := wall(t, name, "alternates").with("STACKBEAT_INTERVAL=1s").runQuietly()
			all := p.samples()
			s := all.labelled("thread_name", "alternating")
			p.hasWallTimeOf(s, int(p.fact("rounds")), p.gap, "in_poll", "in_usleep", "computing")
			judge(t, "running", s.labelled("state", "running").total(), truth{p.fact("on_cpu"), p.fact("process")}, stretches(1, p.gap), s)
			allWhole(t, s.under("in_poll").labelled("state", "waiting"))
			p.hasTimeOf("run_thread", all.under("run_thread").labelled("state", "waiting"))
		})
	}
}

func TestBlockedStacksAreExact(t *testing.T) {
	for _, name := range wallHosts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := wall(t, name, "awkward_frames").runQuietly().samples().labelled("state", "waiting")
			for _, function := range []string{"waits_under_alloca", "waits_in_big_frame"} {
				exact := s.where(func(one sample) bool {
					return strings.Contains(strings.Join(one.stack, " "), "usleep "+function+" awkward_frames main ") &&
						!slices.Contains(one.stack, "[truncated]")
				})
				if len(exact) == 0 || exact.total() != s.under(function).total() {
					t.Errorf("want all on the true stack of %s:%v", function, s)
				}
			}
			if slow := s.labelled("route", "/slow").labelled("span_id", "3031323334353637"); slow.total() != s.under("waits_under_alloca").total() {
				t.Errorf("the blocked thread's labels are wrong:%v", s)
			}
		})
	}
}

// Their time is exact. Only what each used before its wait and after it can be on another stack.
func TestAccuracyOfManyIdleThreads(t *testing.T) {
	p := wall(t, "waits", "thousand_idle_threads", "3", "0").runQuietly()
	s := p.samples()
	judge(t, "idle", s.under("idle_thread").total(), truth{p.fact("idle_thread"), 1000 * p.fact("elapsed")}, stretches(1000, p.gap), s)
}
