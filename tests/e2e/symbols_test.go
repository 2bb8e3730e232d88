//go:build linux

package e2e

import (
	"debug/elf"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const lessThan = "shop::Cart<long>::operator<"

func buildSymbolsHost(t *testing.T, compiler string, flags ...string) string {
	t.Helper()
	binary := filepath.Join(scratch(t), "shop")
	sources := must(filepath.Abs("../hosts"))
	shell(t, sources, append([]string{tool(t, compiler), "-O2", "-g", "-D_GNU_SOURCE", "-I../../include", "-o", binary,
		"symbols.cc", "-x", "c", "host.c", "-Wl,--export-dynamic", "-Wl,--build-id"}, flags...)...)
	return binary
}

func markedLine(marker string) int64 {
	lines := strings.Split(readSource("../hosts/symbols.cc"), "\n")
	return int64(1 + slices.IndexFunc(lines, func(line string) bool { return strings.HasSuffix(line, "// line of "+marker) }))
}

func hasInlinedLines(p *process) {
	p.t.Helper()
	want := fmt.Sprintf("shop::Cart<long>::add_up symbols.cc:%d, %s symbols.cc:%d, _ZN4shop4CartIlEltERKS1_",
		markedLine("add_up"), lessThan, markedLine("operator<"))
	var seen []string
	for _, location := range readPprof(p.t, p.path("cpu.pb.gz")).Location {
		text := ""
		for _, line := range location.Line {
			text += fmt.Sprintf("%s %s:%d, ", line.Function.Name, filepath.Base(line.Function.Filename), line.Line)
		}
		seen = append(seen, text+location.Line[len(location.Line)-1].Function.SystemName)
	}
	if !slices.ContainsFunc(seen, func(text string) bool { return strings.HasPrefix(text, want) }) {
		p.t.Errorf("want the location %s, got:\n%s", want, strings.Join(seen, "\n"))
	}
	allWhole(p.t, p.samples().under(lessThan))
}

func TestRealToolchainsGiveLines(t *testing.T) {
	for _, build := range [][]string{
		{"gcc", "-gdwarf-4"}, {"gcc", "-gdwarf-5", "-no-pie"}, {"gcc", "-gz"},
		{"clang", "-gdwarf-4", "-fuse-ld=lld"}, {"clang", "-gdwarf-5"}, {"gcc", "-fuse-ld=mold"},
	} {
		t.Run(strings.Join(build, " "), func(t *testing.T) {
			t.Parallel()
			if linker, ok := strings.CutPrefix(build[len(build)-1], "-fuse-ld="); ok {
				tool(t, "ld."+linker)
			}
			binary := buildSymbolsHost(t, build[0], build[1:]...)
			p := program(t, binary, "names").runQuietly()
			hasInlinedLines(p)
			hasTrueMapping(p, binary)
		})
	}
}

func buildID(file *elf.File) string {
	return hex.EncodeToString(must(file.Section(".note.gnu.build-id").Data())[16:])
}

func privateWork(file *elf.File) elf.Symbol {
	symbols := must(file.Symbols())
	return symbols[slices.IndexFunc(symbols, func(s elf.Symbol) bool { return strings.Contains(s.Name, "private_work") })]
}

// hasTrueMapping turns sampled addresses back into the file's, as a tool with the binary would.
func hasTrueMapping(p *process, binary string) {
	p.t.Helper()
	file := must(elf.Open(binary))
	defer file.Close()
	parsed := readPprof(p.t, p.path("cpu.pb.gz"))
	mapping, symbol, checked := parsed.Mapping[0], privateWork(file), 0
	if mapping.File != binary || mapping.BuildID != buildID(file) {
		p.t.Errorf("the first mapping is %+v", mapping)
	}
	text := file.Progs[slices.IndexFunc(file.Progs, func(s *elf.Prog) bool { return s.Type == elf.PT_LOAD && s.Flags&elf.PF_X != 0 })]
	for _, location := range parsed.Location {
		if location.Line[0].Function.Name != "private_work" {
			continue
		}
		checked++
		if address := location.Address - mapping.Start + mapping.Offset - text.Off + text.Vaddr; address-symbol.Value >= symbol.Size {
			p.t.Errorf("%#x is not in %+v", address, symbol)
		}
	}
	if checked == 0 {
		p.t.Error("no location in private_work")
	}
}

func TestSeparateDebugFiles(t *testing.T) {
	objcopy := tool(t, "objcopy")
	split := func(t *testing.T, compression string, flags ...string) (binary, dir string) {
		binary = buildSymbolsHost(t, "gcc", flags...)
		dir = filepath.Dir(binary)
		shell(t, dir, objcopy, "--only-keep-debug", "--compress-debug-sections="+compression, "shop", "shop.debug")
		shell(t, dir, objcopy, "--strip-all", "--add-gnu-debuglink=shop.debug", "shop")
		return binary, dir
	}
	t.Run("build id, zstd", func(t *testing.T) {
		t.Parallel()
		binary, dir := split(t, "zstd")
		id := buildID(must(elf.Open(binary)))
		home := filepath.Join(dir, "debug", ".build-id", id[:2])
		check(os.MkdirAll(home, 0o755))
		check(os.Rename(binary+".debug", filepath.Join(home, id[2:]+".debug")))
		hasInlinedLines(program(t, binary, "names").with("STACKBEAT_DEBUG_DIRS=/none:" + dir + "/debug").runQuietly())
	})
	t.Run("link and checksum, zlib", func(t *testing.T) {
		t.Parallel()
		binary, _ := split(t, "zlib", "-Wl,--build-id=none")
		hasInlinedLines(program(t, binary, "names").runQuietly())
	})
	t.Run("of another build", func(t *testing.T) {
		t.Parallel()
		binary, _ := split(t, "none")
		copyFile(buildSymbolsHost(t, "gcc", "-O1"), binary+".debug")
		if s := program(t, binary, "names").runQuietly().samples(); len(s.under("private_work")) > 0 || len(s) == 0 {
			t.Errorf("names were taken from the wrong file:%v", s)
		}
	})
}

func TestStrippedFunctionIsNamedByItsStart(t *testing.T) {
	t.Parallel()
	binary := buildSymbolsHost(t, "gcc", "-fno-toplevel-reorder")
	name := fmt.Sprintf("shop+%#x", privateWork(must(elf.Open(binary))).Value)
	shell(t, ".", tool(t, "strip"), binary)
	s := program(t, binary, "names").runQuietly().samples()
	if len(s.under(name)) == 0 || len(s.under("exported_neighbour")) > 0 || len(s.under("spin")) == 0 {
		t.Errorf("want time in %s, and none in its neighbour:%v", name, s)
	}
}

func TestStubsAreNamedAndUnwound(t *testing.T) {
	for _, linker := range []string{"bfd", "lld", "mold"} {
		t.Run(linker, func(t *testing.T) {
			t.Parallel()
			tool(t, "ld."+linker)
			binary := buildSymbolsHost(t, "gcc", "-fuse-ld="+linker)
			s := program(t, binary, "through_stubs").with("STACKBEAT_HZ=250").runQuietly().samples()
			stubs := s.where(func(one sample) bool { return one.stack[0] == "getppid@plt" })
			allWhole(t, stubs)
			if stubs.under("through_stubs").total() != stubs.total() {
				t.Errorf("stubs lost their caller:%v", stubs)
			}
		})
	}
}

func TestSymbolLevels(t *testing.T) {
	t.Parallel()
	s := host(t, "symbols", "names").with("STACKBEAT_SYMBOLS=names").runQuietly().samples()
	if len(s.under(lessThan)) == 0 || len(s.under("shop::Cart<long>::add_up")) > 0 {
		t.Errorf("want names without inlined frames:%v", s)
	}
	p := host(t, "symbols", "names").with("STACKBEAT_SYMBOLS=none").runQuietly()
	if len(p.samples().under(lessThan)) > 0 {
		t.Error("want no names")
	}
	if top := shell(t, p.dir, "go", "tool", "pprof", "-top", "cpu.pb.gz"); !strings.Contains(top, "private_work") {
		t.Errorf("pprof could not symbolize from the binary:\n%s", top)
	}
}

func TestDebugInformationOverBudget(t *testing.T) {
	t.Parallel()
	p := program(t, buildSymbolsHost(t, "gcc", "-gz"), "names").with("STACKBEAT_SYMBOL_MEMORY=1KB").run()
	allWhole(t, p.logsOnce("no lines for", "STACKBEAT_SYMBOL_MEMORY").samples().under(lessThan))
}

// The units together take several times the budget, so they are read in several passes.
func TestStressManyUnitsWithinABudget(t *testing.T) {
	t.Parallel()
	dir := scratch(t)
	shell(t, ".", "c++", "-O1", "-g", "-c", "../../bench/hosts/debug_unit.cc", "-o", dir+"/unit.o")
	check(os.WriteFile(dir+"/main.c", []byte("int main(void) { return 0; }\n"), 0o644))
	shell(t, dir, append([]string{"c++", "-o", "large", "main.c"}, slices.Repeat([]string{"unit.o"}, 30)...)...)
	count := func(p *process) (with, without int) {
		for _, location := range readPprof(t, p.path("cpu.pb.gz")).Location {
			if line := location.Line[0]; line.Function.Name == "work_in_unit" && line.Line > 0 {
				with++
			} else if line.Function.Name == "work_in_unit" {
				without++
			}
		}
		return with, without
	}
	large := func(budget string) *process {
		return program(t, dir+"/large").with("STACKBEAT_HZ=250", "STACKBEAT_SYMBOL_MEMORY="+budget,
			"LD_PRELOAD="+library()+" "+hostPath("libholdings.so"))
	}
	roomy, cramped := large("8MB").runQuietly(), large("200KB").run().logsOnce("STACKBEAT_SYMBOL_MEMORY")
	if with, without := count(roomy); with < 10 || without > 0 {
		t.Errorf("%d places have lines and %d have none", with, without)
	}
	if with, without := count(cramped); with > 0 || without < 10 {
		t.Errorf("with no room for a unit, %d places have lines and %d have none", with, without)
	}
	if added := roomy.fact("peak_resident") - cramped.fact("peak_resident"); added > 8<<20 {
		t.Errorf("reading lines added %d bytes at the peak", added)
	}
}

func TestGoToolPprofNeedsNoBinary(t *testing.T) {
	t.Parallel()
	binary := buildSymbolsHost(t, "gcc")
	p := program(t, binary, "names").runQuietly()
	check(os.Remove(binary))
	for flag, want := range map[string]string{"-top": "private_work", "-traces": "thread_name", "-list=add_up": "total += spin("} {
		if out := shell(t, p.dir, "go", "tool", "pprof", flag, "cpu.pb.gz"); !strings.Contains(out, want) {
			t.Errorf("pprof %s lacks %q:\n%s", flag, want, out)
		}
	}
}

func TestCaptureAgreesWithBacktrace(t *testing.T) {
	t.Parallel()
	host(t, "api", "captures").unprofiled().runQuietly()
}
