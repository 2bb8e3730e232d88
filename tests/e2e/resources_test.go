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

// holdsNoMoreAndMore compares the least that was held in each tenth of the run. What is needed once,
// such as the file of a library that is seldom sampled, may come late. A leak, even of one block in a
// tenth, raises every one.
func (p *process) holdsNoMoreAndMore(resources ...string) {
	p.t.Helper()
	for _, resource := range resources {
		var floors []int64
		held := p.facts(resource)
		for tenth := range slices.Chunk(held, len(held)/10) {
			floors = append(floors, slices.Min(tenth))
		}
		p.t.Logf("%s: %v", resource, floors)
		settled := floors[2:]
		if slices.IsSorted(settled) && len(slices.Compact(slices.Clone(settled))) == len(settled) {
			p.t.Errorf("%s leak: %v", resource, floors)
		}
	}
}

var everyResource = []string{"blocks", "mapped_bytes", "mappings", "descriptors", "timers", "threads"}

// Bytes on the heap are left to a scripted test, since the cache of names rightly grows here.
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
			p.holdsNoMoreAndMore(everyResource...)
			p.sees(r.samples(), "plugin_a_work", "plugin_b_work", "allocate", "share_a_lock")
		})
	}
}

func TestStressStartsAndStopsLeaveNothing(t *testing.T) {
	p := steady(t, "starts_and_stops", shortOrLong(30, 250), library())
	p.with("LD_PRELOAD=", "STACKBEAT_LOG=off", "STACKBEAT_SYMBOLS=names").runQuietly()
	p.holdsNoMoreAndMore(everyResource...)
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
