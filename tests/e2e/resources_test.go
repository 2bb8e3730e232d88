//go:build linux

package e2e

import (
	"fmt"
	"slices"
	"testing"
)

// steady runs a host that reports what the process holds after each of its rounds. Without their
// cache, the stacks of ended threads hold nothing.
func steady(t *testing.T, scenario string, rounds int, arguments ...string) *process {
	return host(t, "steady", append([]string{scenario, fmt.Sprint(rounds)}, arguments...)...).
		with("GLIBC_TUNABLES=glibc.pthread.stack_cache_size=0", "STACKBEAT_INTERVAL=1h")
}

// holdsNoMoreAndMore compares the least that was held in each tenth of the run, from the third on. A
// leak raises every one, however small it is. What is needed only once may come late, such as the
// file of a library that is seldom sampled, and has an allowance.
func (p *process) holdsNoMoreAndMore() {
	p.t.Helper()
	rounds := len(p.facts("blocks"))
	for resource, allowance := range map[string]int64{
		"blocks": 20, "mapped_bytes": 4 << 20, "mappings": 30, "descriptors": 30, "timers": 1, "threads": 1,
		// The cache of names rightly grows with each new address. A scripted test has the exact count.
		"bytes": int64(min(rounds*(4<<10), 24<<20)),
	} {
		var floors []int64
		for tenth := range slices.Chunk(p.facts(resource), rounds/10) {
			floors = append(floors, slices.Min(tenth))
		}
		floors = floors[2:]
		p.t.Logf("%s: %v", resource, floors)
		rises := slices.IsSorted(floors) && len(slices.Compact(slices.Clone(floors))) == len(floors)
		if rises && resource != "bytes" || floors[len(floors)-1]-floors[0] > allowance {
			p.t.Errorf("%s leak: %v", resource, floors)
		}
	}
	if p.fact("blocks") <= 0 || p.fact("mapped_bytes") <= 0 {
		p.t.Error("nothing was counted")
	}
}

func TestStressNothingGrowsOverManyIntervals(t *testing.T) {
	for name, settings := range map[string][]string{
		"timer, file":        nil,
		"perf, spool":        {"STACKBEAT_ENGINE=perf", "STACKBEAT_HZ=1000", "STACKBEAT_PROTOCOL=otlp", "STACKBEAT_SPOOL=spool", "STACKBEAT_OUTPUT="},
		"suspend, directory": {suspendEngine, "HOST_RETRIES_WAITS=1", "STACKBEAT_PROTOCOL=parca", "STACKBEAT_OUTPUT=out/", "STACKBEAT_OUTPUT_LIMIT=100KB"},
	} {
		t.Run(name, func(t *testing.T) {
			if slices.Contains(settings, "STACKBEAT_ENGINE=perf") {
				needPerf(t)
			}
			t.Parallel()
			r := newReceiver(t, nil)
			p := steady(t, "intervals", shortOrLong(300, 10000), hostPath("libplugin_a.so"), hostPath("libplugin_b.so"))
			p.withHooks("cpu,wall,heap,lock").with("STACKBEAT_ENDPOINT="+r.URL, "STACKBEAT_HEAP_RATE=4KB").with(settings...).runQuietly()
			p.holdsNoMoreAndMore()
			p.sees(r.samples(), "plugin_a_work", "plugin_b_work", "allocate", "share_a_lock")
		})
	}
}

func TestStressStartsAndStopsLeaveNothing(t *testing.T) {
	p := steady(t, "starts_and_stops", shortOrLong(30, 250), library())
	p.with("LD_PRELOAD=", "STACKBEAT_LOG=off", "STACKBEAT_SYMBOLS=names").runQuietly()
	p.holdsNoMoreAndMore()
	for resource, usual := range map[string]int64{"timers": 0, "threads": 1, "descriptors": p.fact("descriptors_before")} {
		// The kernel lists a thread for a moment after it has been joined.
		if held := p.facts(resource); slices.Min(held[len(held)/2:]) != usual {
			t.Errorf("%s: %v, where %d is usual", resource, held, usual)
		}
	}
}

func TestStressEachAllocationFailsInTurn(t *testing.T) {
	r := newReceiver(t, nil)
	run := func(t *testing.T, failAt int64, protocol string) *process {
		p := host(t, "api", "counts", "15").with("LD_PRELOAD="+hostPath("libfailing_allocator.so"), fmt.Sprint("FAIL_AT=", failAt),
			"STACKBEAT_HZ=250", "STACKBEAT_ENDPOINT="+r.URL, "STACKBEAT_PROTOCOL="+protocol, "STACKBEAT_LABELS=a=b")
		if protocol == "otlp" {
			p.with("STACKBEAT_SPOOL=spool", "STACKBEAT_PROFILES=cpu,wall")
		}
		// Once through libdw is enough.
		if protocol != "pyroscope" {
			p.with("STACKBEAT_SYMBOLS=names")
		}
		return p.run()
	}
	// Parca's requests are made by almost the same code as Pyroscope's.
	for _, protocol := range protocols[:shortOrLong(2, 3)] {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			count := run(t, 0, protocol).fact("allocations")
			t.Logf("%d allocations", count)
			if count < 50 {
				t.Fatal("the allocations were not seen")
			}
			for failAt := int64(1); failAt <= count+20; failAt++ { // the count varies a little
				p := run(t, failAt, protocol)
				readSamples(t, p.glob("cpu.pb.gz")...)
				if len(p.glob("cpu.pb.gz")) == 0 && p.stderr.String() == "" {
					t.Errorf("allocation %d lost the profile in silence", failAt)
				}
			}
		})
	}
}
