//go:build cross

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// Nobody publishes these systems' headers, so the doubles are held against Rust's libc crate, which
// is tested against them.
type rustSystem struct {
	os        string
	files     []string
	structs   map[string]string // the crate's names, by the double's
	constants []string
}

var rustSystems = map[string]*rustSystem{
	"qnx": {"nto", []string{"nto/mod.rs", "nto/neutrino.rs", "nto/arch/x86_64.rs"}, map[string]string{"x86_64_cpu_registers": "x86_64_cpu_registers",
		"system_mcontext": "mcontext_t", "system_context": "ucontext_t", "brief_image": "dl_phdr_info"}, nil},
	"illumos": {"illumos", []string{"solarish/mod.rs", "solarish/illumos.rs", "solarish/x86_64.rs"}, map[string]string{
		"system_mcontext": "mcontext_t", "system_context": "ucontext_t", "brief_image": "dl_phdr_info"}, []string{"REG_RIP", "REG_RSP", "REG_RBP"}},
	"aix": {"aix", []string{"aix/mod.rs", "aix/powerpc64.rs"}, map[string]string{"context64": "__context64",
		"system_mcontext": "mcontext_t", "system_context": "ucontext_t", "ld_info": "ld_info"}, []string{"L_GETINFO", "RTLD_MEMBER"}},
}

func rustLibc() string { return filepath.Join(crossRoot(), "rust-libc/vendor/libc/src/unix") }

func (s *rustSystem) declarations() string {
	// The common file has a few functions that are declared for all systems but some.
	excluded := regexp.MustCompile(`(?s)if #\[cfg\(not\([^\]]*"` + s.os + `"[^\]]*\)\)\] \{.*?\n    \}`)
	text := excluded.ReplaceAllString(readSource(rustLibc()+"/mod.rs"), "")
	for _, file := range s.files {
		text += readSource(rustLibc() + "/" + file)
	}
	return text
}

// membersOf gives each member's name, with the length of an array.
func membersOf(t *testing.T, text, name string, member *regexp.Regexp) (members []string) {
	body := regexp.MustCompile(`(?s)struct ` + name + ` \{(.*?)\}`).FindStringSubmatch(text)
	if body == nil {
		t.Fatalf("there is no struct %s", name)
	}
	for _, found := range member.FindAllStringSubmatch(body[1], -1) {
		members = append(members, found[1]+"/"+found[2])
	}
	return members
}

var (
	cMember    = regexp.MustCompile(`(\w+)(?:\[(\d+)\])?[,;]`)
	rustMember = regexp.MustCompile(`(?m)^\s*(?:pub )?(\w+): (?:\[.*; (\d+)\])?`)
)

func (s *rustSystem) agreesWith(t *testing.T, name, directory string) {
	shell(t, ".", "../cross/fetch", "rust-libc")
	theirs, ours := s.declarations(), readSource("../cross/systems/loader.h")
	for _, pattern := range []string{"/*.h", "/sys/*.h"} {
		for _, path := range must(filepath.Glob("../cross/systems/" + name + pattern)) {
			ours += readSource(path)
		}
	}
	for double, real := range s.structs {
		got, want := membersOf(t, ours, double, cMember), membersOf(t, theirs, real, rustMember)
		if len(got) == 0 || len(got) > len(want) || !slices.Equal(got, want[:len(got)]) {
			t.Errorf("%s begins %v, but is %v", real, got, want)
		}
	}
	for _, constant := range s.constants {
		value := regexp.MustCompile(`#define ` + constant + ` (\w+)`).FindStringSubmatch(ours)[1]
		if !strings.Contains(theirs, "const "+constant+": c_int = "+value+";") {
			t.Errorf("%s is not %s", constant, value)
		}
	}
	standard := scratch(t) + "/standard.c"
	check(os.WriteFile(standard, []byte("#include <fenv.h>\n#include <math.h>\n#include <setjmp.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n"), 0o644))
	// The crate leaves these out, but POSIX has required them since 2008.
	known := "pthread_once( pthread_setcancelstate( sigtimedwait(" + theirs + shell(t, ".", "cc", "-std=c11", "-E", "-P", standard)
	for _, symbol := range importsOf(directory) {
		// Those with an underscore are glibc's forms of macros, and environ is in no header.
		call := strings.TrimSuffix(strings.TrimPrefix(symbol, "double_"), "64")
		if call[0] != '_' && call != "environ" && !regexp.MustCompile(`\b`+call+` ?\(`).MatchString(known) {
			t.Errorf("%s is not known to have %s", name, call)
		}
	}
}
