//go:build linux

package e2e

import (
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// buildNames compiles names.cc in a directory of its own, where split debug information stays.
func buildNames(t *testing.T, compiler string, flags ...string) string {
	t.Helper()
	dir, sources := scratch(t), must(filepath.Abs("../hosts"))
	shell(t, dir, slices.Concat([]string{tool(t, compiler), "-O2", "-g", "-D_GNU_SOURCE", "-c", sources + "/host.c"}, flags)...)
	shell(t, dir, slices.Concat([]string{compiler, "-O2", "-g", "-std=c++17", "-c", sources + "/names.cc"}, flags)...)
	shell(t, dir, slices.Concat([]string{compiler, "-o", "names", "host.o", "names.o", "-Wl,--build-id"}, flags)...)
	return dir + "/names"
}

func splitDebugFile(t *testing.T, binary, debugFile string, stripFlags ...string) {
	check(os.MkdirAll(filepath.Dir(debugFile), 0o755))
	shell(t, ".", tool(t, "objcopy"), "--only-keep-debug", binary, debugFile)
	shell(t, ".", slices.Concat([]string{"objcopy", "--strip-all"}, stripFlags, []string{binary})...)
}

func idOf(binary string) string {
	file := must(elf.Open(binary))
	defer file.Close()
	return buildID(file)
}

// hasScopes checks the four functions that the scenario "scopes" inlines.
func hasScopes(t *testing.T, s samples) {
	t.Helper()
	lambdas := map[string]bool{}
	for _, one := range s {
		if regexp.MustCompile(`^scopes.*::.*::operator\(\)$`).MatchString(one.stack[0]) {
			lambdas[one.stack[0]] = true
		}
	}
	if !hasCalls(s.under("(anonymous namespace)::Parser::run"), "scopes", "(anonymous namespace)::Parser::run") ||
		!hasCalls(s.under("shop::run"), "scopes", "shop::run") || len(lambdas) != 2 || len(s.under("dropped_too")) > 0 {
		t.Errorf("want four inlined functions, each in its scope:%v", s)
	}
}

func lineOfRun() int {
	return 1 + slices.IndexFunc(strings.Split(readSource("../hosts/names.cc"), "\n"), func(line string) bool { return strings.HasSuffix(line, "// line of shop::run") })
}

func hasScopesAndLines(p *process) {
	p.t.Helper()
	hasScopes(p.t, p.samples())
	for _, location := range readPprof(p.t, p.path("cpu.pb.gz")).Location {
		if line := location.Line[0]; line.Function.Name == "shop::run" && (line.Line != int64(lineOfRun()) || filepath.Base(line.Function.Filename) != "names.cc") {
			p.t.Errorf("shop::run is at %s:%d", line.Function.Filename, line.Line)
		}
	}
}

func TestRealInlinedFunctionsKeepTheirScopes(t *testing.T) {
	for _, build := range []string{
		"gcc", "gcc -flto", "gcc -gsplit-dwarf", "gcc -gsplit-dwarf -gdwarf-4 -gz", "clang -gsplit-dwarf",
		"gcc -ffunction-sections -Wl,--gc-sections", "gcc -ffunction-sections -Wl,--gc-sections -fuse-ld=gold",
		"clang -Qunused-arguments -ffunction-sections -Wl,--gc-sections -fuse-ld=lld",
	} {
		t.Run(build, func(t *testing.T) {
			t.Parallel()
			words := strings.Fields(build)
			hasScopesAndLines(program(t, buildNames(t, words[0], words[1:]...), "scopes").runQuietly())
		})
	}
}

func TestRealPackagesOfSplitDebugInformation(t *testing.T) {
	for _, build := range [][]string{{"gcc", "-gdwarf-4", "dwp"}, {"clang", "-gdwarf-5", "llvm-dwp"}} {
		t.Run(build[2], func(t *testing.T) {
			t.Parallel()
			binary := buildNames(t, build[0], build[1], "-gsplit-dwarf")
			shell(t, filepath.Dir(binary), tool(t, build[2]), "-o", "names.dwp", "host.dwo", "names.dwo")
			shell(t, filepath.Dir(binary), "rm", "host.dwo", "names.dwo")
			hasScopesAndLines(program(t, binary, "scopes").runQuietly())
		})
	}
}

func TestRealDebugFilesAsToolsMakeThem(t *testing.T) {
	original := buildNames(t, "gcc")
	id := idOf(original)
	for name, commands := range map[string]string{
		"flat":                 "objcopy --only-keep-debug names debug/names.dbg; strip names",
		"unstripped":           "cp names debug/names; strip names",
		"by id, flat":          "objcopy --only-keep-debug names debug/$ID.debug; strip names",
		"as debuginfod caches": "mkdir debug/$ID; objcopy --only-keep-debug names debug/$ID/debuginfo; strip names",
		"without symbols":      tool(t, "eu-strip") + " -g -f debug/other.debug names",
		"dwz": "cp names twin; mkdir debug/.dwz; " + tool(t, "dwz") + " -m debug/.dwz/shared -M /usr/lib/debug/.dwz/shared names twin; " +
			"objcopy --only-keep-debug names debug/names.debug; strip names",
		"dwz, relative": "cp names twin; dwz -m shared -M ../shared names twin; objcopy --only-keep-debug names debug/names.debug; strip names",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := scratch(t)
			shell(t, dir, "sh", "-ec", "ID="+id+"; mkdir debug; cp "+original+" names; "+commands)
			hasScopesAndLines(program(t, dir+"/names", "scopes").with("STACKBEAT_DEBUG_DIRS=" + dir + "/debug").runQuietly())
		})
	}
	t.Run("MiniDebugInfo", func(t *testing.T) {
		t.Parallel()
		dir := scratch(t)
		shell(t, dir, "sh", "-ec", "objcopy --only-keep-debug "+original+" mini; strip -g mini; "+tool(t, "xz")+" mini; "+
			"objcopy --strip-all --add-section .gnu_debugdata=mini.xz "+original+" names")
		if s := program(t, dir+"/names", "deep").runQuietly().samples(); !hasCalls(s.under("deep"), "main", "deep") {
			t.Errorf("want names:%v", s)
		}
	})
	t.Run("missing", func(t *testing.T) {
		t.Parallel()
		binary := filepath.Join(scratch(t), "names")
		shell(t, ".", "strip", "-o", binary, original)
		program(t, binary, "deep").with("STACKBEAT_LOG=info", "STACKBEAT_DEBUG_DIRS=/nowhere").run().
			logsOnce("no debug file for "+binary, fmt.Sprintf("/nowhere/.build-id/%s/%s.debug", id[:2], id[2:]))
	})
}

func TestInliningTooDeepIsMarked(t *testing.T) {
	t.Parallel()
	s := host(t, "names", "deep").runQuietly().samples().under("nested<40>")
	if !hasCalls(s, "nested<29>", "[inlining truncated]", "nested<40>") || !hasCalls(s, "deep", "nested<1>") {
		t.Errorf("want both ends, and a mark between:%v", s)
	}
}

func TestLongNamesAreDemangled(t *testing.T) {
	t.Parallel()
	s := host(t, "names", "long_names").runQuietly().samples()
	whole := s.where(func(one sample) bool {
		return strings.HasPrefix(one.stack[0], "dispatch<an_option_with_a_long_name<1>, an_option_with_a_long_name<2>, ")
	})
	if len(whole) == 0 || len(s.under("dispatch<...>")) == 0 {
		t.Errorf("want the first in full and the second in outline:%.3000v", s)
	}
}

func TestRealRustWithOnlyLineTablesHasScopes(t *testing.T) {
	t.Parallel()
	dir := scratch(t)
	check(os.WriteFile(dir+"/main.rs", []byte(`mod shop {
    #[inline(always)]
    pub fn run() { for i in 0..200_000_000u64 { std::hint::black_box(i); } }
}
fn main() { shop::run(); shop::run(); }
`), 0o644))
	shell(t, dir, tool(t, "rustc"), "-O", "-Cdebuginfo=1", "main.rs")
	if s := program(t, dir+"/main").with("STACKBEAT_HZ=250").runQuietly().samples(); !hasCalls(s.under("main::shop::run"), "main::main", "main::shop::run") {
		t.Errorf("want the module's name:%v", s)
	}
}

func TestALibraryWithoutItsFileHasItsExportedNames(t *testing.T) {
	t.Parallel()
	plugin := copyFile(hostPath("libplugin_a.so"), filepath.Join(scratch(t), "gone.so"))
	s := host(t, "loader", "deletes_before_use", plugin).runQuietly().samples().under("in_callback")
	allWhole(t, s)
	if !hasCalls(s, "plugin_a_work", "in_callback") {
		t.Errorf("want the exported name:%v", s)
	}
}

func TestALibraryInAnotherNamespaceIsNamed(t *testing.T) {
	t.Parallel()
	s := host(t, "loader", "uses_a_namespace", hostPath("libplugin_a.so")).runQuietly().samples().under("in_callback")
	allWhole(t, s)
	if !hasCalls(s, "plugin_a_work", "in_callback") {
		t.Errorf("want its name:%v", s)
	}
}

func TestOurFramesAreNotShownAsTheHosts(t *testing.T) {
	t.Parallel()
	p := stress(t, "stress", 1).withHooks("cpu,heap").with("STACKBEAT_HEAP_RATE=1KB", "STACKBEAT_HZ=250", "STACKBEAT_BUDGET=off").run()
	for _, location := range readPprof(t, p.path("cpu.pb.gz")).Location {
		if location.Mapping != nil && strings.Contains(location.Mapping.File, "libstackbeat") {
			t.Errorf("%s is ours", location.Line[0].Function.Name)
		}
	}
	if s := p.samples(); len(s.under("[in stackbeat]").under("allocate")) == 0 {
		t.Errorf("want the hooks' time under their callers:%v", s)
	}
}
