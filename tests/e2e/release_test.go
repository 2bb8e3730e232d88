//go:build linux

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

// What that release's header, libraries, command and manual gave. These files never change.
const release = "testdata/release-1.0.0/"

func released(name string) []string {
	return strings.Split(strings.TrimSpace(readSource(release+name)), "\n")
}

func TestEverySymbolOfTheFirstReleaseIsExported(t *testing.T) {
	for _, name := range []string{"libstackbeat", "libstackbeat-hooks"} {
		symbols := must(must(elf.Open(filepath.Join(buildDir, name+".so.1"))).DynamicSymbols())
		for _, wanted := range released(name + ".exports") {
			if !slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return s.Name == wanted && s.Section != elf.SHN_UNDEF }) {
				t.Errorf("%s lacks %s", name, wanted)
			}
		}
	}
}

// The compiler refuses a second declaration of another type, and an assertion that is false.
func TestTheHeaderAgreesWithTheFirstRelease(t *testing.T) {
	t.Parallel()
	old, dir := readSource(release+"stackbeat.h"), scratch(t)
	source := "#include <stackbeat.h>\n" + strings.Join(regexp.MustCompile(`(?m)^(STACKBEAT_API .*|typedef \w+ \w+;|#define STACKBEAT_NO_LABELS.*)$`).FindAllString(old, -1), "\n")
	for _, constant := range regexp.MustCompile(`(STACKBEAT_\w+) = (\d+)`).FindAllStringSubmatch(old, -1) {
		source += "\n_Static_assert(" + constant[1] + " == " + constant[2] + `, "");`
	}
	if strings.Count(source, "STACKBEAT_API") != 16 || strings.Count(source, "_Static_assert") != 18 {
		t.Fatalf("the header was misread:\n%s", source)
	}
	check(os.WriteFile(dir+"/agrees.c", []byte(source), 0o644))
	shell(t, ".", tool(t, "cc"), "-Werror", "-fsyntax-only", "-I../../include", dir+"/agrees.c")
}

func TestAProgramOfTheFirstReleaseStillWorks(t *testing.T) {
	for name, options := range map[string][]string{
		"shared": {"-L" + buildDir, "-lstackbeat", "-Wl,-rpath," + buildDir},
		"static": {buildDir + "/libstackbeat.a", released("link-options")[0], "-lz", "-lprotobuf-c", "-liberty", "-lm"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			api := scratch(t) + "/api"
			shell(t, ".", slices.Concat([]string{tool(t, "cc"), "-O2", "-D_GNU_SOURCE", "-pthread", "-I" + release, "-o", api, "../hosts/first_release.c", "../hosts/host.c"}, options)...)
			s := program(t, api, "uses_every_call").unprofiled().runQuietly().seesInOwnFile("work")
			allHave(t, s.under("work"), "route", "/cart", "span_id", "0200000000000000")
		})
	}
}

func TestTheSettingsAndFlagsOfTheFirstReleaseRemain(t *testing.T) {
	t.Parallel()
	help := map[string]string{}
	for _, name := range []string{"run", "report", "check"} {
		help[name] = command(t, name, "--help").run().stdout.String()
	}
	for _, line := range released("flags") {
		name, flag, _ := strings.Cut(line, " ")
		if !regexp.MustCompile(`(?m)^  (-\w, )?` + flag + `\b`).MatchString(help[name]) {
			t.Errorf("there is no %s", line)
		}
	}
	everything := host(t, "threads", "one_thread", "1")
	for _, line := range released("settings") {
		flag, fallback, _ := strings.Cut(line, " ")
		row := regexp.MustCompile(`(?m)^  --` + flag + ` .*`).FindString(help["run"])
		if row == "" || (fallback != "" && !strings.HasSuffix(row, "["+fallback+"]")) {
			t.Errorf("--%s is now %q", line, row)
		}
		if flag != "output" {
			everything.with("STACKBEAT_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_")) + "=" + fallback)
		}
	}
	everything.runQuietly() // an unknown variable would get a warning
}

// The host has our threads end and start again, under a filter that kills for any other call.
func TestTheSystemCallsOfTheFirstReleaseAreEnough(t *testing.T) {
	filtered := func(t *testing.T, rows ...string) *process {
		t.Parallel()
		calls := append(callsIn(t, release+"system-calls.md", false, rows...), "exit_group", "unshare", "wait4")
		calls = append(calls, "sysinfo") // listed only for libcurl, but libdw's qsort has always made it
		return host(t, "filtered", append([]string{"whole_process"}, numbersOf(t, calls)...)...).with("HOST_UNSHARES=1").with(frequent...)
	}
	t.Run("writing", func(t *testing.T) {
		filtered(t, "The signal handler", "The handler, for", "The host's", "Starting", "Our threads").survivesItsFilter().seesInOwnFile("work")
	})
	t.Run("forking", func(t *testing.T) {
		filtered(t, "The signal handler", "The handler, for", "The host's", "Starting", "Our threads").
			with("HOST_FORKS="+hostPath("libplugin_a.so"), "STACKBEAT_INTERVAL=1h").survivesItsFilter().seesInOwnFile("plugin_a_work")
	})
	t.Run("pushing", func(t *testing.T) {
		r := newReceiver(t, nil)
		holdsEverySampleOnce(filtered(t, "").with("STACKBEAT_ENDPOINT="+r.URL).survivesItsFilter(), r)
	})
	t.Run("suspending", func(t *testing.T) { filtered(t, "").suspending().survivesItsFilter().seesInOwnFile("work") })
}
