//go:build cross

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// withDSYM links optimised code with much inlining, as Shop.app/shop, and gives it a dSYM.
func (cpu macCPU) withDSYM(t *testing.T, dwarf string) (image machImage, bundle string) {
	at := scratch(t)
	check(os.Mkdir(at+"/Shop.app", 0o755))
	var objects []string
	for _, source := range []string{"base/text.c", "base/intern.c"} {
		objects = append(objects, filepath.Join(at, filepath.Base(source)+".o"))
		shell(t, "../../src", "clang", "--target="+cpu.name+"-apple-macos12", "-nostdlibinc", "-isystem", zigFile("lib/libc/include/any-darwin-any"),
			"-w", "-I.", "-I../include", "-O2", "-g", dwarf, "-c", source, "-o", objects[len(objects)-1])
	}
	cpu.lld(t, append(objects, "-o", at+"/shop")...)
	shell(t, at, condaFile("bin/dsymutil"), "shop", "-o", "Shop.app.dSYM")
	image = openMachO(t, at+"/shop")
	image.mapped = copyFile(image.mapped, at+"/Shop.app/shop")
	return image, at + "/Shop.app.dSYM"
}

// Every instruction must have the frames that llvm-symbolizer gives it.
func (cpu macCPU) checkDSYM(t *testing.T, reader string) {
	image, bundle := cpu.withDSYM(t, "-gdwarf-4")
	other, otherBundle := cpu.withDSYM(t, "-gdwarf-5")
	lines := func(image machImage, offsets []string, env ...string) []string {
		return strings.Split(program(t, slices.Concat([]string{reader, "lines", image.mapped}, offsets)...).unprofiled().with(env...).runQuietly().stdout.String(), "\n")
	}
	var offsets []string
	for image, bundle := range map[*machImage]string{&image: bundle, &other: otherBundle} {
		offsets = nil
		for _, line := range submatches(`(?m)^ +(\w+):\s`, image.dump(t, "-d", "--section=__text")) {
			offsets = append(offsets, "0x"+line[1])
		}
		answers := shell(t, ".", append([]string{condaFile("bin/llvm-symbolizer"), "--obj=" + bundle + "/Contents/Resources/DWARF/shop"}, offsets...)...)
		got, inlined := lines(*image, offsets), 0
		for i, answer := range strings.Split(strings.TrimSpace(answers), "\n\n") {
			want := regexp.MustCompile(`(.*)\n(?:.*/)?(.*):\d+\n`).ReplaceAllString(answer+"\n", "$1 $2;")
			inlined += strings.Count(want, ";") - 1
			if plain := regexp.MustCompile(` \S*/`).ReplaceAllString(got[i], " "); plain != want && !strings.Contains(want, "??:0") {
				t.Fatalf("at %s: got %s, want %s", offsets[i], got[i], want)
			}
		}
		if t.Logf("%d instructions, %d inlined frames", len(offsets), inlined); inlined < 100 {
			t.Error("too little is inlined")
		}
	}

	// Away from the program it is found only by its directory, and another build's is not believed.
	store, first := scratch(t), []string{fmt.Sprintf("%x", image.offsets["sb_format"])}
	check(os.Rename(bundle, store+"/shop.dSYM"))
	check(os.Rename(otherBundle, bundle))
	if without, with := lines(image, first)[0], lines(image, first, "DEBUG_DIRS=/nowhere:"+store)[0]; without != "" || !strings.Contains(with, "text.c") {
		t.Errorf("got %q without the directory, and %q with it", without, with)
	}
}

func TestCrossMacOSDemangles(t *testing.T) {
	demangler := scratch(t) + "/demangler"
	shell(t, "../../src", "cc", "-fsanitize=address,undefined", "-I.", "-I../include", "-DSB_WITHOUT_IBERTY", "-DSB_HAS_CXA_DEMANGLE", "-o", demangler,
		"../tests/cross/darwin/demangler.c", "symbol/demangle.c", "symbol/msvc_names.c", "base/text.c", "-l:libc++abi.so.1")
	for symbol, want := range map[string]string{
		"_ZNK3app3Job3runEPFviEi":                "app::Job::run",
		"_ZN3app3JobclEv@plt":                    "app::Job::operator()@plt",
		"_ZN12_GLOBAL__N_14stepEv.cold":          "(anonymous namespace)::step",
		"_ZN12_GLOBAL__N_15countE":               "(anonymous namespace)::count",
		"_ZN4core3fmt5write17h0123456789abcdefE": "core::fmt::write",
		"_Znot_a_name":                           "_Znot_a_name",
		"_i":                                     "_i",
	} {
		if got := strings.TrimSpace(shell(t, ".", demangler, symbol)); got != want {
			t.Errorf("%s gave %s", symbol, got)
		}
	}
}

// The command as on macOS, but with this machine's library, which a script preloads as dyld would.
func TestCrossMacOSCommand(t *testing.T) {
	dir := scratch(t)
	commands := strings.Split(strings.TrimSpace(shell(t, buildDir, "ninja", "-t", "commands", "stackbeat_command")), "\n")
	objects := slices.DeleteFunc(regexp.MustCompile(`\S+\.c\.o\b`).FindAllString(commands[len(commands)-1], -1),
		func(path string) bool {
			return strings.Contains(path, ".dir/linux/") || strings.Contains(path, "reports.dir/elf/")
		})
	src := must(filepath.Abs("../../src"))
	shell(t, buildDir, slices.Concat([]string{"cc", "-D_GNU_SOURCE", "-I" + src, "-I" + src + "/arch/x86_64", "-I" + src + "/../include", "-o", dir + "/stackbeat"},
		must(filepath.Glob(src+"/cli/darwin/*.c")), objects, []string{src + "/cli/absent/namer.c", src + "/symbol/macho/no_dsym.c", "-lz", "-lprotobuf-c", "-liberty", "-lm"})...)
	library := copyFile(library(), dir+"/libstackbeat.so.1")
	check(os.WriteFile(dir+"/dyld", []byte("#!"+copyFile("/bin/sh", dir+"/sh")+"\necho $STACKBEAT_INTERVAL; LD_PRELOAD=$DYLD_INSERT_LIBRARIES exec \"$@\"\n"), 0o755))
	run := func(arguments ...string) *process {
		return program(t, append([]string{dir + "/stackbeat"}, arguments...)...).unprofiled()
	}
	run("run", "-o", "cpu.pb.gz", dir+"/dyld", hostPath("threads"), "one_thread").run().prints("1s").logsOnce("%", " spin").seesInOwnFile("work")
	run("check").run().prints("engine suspend yes", "source lines no: stackbeat was built without libdwarf")
	run("run", "-q", "/bin/true").run().logsOnce("is a part of macOS")

	waiting := run("run", dir+"/sh", "-c", "echo fact ready 1; read line").start().awaitFact("ready")
	check(waiting.cmd.Process.Signal(syscall.SIGTERM))
	eventually(t, "the signal to be passed on", func() bool { return strings.Contains(waiting.stderr.String(), "its last interval is lost") })
	waiting.diesOf(syscall.SIGTERM)

	// Only the files' headers are read, so this machine's loader need not understand them.
	built := map[string]string{}
	for _, cpu := range macCPUs {
		cpu.zigCC(t, "-shared", "../cross/cpus/plugin.c", "-O1", "-o", dir+"/"+cpu.name)
		built[cpu.name] = dir + "/" + cpu.name
	}
	shell(t, dir, condaFile("bin/llvm-lipo"), "-create", "arm64", "x86_64", "-output", "universal")
	copyFile(built["arm64"], library)
	for name, isRefused := range map[string]bool{"x86_64": true, "arm64": false, "universal": false} {
		p := run("run", dir+"/"+name).start()
		if p.end(); strings.Contains(p.stderr.String(), "is built for another CPU") != isRefused {
			t.Errorf("%s: %s", name, p.stderr.String())
		}
	}
}
