//go:build linux

package e2e

import (
	"encoding/json"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const megabyte = 1 << 20

// holds takes megabytes, by function. Blocks this large are all sampled, and each stands only for itself.
func holds(t *testing.T, s samples, want map[string]int64) {
	t.Helper()
	got := map[string]int64{}
	for name := range want {
		got[name] = s.where(func(one sample) bool { return strings.Contains(strings.Join(one.stack, ";"), name) }).total() / megabyte
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v:%v", got, want, s)
	}
}

func TestMappingsFollowTrimsAndMoves(t *testing.T) {
	t.Parallel()
	for _, interval := range []string{"1h", "10ms"} {
		p := host(t, "memory", "maps").withHooks("mmap").with("STACKBEAT_INTERVAL=" + interval).runQuietly()
		holds(t, p.samples(), map[string]int64{"maps_and_keeps": 3, "maps_and_trims": 7, "maps_and_moves": 64, "maps_briefly": 0})
		if count := column(t, p.path("cpu.pb.gz"), "mapped_objects").total(); count != 4 {
			t.Errorf("%d mappings:%v", count, p.samples())
		}
	}
}

func TestThePeakOutlastsItsFrees(t *testing.T) {
	t.Parallel()
	for _, interval := range []string{"1h", "10ms"} {
		p := host(t, "memory", "peaks").withHooks("peak").with("STACKBEAT_HEAP_RATE=64KB", "STACKBEAT_INTERVAL="+interval).runQuietly()
		holds(t, readSamples(t, p.path("cpu.pb.gz.peak")), map[string]int64{"for_good": 8, "for_the_peak": 30, "for_a_lesser_peak": 0})
	}
	p := command(t, "run", "-q", "--profiles", "heap", "-o", "a.html", hostPath("memory"), "peaks").runQuietly()
	if !strings.Contains(readSource(p.path("a.html")), `"name":"peak_space"`) {
		t.Error("the page has no peak")
	}
}

func TestALeakIsToldFromACache(t *testing.T) {
	t.Parallel()
	p := host(t, "memory", "leaks").withHooks("leak").with("STACKBEAT_HEAP_RATE=4KB", "STACKBEAT_INTERVAL=200ms").start()
	eventually(t, "an old leak", func() bool {
		return len(p.glob("cpu.pb.gz.leak")) > 0 && len(readSamples(t, p.path("cpu.pb.gz.leak")).labelled("age", "2s")) > 0
	})
	p.wait()
	found := report(t, append(p.glob("cpu.pb.gz*"), "--leaks")...).runQuietly().prints("1 of the 1 stacks", "the oldest over", "for_a_leak memory.c:")
	if rows := rowsOf(t, "--leaks", p.path("cpu.pb.gz.leak")); rows[0].Total != column(t, p.path("cpu.pb.gz"), "inuse_space").under("for_a_leak").total() {
		t.Error(found.stdout.String())
	}
	report(t, "--leaks", p.path("cpu.pb.gz")).exits(1).logsOnce("STACKBEAT_PROFILES=leak")
}

// account gives the parts of resident memory, and requires a small remainder.
func (p *process) account() map[string]float64 {
	p.t.Helper()
	arguments := append(p.glob("cpu.pb.gz*"), "--memory")
	var parts map[string]any
	check(json.Unmarshal([]byte(report(p.t, append(arguments, "--json")...).runQuietly().stdout.String()), &parts))
	sizes, sum := map[string]float64{}, 0.0
	for _, name := range strings.Fields("live_heap allocator mappings stacks files static_data stackbeat remainder") {
		sizes[name] = parts[name].(float64) / megabyte
		sum += parts[name].(float64)
	}
	p.t.Log(report(p.t, arguments...).runQuietly().stdout.String())
	if sum != parts["total"] || parts["remainder"].(float64) > sum/10 {
		p.t.Error("the parts do not add up to nine tenths of the whole")
	}
	return sizes
}

func TestResidentMemoryAddsUp(t *testing.T) {
	t.Parallel()
	p := host(t, "memory", "has_every_part").withHooks("heap,mmap").with("STACKBEAT_HEAP_RATE=512", "STACKBEAT_BUDGET=off").runQuietly()
	sizes := p.account()
	// A huge page can round each of two ends up by 2 MB.
	for name, least := range map[string]float64{"live_heap": 55.9, "allocator": 24, "mappings": 20, "stacks": 4, "static_data": 6} {
		if sizes[name] < least || sizes[name] > least+4+map[string]float64{"allocator": 8}[name] {
			t.Errorf("%s has %.1f MB, and not %.1f", name, sizes[name], least)
		}
	}
	report(t, "--memory", p.path("cpu.pb.gz.resident")).runQuietly().prints("by maps_and_keeps", "with a heap profile as well")
	report(t, "--memory", p.path("cpu.pb.gz")).exits(1).logsOnce("STACKBEAT_PROFILES=heap,mmap")
}

func TestRealProgramsResidentMemory(t *testing.T) {
	t.Parallel()
	python := program(t, "/usr/bin/python3", "-c", "import os; a = [str(i) * 9 for i in range(500000)]; b = [bytearray(3000) for i in range(9000)]; os._exit(0)")
	if sizes := python.withHooks("heap,mmap").runQuietly().account(); sizes["mappings"] < 40 || sizes["live_heap"] < 15 {
		t.Errorf("python has %v", sizes)
	}
	redis := program(t, tool(t, "redis-server"), "--port", "0", "--unixsocket", "s.sock", "--save", "", "--enable-debug-command", "yes").withHooks("heap,mmap").start()
	awaitListener(t, "unix", redis.path("s.sock"))
	ask(redis, "debug populate 100000 key 500\r\n")
	connection := must(net.Dial("unix", redis.path("s.sock")))
	defer connection.Close()
	must(connection.Write([]byte("shutdown\r\n")))
	if sizes := redis.wait().account(); sizes["live_heap"] < 30 || sizes["mappings"] > 1 {
		t.Errorf("redis has %v", sizes)
	}
}

func TestEveryEntryPointOfAnAllocatorIsSeen(t *testing.T) {
	t.Parallel()
	for _, allocator := range []string{"libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so.2", "static"} {
		t.Run(allocator, func(t *testing.T) {
			p := host(t, "memory", "uses_entry_points").withHooks("heap", allocator).with("HOST_PLUGIN=" + hostPath("libentry_points.so"))
			if allocator == "static" {
				p = program(t, hostPath("static_jemalloc")).with("LD_PRELOAD=", "STACKBEAT_PROFILES=heap")
			}
			if _, err := os.Stat(p.cmd.Path); err != nil || (allocator != "static" && len(must(filepath.Glob("/usr/lib/*/"+allocator))) == 0) {
				skip(t, allocator+" allocator")
			}
			p.with("STACKBEAT_HEAP_RATE=64KB").runQuietly()
			holds(t, p.heapColumn("inuse_space"), map[string]int64{"by_its_own_calls": 4, "by_operators": 4, "by_malloc": 4})
			holds(t, p.heapColumn("alloc_space"), map[string]int64{"by_its_own_calls": 12, "by_operators": 12, "by_malloc": 12})
		})
	}
}

func TestAPluginThatBindsDeeplyIsSeen(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"memory", "memory_at_fixed_address"} {
		for _, binding := range []string{"HOST_LAZY=1", "HOST_NOW=1"} {
			p := host(t, name, "opens_deeply").withHooks("heap").with(binding, "HOST_PLUGIN=libdeep_plugin.so", "LD_LIBRARY_PATH="+hostPath(""), "STACKBEAT_HEAP_RATE=64KB")
			holds(t, p.runQuietly().heapColumn("inuse_space"), map[string]int64{"plugin_begins": 5, "plugin_keeps": 10, "for_a_while": 0})
		}
	}
}

func TestAForksHandlerMayWaitForAPluginOnASmallStack(t *testing.T) {
	t.Parallel()
	host(t, "memory", "forks").withHooks("heap").with("HOST_LOADS_IN_FORK=1", "HOST_PLUGIN="+hostPath("libdeep_plugin.so")).runQuietly()
}

func TestASurveyRemovesMappingsThatAreGone(t *testing.T) {
	t.Parallel()
	if size := host(t, "memory", "unmaps_out_of_sight").withHooks("mmap").runQuietly().samples().under("maps_and_trims").total(); size < megabyte || size > 200*megabyte {
		t.Errorf("%d bytes", size) // What is mapped in its place later, such as an arena for our threads, keeps its name.
	}
}

func TestAnUnseenAllocatorIsMentioned(t *testing.T) {
	t.Parallel()
	host(t, "memory", "maps_out_of_sight").withHooks("heap").run().logsOnce("does not come from malloc", "stackbeat-static-allocator", "mmap")
}
