//go:build linux

package e2e

import (
	"math"
	"path/filepath"
	"strings"
	"testing"
)

func (p *process) heapColumn(name string) samples { return column(p.t, p.path("cpu.pb.gz"), name) }

// blocks is for this many blocks of one size, each of which counts as `unit` in the measurement.
func blocks(count, size, rate, unit float64) noise {
	chance := -math.Expm1(-size / rate)
	return drawn(count, unit, chance) + rounded(count*chance, unit/chance)
}

func (p *process) allocates(rate float64, sites ...string) {
	p.t.Helper()
	bytes, objects, live := p.heapColumn("alloc_space"), p.heapColumn("alloc_objects"), p.heapColumn("inuse_space")
	allWhole(p.t, bytes)
	for _, site := range sites {
		count := float64(p.fact(site + "_objects"))
		size := float64(p.fact(site)) / count
		judge(p.t, site, bytes.under(site).total(), exactly(p.fact(site)), blocks(count, size, rate, size), bytes)
		if site != "by_realloc" { // which allocates twice
			judge(p.t, site+" objects", objects.under(site).total(), exactly(int64(count)), blocks(count, size, rate, 1), objects)
		}
		leaked := int64(0)
		if strings.HasPrefix(site, "leak") {
			leaked = bytes.under(site).total()
		}
		if live.under(site).total() != leaked {
			p.t.Errorf("%s should hold %d bytes:%v", site, leaked, live)
		}
	}
	for _, mapping := range readPprof(p.t, p.path("cpu.pb.gz")).Mapping {
		if strings.Contains(mapping.File, "libstackbeat") {
			p.t.Errorf("frames of ours appear:%v", bytes)
		}
	}
	if ours := bytes.where(func(one sample) bool { return strings.HasPrefix(one.labels["thread_name"], "stackbeat") }); len(ours) > 0 {
		p.t.Errorf("our own allocations appear:%v", ours)
	}
}

// Short intervals make live blocks outlast many of them.
func TestAccuracyOfHeapSizes(t *testing.T) {
	p := host(t, "heap_linked", "sizes").with("LD_PRELOAD=", "STACKBEAT_PROFILES=heap", "STACKBEAT_HEAP_RATE=256KB").with(frequent...).runQuietly()
	p.allocates(256<<10, "tiny", "about_the_rate", "huge", "leaking", "held_for_a_while")
	_, table, _ := strings.Cut(shell(t, p.dir, "go", "tool", "pprof", "-top", "-inuse_space", "cpu.pb.gz"), "cum%\n")
	if top, _, _ := strings.Cut(table, "\n"); !strings.HasSuffix(top, " leaking") {
		t.Errorf("the leak is not on top:\n%s", table)
	}
}

// The host links the plain library, so this also shows that only one copy profiles.
func TestAccuracyOfHeapFormsOnEachAllocator(t *testing.T) {
	for name, file := range map[string]string{"glibc": "libc.so.6", "jemalloc": "libjemalloc.so.2", "tcmalloc": "libtcmalloc_minimal.so.4"} {
		t.Run(name, func(t *testing.T) {
			found := must(filepath.Glob("/usr/lib/*/" + file))
			if len(found) == 0 {
				skip(t, file)
			}
			p := host(t, "heap", "forms").withHooks("heap", file).with("STACKBEAT_HEAP_RATE=4KB")
			p.run().allocates(4<<10, "by_calloc", "by_memalign", "by_aligned_alloc", "by_posix_memalign", "by_realloc", "by_new", "by_nothrow_new",
				"by_aligned_new", "in_the_runtime", "leaked_by_new", "leaked_after_failed_realloc", "by_own_allocator", "leaked_by_own_allocator")
			if files := p.glob("*"); len(files) != 1 {
				t.Errorf("files: %v", files)
			}
		})
	}
}

func TestHeapAtAwkwardMoments(t *testing.T) {
	t.Parallel()
	p := host(t, "heap", "awkward_moments").withHooks("heap").with("STACKBEAT_HEAP_RATE=1").runQuietly()
	bytes := p.heapColumn("alloc_space")
	if bytes.under("allocate_a_little").total() != 200 || bytes.under("in_thread_exit").total() != 100 || len(bytes.under("getpwuid")) == 0 {
		t.Errorf("want 100 bytes before main and 100 in a thread's exit:%v", bytes)
	}
	if p.allocates(1); len(bytes.under("dlsym")) > 0 {
		t.Errorf("our own look-ups appear:%v", bytes.under("dlsym"))
	}
	if child := bytes.labelled("child_name", "heap"); len(child.under("by_calloc")) == 0 || len(child.under("getpwuid")) > 0 {
		t.Errorf("the child has%v", child)
	}
}

func TestALibraryKeepsItsOwnOperators(t *testing.T) {
	t.Parallel()
	host(t, "loader", "loads_cxx", hostPath("libcxx_plugin.so")).withHooks("heap").runQuietly()
}
