//go:build cross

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

// A double is a system whose backend runs on Linux, over tests/cross/systems.
type double struct {
	name     string
	emulator []string
	calls    []string // that must reach the double
	high     uint64   // where its libraries are, if that is beyond 48 bits
	accuracy []portableCheck
}

var doubles = []double{
	{"qnx", nil, []string{"sigaction", "dl_iterate_phdr"}, 0, []portableCheck{rightShares}},
	{"openbsd", nil, []string{"sigaction", "dl_iterate_phdr"}, 0, []portableCheck{rightShares}},
	{"illumos", nil, []string{"sigaction", "thr_self"}, 0xFFFFFD7FFF200000, []portableCheck{rightShares}},
	{"aix", []string{"qemu-ppc64", "-L", "/usr/powerpc64-linux-gnu"}, []string{"sigaction", "loadquery"}, 0x0900000000123450, []portableCheck{rightTime, labelledTime}},
}

var labelledTime = portableCheck{"labels", func(t *testing.T, on platform) {
	s := on.host(t, "shares").runQuietly().chargesOwnFile("heavy", "labelled")
	allHave(t, s.under("labelled"), "route", "/busy")
}}

func (d double) platform(t *testing.T) platform {
	return crossPlatform(t, d.name+"-double", d.emulator...)
}

func importsOf(directory string) (names []string) {
	library := must(elf.Open(filepath.Join(directory, "libstackbeat.so")))
	defer library.Close()
	for _, symbol := range must(library.DynamicSymbols()) {
		if symbol.Section == elf.SHN_UNDEF && elf.ST_BIND(symbol.Info) == elf.STB_GLOBAL {
			names = append(names, symbol.Name)
		}
	}
	return names
}

func TestCrossWideDoubles(t *testing.T) {
	for _, d := range doubles {
		t.Run(d.name, func(t *testing.T) {
			t.Parallel()
			on, directory := d.platform(t), filepath.Join(crossRoot(), d.name+"-double")
			for _, call := range d.calls {
				if !slices.Contains(importsOf(directory), "double_"+call) {
					t.Fatalf("%s does not reach the double", call)
				}
			}
			on.passes(t, wholeStacks)
			if d.emulator == nil {
				on.passes(t, pushOverHTTP)
				byName := platform{[]string{"env", "PATH=/nowhere:" + directory, "portable"}, nil}
				t.Run("started_through_path", func(t *testing.T) { checkWholeStacks(t, byName) })
			}
			if d.high != 0 {
				got := shell(t, ".", slices.Concat(d.emulator, []string{directory + "/high_addresses", fmt.Sprint(d.high)})...)
				if want := fmt.Sprintf("%#x/0 %#x/0 unknown\n", d.high, d.high+16); got != want {
					t.Errorf("got %q, want %q", got, want)
				}
			}
			if crate := rustSystems[d.name]; crate != nil {
				t.Run("agrees_with_rust", func(t *testing.T) { crate.agreesWith(t, d.name, directory) })
			}
			if d.name == "aix" {
				t.Run("compiles", func(t *testing.T) { compilesForAIX(t, directory) })
			}
		})
	}
}

func TestCrossAccuracyWideDoubles(t *testing.T) {
	for _, d := range doubles {
		t.Run(d.name, func(t *testing.T) {
			on := d.platform(t)
			on.passes(t, d.accuracy...)
			on.env = []string{suspendEngine}
			on.passes(t, wallShares)
		})
	}
}

// Clang makes AIX's own objects of the same sources. The headers are still the double's.
func compilesForAIX(t *testing.T, directory string) {
	sources := regexp.MustCompile(`(?m)-c (/\S+/src/\S+\.c)$`).FindAllStringSubmatch(shell(t, directory, "ninja", "-t", "commands", "stackbeat_static"), -1)
	top, objects := must(filepath.Abs("../..")), scratch(t)
	command := []string{zigFile("zig"), "clang", "--target=powerpc64-ibm-aix7.2", "-fintegrated-as", "-c", "-Werror", "-Wall", "-nostdinc", "-D__powerpc64__", "-D__linux__",
		"-isystem", zigFile("lib/include"), "-isystem", "/usr/powerpc64-linux-gnu/include", "-isystem", directory + "/dependencies/include", "-isystem", directory + "/proto",
		"-I" + top + "/src", "-I" + top + "/src/arch/ppc64", "-I" + top + "/include", "-I" + top + "/tests/cross/systems/aix", "-include", "system.h"}
	for _, source := range sources {
		command = append(command, source[1])
	}
	shell(t, objects, command...)
	if object := must(os.ReadFile(objects + "/chain.o")); !strings.HasPrefix(string(object), "\x01\xF7") {
		t.Error("the objects are not 64-bit XCOFF")
	}
}

// What glibc calls, in starting a program and a thread, where bionic makes other calls.
var callsOfGlibc = []string{"access", "set_robust_list", "rseq", "clone3", "mkdir", "readlink", "renameat"}

func TestCrossWideAndroid(t *testing.T) {
	directory := crossBuild(t, "android-double")
	levels := regexp.MustCompile(`(?m)^(\d+):\n([^:]*)$`).FindAllStringSubmatch(readSource("../cross/systems/android/allowed_calls.txt"), -1)
	if len(levels) != 5 || !slices.Contains(importsOf(directory), "double_dl_iterate_phdr") {
		t.Fatalf("%d levels, or the double is not used", len(levels))
	}
	allowed := callsOfGlibc
	for _, level := range levels {
		allowed = append(allowed, strings.Fields(level[2])...)
		filtered := func(program string) platform {
			return platform{slices.Concat([]string{hostPath("filtered"), "allowing"}, numbersOf(t, allowed), []string{"--", filepath.Join(directory, program)}),
				[]string{"ANDROID_API_LEVEL=" + level[1]}}
		}
		app, late := filtered("portable"), filtered("late")
		t.Run(level[1], func(t *testing.T) {
			t.Parallel()
			app.passes(t, wholeStacks)
			// As an app loads it. Only if libc counts as permanent are its functions wrapped.
			allWhole(t, late.host(t, directory+"/libstackbeat.so").runQuietly().samples().under("with_signals_blocked"))
		})
	}
	androidPlatform(t).passes(t, pushOverHTTP, lockRefused)
}

func androidPlatform(t *testing.T) platform {
	return platform{crossPlatform(t, "android-double").command, []string{"ANDROID_API_LEVEL=29"}}
}

func TestCrossAccuracyWideAndroid(t *testing.T) {
	androidPlatform(t).passes(t, rightShares, wallShares)
}
