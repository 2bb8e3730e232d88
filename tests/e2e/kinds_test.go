//go:build linux

package e2e

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// All but stall, for which most hosts have no loop.
const everyKind = "cpu,wall,heap,lock,holder,mmap,peak,leak"

func TestNewerKindsReachEveryBackend(t *testing.T) {
	t.Parallel()
	for protocol, want := range map[string][]string{
		"pyroscope": {"mmap:mapped_space:bytes:mapped:bytes", "resident:resident_space:bytes:resident:bytes", "peak:peak_space:bytes:space:bytes", "holder:delay:nanoseconds:contentions:count"},
		"parca":     {"mmap:mapped_space:bytes:mapped:bytes (instant)", "resident:resident_space:bytes:resident:bytes (instant)", "holder:delay:nanoseconds:contentions:count"},
		"otlp":      {"mapped_space/bytes per mmap/bytes", "resident_space/bytes per resident/bytes", "delay/nanoseconds per holder/count"},
	} {
		r := newReceiver(t, nil)
		host(t, "memory", "has_every_part").withHooks("mmap,peak").pushingTo(r.URL, "STACKBEAT_PROTOCOL="+protocol).runQuietly()
		host(t, "holders", "mutex").withHooks("holder").pushingTo(r.URL, "STACKBEAT_PROTOCOL="+protocol).runQuietly()
		var seen []string
		for _, one := range r.stored() {
			seen = append(seen, one.types...)
		}
		if slices.ContainsFunc(want, func(id string) bool { return !slices.Contains(seen, id) }) {
			t.Errorf("%s has %q", protocol, seen)
		}
	}
}

func TestNewerKindsAreServedAndJournalled(t *testing.T) {
	t.Parallel()
	s := startServiceWithHooks(t, "STACKBEAT_PROFILES=holder,mmap,peak", "STACKBEAT_OUTPUT=out/", "STACKBEAT_INTERVAL=1h", "STACKBEAT_JOURNAL=journals").does("keep 3", "contend")
	for path, function := range map[string]string{"peak": "keep", "resident": "[files]", "mutex": "main"} {
		if found := fromPprof(s.profile(path), nil); len(found.under(function)) == 0 {
			t.Errorf("%s has%v", path, found)
		}
	}
	command(t, "record", s.pid(), "-q", "-d", "10ms", "--profiles", "heap,mmap", "-o", s.path("now.pb.gz")).runQuietly()
	report(t, append(s.glob("now.pb.gz*"), "--memory")...).runQuietly().prints("live heap")
	eventually(t, "the journal", func() bool {
		return len(reported(t, s.path("journals"), "resident_space")) > 0 && len(reported(t, s.path("journals"), "peak_space").under("keep")) > 0
	})
	s.wait()
}

func TestMissingHooksAreNamed(t *testing.T) {
	t.Parallel()
	p := host(t, "threads", "one_thread").with("STACKBEAT_PROFILES=cpu,heap,lock").run()
	p.logsOnce("heap", "libstackbeat-hooks.so").logsOnce("lock profile", "libstackbeat-hooks.so").seesInOwnFile("work")
}

func TestHooksAreNotMissedWhereTheyAreNotNeededOrNotMissing(t *testing.T) {
	t.Parallel()
	manyBlocks(t).with("STACKBEAT_HEAP_RATE=1GB").runQuietly()
	dir := scratch(t)
	check(os.WriteFile(dir+"/fixed.c", []byte("#include <stdlib.h>\nvoid *(*volatile allocate)(size_t);\nint main(void) { allocate = malloc; return !allocate(1); }"), 0o644))
	shell(t, dir, tool(t, "cc"), "-fno-pie", "-no-pie", "fixed.c")
	program(t, dir+"/a.out").withHooks("heap").runQuietly()
	program(t, dir+"/a.out").withHooks("heap").with("LD_PRELOAD=libjemalloc.so.2 "+filepath.Join(buildDir, "libstackbeat-hooks.so")).run().logsOnce("cannot see malloc", "must come first")
}

func TestEveryKindHasTheNameItsBackendExpects(t *testing.T) {
	common := []string{
		"memory:alloc_objects:count:space:bytes", "memory:alloc_space:bytes:space:bytes",
		"mutex:contentions:count:contentions:count", "mutex:delay:nanoseconds:contentions:count",
		"process_cpu:cpu:nanoseconds:cpu:nanoseconds", "process_cpu:samples:count:cpu:nanoseconds",
		"wall:samples:count:wall:nanoseconds", "wall:wall:nanoseconds:wall:nanoseconds",
	}
	for protocol, want := range map[string][]string{
		"pyroscope": append([]string{"memory:inuse_objects:count:space:bytes", "memory:inuse_space:bytes:space:bytes"}, common...),
		"parca":     append([]string{"memory:inuse_objects:count:space:bytes (instant)", "memory:inuse_space:bytes:space:bytes (instant)"}, common...),
		"otlp": {"samples/count per cpu/nanoseconds", "wall/nanoseconds per wall/nanoseconds", "contentions/count per mutex/count",
			"delay/nanoseconds per mutex/count", "alloc_objects/count per memory/bytes", "alloc_space/bytes per memory/bytes",
			"inuse_objects/count per memory/bytes", "inuse_space/bytes per memory/bytes"},
	} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			r := newReceiver(t, nil)
			stress(t, "stress", 1).withHooks("cpu,wall,heap,lock").pushingTo(r.URL, "STACKBEAT_PROTOCOL="+protocol).run()
			// Only by chance does the first end with a sampled block in use.
			host(t, "heap", "forms").withHooks("heap").pushingTo(r.URL, "STACKBEAT_PROTOCOL="+protocol, "STACKBEAT_HEAP_RATE=4KB").run()
			seen := map[string]bool{}
			for _, one := range r.stored() {
				for _, id := range one.types {
					seen[id] = true
				}
			}
			if got := slices.Sorted(maps.Keys(seen)); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
				t.Errorf("got %q", got)
			}
		})
	}
}
