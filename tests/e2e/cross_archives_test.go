//go:build cross

package e2e

import (
	"debug/elf"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// unpackedArchive makes a release, and gives where it has been unpacked.
func unpackedArchive(t *testing.T, flavour string) string {
	words := strings.Fields(shell(t, "../..", "scripts/release", flavour))
	copied := regexp.MustCompile(`COPY (dist/\S+)`).FindStringSubmatch(readSource("../../deploy/preload.Dockerfile"))[1]
	if len(must(filepath.Glob("../../"+strings.Replace(copied, "${FLAVOUR}", flavour, 1)+"lib/libstackbeat.so.1"))) == 0 {
		t.Errorf("the Dockerfile's %s finds nothing", copied)
	}
	dir := scratch(t)
	shell(t, "../..", "tar", "--extract", "--strip-components=1", "--directory", dir, "--file", words[len(words)-1])
	for _, name := range []string{"lib/libstackbeat.so.1", "lib/libstackbeat-hooks.so.1", "bin/stackbeat"} {
		t.Run(filepath.Base(name), func(t *testing.T) { standsAlone(t, filepath.Join(dir, name)) })
	}
	for _, name := range []string{"zlib", "protobuf-c", "libiberty-cp-demangle", "libiberty-rust-demangle"} {
		if text := readSource(dir + "/share/doc/stackbeat/" + name + ".txt"); !strings.Contains(text, "ermission") && !strings.Contains(text, "permitted") {
			t.Errorf("this is not the licence of %s: %s", name, text)
		}
	}
	return dir
}

var (
	partOfLibc = regexp.MustCompile(`^(lib(c|m|dl|pthread)\.so|ld-linux)`)
	tooRecent  = regexp.MustCompile(`^GLIBC_2\.(1[89]|[2-9]\d)`)
)

// standsAlone requires a file to need only the oldest C library, and to export what ours does here.
func standsAlone(t *testing.T, path string) {
	file := must(elf.Open(path))
	defer file.Close()
	needed := slices.Concat(must(file.ImportedLibraries()), must(file.DynString(elf.DT_RPATH)), must(file.DynString(elf.DT_RUNPATH)))
	if len(needed) == 0 || slices.ContainsFunc(needed, func(name string) bool { return !partOfLibc.MatchString(name) }) {
		t.Errorf("it needs %v", needed)
	}
	ours := must(must(elf.Open(filepath.Join(buildDir, filepath.Base(path)))).DynamicSymbols())
	for _, symbol := range must(file.DynamicSymbols()) {
		isOurs := slices.ContainsFunc(ours, func(s elf.Symbol) bool { return s.Name == symbol.Name && s.Section != elf.SHN_UNDEF })
		isExported := symbol.Section != elf.SHN_UNDEF && elf.ST_BIND(symbol.Info) != elf.STB_LOCAL && strings.Contains(path, ".so")
		if tooRecent.MatchString(symbol.Version) || isExported && !isOurs {
			t.Errorf("it has %s@%s", symbol.Name, symbol.Version)
		}
	}
	if slices.ContainsFunc(must(file.Symbols()), func(s elf.Symbol) bool { return s.Name == "_sch_istable" }) {
		t.Error("it holds libiberty's safe-ctype")
	}
}

// An image is a C library with a way to compile for it, and to run the result with a preload.
type image struct {
	compile []string
	run     func(program, preload string) platform
}

// isProfiledBy preloads an archive's libraries into a program that knows nothing of them.
func (in image) isProfiledBy(t *testing.T, archive string, env ...string) {
	program := filepath.Join(scratch(t), "features")
	shell(t, ".", slices.Concat(in.compile, []string{"-O2", "-D_GNU_SOURCE", "-fno-builtin", "-I../../include", "-pthread",
		"-DUNAWARE", "../cross/cpus/features.c", "-ldl", "-o", program})...)
	with := func(library, scenario string) *process {
		return in.run(program, archive+"/lib/"+library+".so.1").host(t, scenario).with("STACKBEAT_SYMBOLS=names").with(env...)
	}
	s := with("libstackbeat", "spin").runQuietly().samples().under("spin")
	if allWhole(t, s); len(s.under("main")) == 0 || len(s.under("on_thread")) == 0 {
		t.Errorf("frames are missing:%v", s)
	}
	for _, library := range []string{"libstackbeat", "libstackbeat-hooks"} {
		// An emulator has faults of its own, but not one for each of 65,536 pages.
		if p := with(library, "library").runQuietly(); p.fact("stray_errors") != 0 || p.fact("faults") > 10000 {
			t.Errorf("with %s: %d errors in dlerror, %d page faults in calloc", library, p.fact("stray_errors"), p.fact("faults"))
		}
	}
	seesHeldBlocks(t, with("libstackbeat-hooks", "allocate"))
	seesWaitForLock(t, with("libstackbeat-hooks", "contend"))
}

func natively(program, preload string) platform {
	return platform{command: []string{"env", "LD_PRELOAD=" + preload, program}}
}

func onArm64(root, libraries string) func(program, preload string) platform {
	return func(program, preload string) platform {
		return platform{command: slices.Concat(cpuNamed("arm64").emulator,
			[]string{"-L", root, "-E", "LD_LIBRARY_PATH=" + libraries, "-E", "LD_PRELOAD=" + preload, program})}
	}
}

func compilerOf(target string) string {
	return filepath.Join(crossRoot(), target, "dependencies/bin/cc")
}

func TestCrossGlibcArchive(t *testing.T) {
	archive := unpackedArchive(t, "x86_64-glibc")
	old := filepath.Join(crossRoot(), "linux-glibc/old/x86_64-conda-linux-gnu/sysroot/lib64")
	t.Run("glibc_2.17", func(t *testing.T) {
		if version := shell(t, ".", old+"/ld-2.17.so", "--library-path", old, old+"/libc.so.6"); !strings.Contains(version, "version 2.17") {
			t.Fatal(version)
		}
		image{[]string{compilerOf("linux-glibc"), "-Wl,--dynamic-linker=" + old + "/ld-2.17.so,--disable-new-dtags,-rpath," + old}, natively}.isProfiledBy(t, archive)
	})
	t.Run("this_machine", func(t *testing.T) {
		image{[]string{"cc"}, natively}.isProfiledBy(t, archive)
		natively(filepath.Join(buildDir, "portable"), archive+"/lib/libstackbeat.so.1").passes(t, pushOverHTTP, sourceLines)
		program(t, archive+"/bin/stackbeat", "run", "-o", "cpu.pb.gz", hostPath("threads"), "one_thread").unprofiled().run().seesInOwnFile("work")
	})
}

func TestCrossWideArm64Archives(t *testing.T) {
	t.Run("glibc", func(t *testing.T) {
		archive := unpackedArchive(t, "arm64-glibc")
		old := filepath.Join(crossRoot(), "linux-arm64-glibc/old/aarch64-conda-linux-gnu/sysroot")
		image{[]string{compilerOf("linux-arm64-glibc"), "-Wl,--dynamic-linker=/lib64/ld-2.17.so"}, onArm64(old, old+"/lib64")}.isProfiledBy(t, archive)
		image{[]string{"aarch64-linux-gnu-gcc"}, onArm64("/usr/aarch64-linux-gnu", "")}.isProfiledBy(t, archive)
	})
	t.Run("musl", func(t *testing.T) {
		archive := unpackedArchive(t, "arm64-musl")
		root := scratch(t)
		check(os.Mkdir(root+"/lib", 0o755))
		copyFile(filepath.Join(crossRoot(), "linux-arm64-musl/musl/lib/aarch64-linux-musl/libc.so"), root+"/lib/ld-musl-aarch64.so.1")
		image{[]string{compilerOf("linux-arm64-musl")}, onArm64(root, "")}.isProfiledBy(t, archive)
	})
}
