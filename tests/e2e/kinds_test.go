//go:build linux

package e2e

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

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
