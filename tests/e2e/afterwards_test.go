//go:build linux

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// stripped builds names.cc as production has it, and keeps the original in a directory of its own.
func stripped(t *testing.T, flags ...string) (binary, unstripped string) {
	binary = buildNames(t, "gcc", flags...)
	unstripped = copyFile(binary, filepath.Join(scratch(t), "with-symbols"))
	shell(t, ".", tool(t, "strip"), binary)
	return binary, unstripped
}

func reportOf(t *testing.T, arguments ...string) *process {
	return command(t, append([]string{"report", "--folded"}, arguments...)...)
}

func TestRealStrippedProgramIsNamedAfterwards(t *testing.T) {
	for _, flags := range [][]string{{"-pie"}, {"-no-pie"}, {"-fuse-ld=lld"}} {
		t.Run(flags[0], func(t *testing.T) {
			t.Parallel()
			binary, unstripped := stripped(t, flags...)
			debugDirectory := scratch(t)
			shell(t, ".", "objcopy", "--only-keep-debug", unstripped, debugDirectory+"/anything")
			for _, setting := range []string{"STACKBEAT_SYMBOLS=full", "STACKBEAT_SYMBOLS=none", "STACKBEAT_OUTPUT_FORMAT=otlp"} {
				file := program(t, binary, "scopes").with(setting).runQuietly().path("cpu.pb.gz")
				hasScopes(t, parseFolded(reportOf(t, "--debug-dirs", debugDirectory, file).run().stdout.String()))
				lines := reportOf(t, "--debug-dirs", unstripped, "--lines", file).run().stdout.String()
				if !strings.Contains(lines, fmt.Sprintf(";shop::run names.cc:%d ", lineOfRun())) {
					t.Errorf("with %s, want lines:\n%s", setting, lines)
				}
			}
		})
	}
}

func TestAMappingClaimsOnlyWhatItHas(t *testing.T) {
	t.Parallel()
	binary, unstripped := stripped(t)
	p := program(t, binary, "scopes").runQuietly()
	if mapping := readPprof(t, p.path("cpu.pb.gz")).Mapping[0]; mapping.HasFunctions || mapping.HasLineNumbers || mapping.HasFilenames {
		t.Errorf("stripped: %+v", mapping)
	}
	if top := shell(t, p.dir, "go", "tool", "pprof", "-top", unstripped, "cpu.pb.gz"); !strings.Contains(top, "scopes") {
		t.Errorf("pprof could not name it:\n%s", top)
	}
	if top := shell(t, p.dir, "go", "tool", "pprof", "-top", "cpu.pb.gz"); !strings.Contains(top, "names+0x") {
		t.Errorf("left alone, it should read as before:\n%s", top)
	}
	reportOf(t, "--debug-dirs", scratch(t), p.path("cpu.pb.gz")).run().logsOnce("no debug file for "+binary, idOf(binary))
	for setting, hasLines := range map[string]bool{"STACKBEAT_SYMBOLS=full": true, "STACKBEAT_SYMBOLS=names": false} {
		mapping := readPprof(t, program(t, unstripped, "deep").with(setting).runQuietly().path("cpu.pb.gz")).Mapping[0]
		if !mapping.HasFunctions || mapping.HasLineNumbers != hasLines {
			t.Errorf("%s: %+v", setting, mapping)
		}
	}
}

// The first release claimed names for every mapping, and gave each stand-in a system name.
func TestAFileOfTheFirstReleaseIsNamedAfterwards(t *testing.T) {
	t.Parallel()
	binary, unstripped := stripped(t)
	p := program(t, binary, "scopes").runQuietly()
	parsed := readPprof(t, p.path("cpu.pb.gz"))
	for _, mapping := range parsed.Mapping {
		mapping.HasFunctions, mapping.HasFilenames, mapping.HasLineNumbers, mapping.HasInlineFrames = true, true, true, true
	}
	for _, function := range parsed.Function {
		function.SystemName = function.Name
	}
	file := must(os.Create(p.path("old.pb.gz")))
	check(parsed.Write(file))
	check(file.Close())
	hasScopes(t, parseFolded(reportOf(t, "--debug-dirs", filepath.Dir(unstripped), file.Name()).run().stdout.String()))
}

func TestRealDebuginfodIsAskedOnlyWhenTold(t *testing.T) {
	t.Parallel()
	binary, unstripped := stripped(t)
	id, asked := idOf(binary), make(chan string, 100)
	server := newReceiver(t, func(_ int, w http.ResponseWriter, r *http.Request) bool {
		asked <- r.URL.Path
		if r.URL.Path == "/buildid/"+id+"/debuginfo" {
			http.ServeFile(w, r, unstripped)
		} else {
			http.NotFound(w, r)
		}
		return true
	})
	settings := []string{"DEBUGINFOD_URLS=" + server.URL, "DEBUGINFOD_CACHE_PATH=" + scratch(t)}
	file := program(t, binary, "scopes").with(settings...).runQuietly().path("cpu.pb.gz")
	reportOf(t, "--debug-dirs", scratch(t), file).with(settings...).run()
	if len(asked) > 0 {
		t.Errorf("it was asked for %s", <-asked)
	}
	p := reportOf(t, "--debuginfod", file).with(settings...).run().logsOnce("asking debuginfod for names")
	hasScopes(t, parseFolded(p.stdout.String()))
	p = reportOf(t, "--debuginfod", file).with("DEBUGINFOD_URLS=")
	if p.start().end() == 0 {
		t.Error("it has no server, and did not fail")
	}
	p.logsOnce("DEBUGINFOD_URLS")
}

func TestPushesHaveBareAddressesOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	binary, unstripped := stripped(t)
	for _, setting := range []string{"offset", "address"} {
		bodies := make(chan []byte, 100)
		r := newReceiver(t, func(_ int, _ http.ResponseWriter, request *http.Request) bool {
			bodies <- must(io.ReadAll(request.Body))
			return true
		})
		program(t, binary, "deep").pushingTo(r.URL, "STACKBEAT_UNNAMED_CODE="+setting, "STACKBEAT_INTERVAL=1h").runQuietly()
		pushed := must(parsePprof(fields(fields(fields(<-bodies, 1)[0], 2)[0], 1)[0]))
		var bare []string
		for _, location := range pushed.Location {
			if len(location.Line) == 0 && location.Mapping.File == binary && !location.Mapping.HasFunctions {
				bare = append(bare, fmt.Sprintf("%#x", location.Address))
			}
		}
		if setting == "offset" && len(bare) > 0 {
			t.Errorf("%v have no names", bare)
		}
		if setting == "address" && !strings.Contains(shell(t, ".", append([]string{"addr2line", "-Cfie", unstripped, "0"}, bare...)...), "deep") {
			t.Errorf("%v are not the file's own addresses", bare)
		}
	}
}
