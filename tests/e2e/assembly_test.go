//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

var codecs = []string{"gmp", "sodium", "jpeg", "x264", "dav1d"}

// codecInput is an AV1 stream for dav1d. The others make their own input.
func codecInput(t *testing.T, name string, side, frames int) string {
	if _, err := os.Stat(hostPath("assembly")); err != nil {
		skip(t, "the headers of GMP, libsodium, libjpeg, x264 and dav1d")
	}
	if name != "dav1d" {
		return "none"
	}
	dir := scratch(t)
	video := fmt.Appendf(nil, "YUV4MPEG2 W%d H%d F30:1 Ip C420\n", side, side)
	for frame := range frames {
		video = append(video, "FRAME\n"...)
		for i := range side * side * 3 / 2 {
			x, y := i%side+frame*3, i/side+frame
			video = append(video, byte(x*y/16+(x/8+y/8)%2*60))
		}
	}
	check(os.WriteFile(dir+"/in.y4m", video, 0o644))
	shell(t, dir, tool(t, "aomenc"), "-q", "--ivf", "--cpu-used=5", "--end-usage=q", "--cq-level=55", "-o", "in.ivf", "in.y4m")
	return dir + "/in.ivf"
}

func TestRealAssemblyAgreesWithTheCallsMade(t *testing.T) {
	for _, name := range codecs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := host(t, "shadow_stack", "steps", name, codecInput(t, name, shortOrLong(32, 128), shortOrLong(3, 8))).unprofiled().run()
			steps, whole := p.fact("tableless"), p.fact("whole")
			t.Logf("%d instructions without a table, %d with a whole stack", steps, whole)
			if steps < 20000 || whole < steps*99/100 || p.fact("wrong") > 0 {
				t.Error(p.stdout.String())
			}
		})
	}
}

func TestRealAssemblyIsSampledWithWholeStacks(t *testing.T) {
	for _, name := range codecs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := host(t, "assembly", "codec", name, "40", codecInput(t, name, 128, 4)).with("STACKBEAT_HZ=250").runQuietly().samples().withStacks()
			whole := s.under("main").where(func(one sample) bool { return !slices.Contains(one.stack, "[guessed]") })
			cut := s.under("[truncated]").total() + s.under("[guessed]").total()
			t.Logf("%d ms whole, %d ms not", whole.total()/1e6, cut/1e6)
			if whole.total() == 0 || cut > s.total()/100 {
				t.Errorf("%d ns are not whole:%v", cut, s)
			}
		})
	}
}

// buildTables builds tables.c, whose one awkward function can be unwound only by a table.
func buildTables(t *testing.T, flags ...string) string {
	binary := filepath.Join(scratch(t), "tables")
	shell(t, "../hosts", slices.Concat([]string{tool(t, "gcc"), "-O2", "-D_GNU_SOURCE", "-I../../include", "-o", binary, "tables.c", "host.c",
		"-L" + buildDir, "-Wl,-rpath," + buildDir, "-lstackbeat"}, flags)...)
	return binary
}

func TestEveryTableOfAFileIsUsed(t *testing.T) {
	for name, flags := range map[string][]string{
		"without an index":   {"-Wl,--no-eh-frame-hdr"},
		"debug_frame":        {"-g", "-fno-asynchronous-unwind-tables", "-DIN_DEBUG_FRAME"},
		"in a separate file": {"-g", "-gz", "-fno-asynchronous-unwind-tables", "-DIN_DEBUG_FRAME"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			binary := buildTables(t, flags...)
			if name == "in a separate file" {
				splitDebugFile(t, binary, binary+".debug", "--add-gnu-debuglink="+binary+".debug")
			}
			s := program(t, binary, "has_a_table").runQuietly().samples().under("measured")
			allWhole(t, s)
			if s.under("[guessed]").total() > 0 || !hasCalls(s, "has_a_table", "through", "awkward", "measured") {
				t.Errorf("want the true callers:%v", s)
			}
		})
	}
}

// The frame pointer of its caller's caller is all that there is, and that skips the caller.
func TestAGuessThatMaySkipACallerIsMarked(t *testing.T) {
	t.Parallel()
	s := program(t, buildTables(t, "-fno-omit-frame-pointer", "-DWITHOUT_TABLE"), "has_a_table").runQuietly().samples().under("measured")
	if !hasCalls(s, "has_a_table", "[guessed]", "awkward", "measured") {
		t.Errorf("want a mark where through is missing:%v", s)
	}
}

func TestTheEffortOfAWalkIsBounded(t *testing.T) {
	t.Parallel()
	s := host(t, "tables", "is_costly_to_follow").runQuietly().samples().under("measured")
	if !hasCalls(s, "realigned", "realigned", "measured") || len(s.where(func(one sample) bool { return len(one.stack) > 20 })) > 0 ||
		s.under("[truncated]").total()+s.under("[guessed]").total() < s.total() {
		t.Errorf("want a few frames, and then a mark:%.2000v", s)
	}
}

// hasCalls says whether there are samples, and each has these frames in a row, outermost first.
func hasCalls(s samples, calls ...string) bool {
	slices.Reverse(calls)
	return len(s) > 0 && len(s.where(func(one sample) bool {
		for i := range one.stack {
			if i+len(calls) <= len(one.stack) && slices.Equal(one.stack[i:i+len(calls)], calls) {
				return false
			}
		}
		return true
	})) == 0
}
