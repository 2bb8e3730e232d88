//go:build cross

package e2e

import (
	"debug/pe"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// Debian's wine command is a script that complains of the missing 32-bit half.
const wineDirectory = "/usr/lib/wine"

// A wine runs the windows-x64 build, and the programs of tests/cross/windows.
type wine struct {
	platform
	build string
}

// startWine starts the server and the services of a Wine of our own. Left to the first program,
// they would keep its output open.
// Debian's Wine has no preloader, and is linked just below the addresses that Windows reserves. The
// kernel may put its heap on those at random, and it could then not start.
func underWine(program ...string) []string {
	return append([]string{"setarch", "--addr-no-randomize", filepath.Join(wineDirectory, "wine64")}, program...)
}

func startWine(t *testing.T) wine {
	env := []string{"WINEPREFIX=" + filepath.Join(crossRoot(), "wine"), "WINEDEBUG=-all,err+virtual",
		"WINEDLLOVERRIDES=mscoree,mshtml,winemenubuilder.exe=", "LC_ALL=C.UTF-8", "HOME=" + crossRoot()}
	run := func(name string, arguments ...string) error {
		cmd := exec.Command(filepath.Join(wineDirectory, name), arguments...)
		cmd.Env = env
		return cmd.Run()
	}
	check(os.MkdirAll(filepath.Join(crossRoot(), "wine"), 0o755))
	run("wineserver", "--kill") // one that an interrupted run has left
	check(run("wineserver", "--persistent"))
	t.Cleanup(func() { run("wineserver", "--kill") })
	booted := make(chan error)
	go func() { booted <- run("wine64", "wineboot", "--init") }()
	w := wine{crossPlatform(t, "windows-x64", underWine()...), filepath.Join(crossRoot(), "windows-x64")}
	w.env = env
	if builds(t) {
		w.buildPrograms(t)
		linkCurl(w.build)
	}
	check(<-booted)
	return w
}

// linkCurl puts conda-forge's libcurl into a directory, with all that it needs and Wine lacks.
func linkCurl(directory string) {
	for _, library := range must(filepath.Glob(filepath.Join(crossRoot(), "windows-curl/Library/bin/*.dll"))) {
		name := filepath.Base(library)
		if name != "ucrtbase.dll" && !strings.HasPrefix(name, "api-ms-") {
			os.Remove(filepath.Join(directory, name))
			check(os.Symlink(library, filepath.Join(directory, name)))
		}
	}
}

func (w wine) path(name string) string { return filepath.Join(w.build, name) }

func (w wine) buildPrograms(t *testing.T) {
	gcc := func(output string, arguments ...string) {
		shell(t, "../cross/windows", append([]string{"x86_64-w64-mingw32-gcc", "-O2", "-Wall", "-Wextra", "-Werror",
			"-D__USE_MINGW_ANSI_STDIO=1", "-I../../../include", "-I../../../src", "-I../../../src/arch/x86_64",
			"-L" + w.path("dependencies/lib"), "-o", w.path(output)}, arguments...)...)
	}
	static := []string{w.path("libstackbeat.a"), "-lz", "-lprotobuf-c", "-liberty", "-lsynchronization"}
	objects := must(filepath.Glob(w.path("tests/portable/CMakeFiles/portable.dir/*.obj")))
	gcc("host.exe", "host.c", "../../portable/system_windows.c")
	gcc("stopper.dll", "-shared", "stopper.c", w.path("libstackbeat.dll.a"))
	gcc("static.exe", slices.Concat([]string{"-ustackbeat_start"}, objects, static)...)
	gcc("single_step.exe", append([]string{"single_step.c", "frames.s"}, static...)...)
	w.buildPlugin(t, "plugin", "-DROUNDS=200000")
	w.buildPlugin(t, "other", "-DROUNDS=100000")
}

// buildPlugin makes NAME/plugin.dll and its PDB. The DLL records only the PDB's name.
func (w wine) buildPlugin(t *testing.T, name, option string) {
	check(os.MkdirAll(w.path(name), 0o755))
	shell(t, w.path(name), "clang", "--target=x86_64-pc-windows-msvc", "-O2", "-g", "-gcodeview", option, "-c",
		must(filepath.Abs("../cross/windows/plugin.c")), "-o", "plugin.obj")
	shell(t, w.path(name), "lld-link", "/dll", "/noentry", "/debug", "/pdbaltpath:plugin.pdb", "plugin.obj")
}

func (w wine) program(t *testing.T, path string, arguments ...string) *process {
	return platform{underWine(path), w.env}.host(t, arguments...)
}

func (w wine) scenario(t *testing.T, arguments ...string) *process {
	return w.program(t, w.path("host.exe"), arguments...)
}

// gather copies files of the build into a new directory.
func (w wine) gather(t *testing.T, names ...string) string {
	directory := scratch(t)
	for _, name := range names {
		copyFile(w.path(name), filepath.Join(directory, filepath.Base(name)))
	}
	return directory
}

func windowsPath(parts ...string) string {
	return "Z:" + strings.ReplaceAll(filepath.Join(parts...), "/", `\`)
}

func TestCrossWindows(t *testing.T) {
	w := startWine(t)
	w.passes(t, wholeStacks, pushOverHTTP, lockRefused)
	t.Run("static", func(t *testing.T) {
		checkWholeStacks(t, platform{command: underWine(w.path("static.exe")), env: w.env})
	})
	for _, one := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"single_step", w.unwindsEveryInstruction}, {"fiber", w.unwindsFibers}, {"free_library", w.survivesFreeLibrary},
		{"exits", w.deliversAtExit}, {"paths", w.writesToAnyPath}, {"two_processes", w.sharesAnOutput},
		{"spool", w.spools}, {"curl_search", w.ignoresStrayCurl}, {"exports", w.namesByExports}, {"pdb", w.namesByPDB},
		{"host_dbghelp", w.leavesDbgHelpToTheHost}, {"mutation", w.survivesDamagedFiles}, {"report", w.reports},
	} {
		t.Run(one.name, one.run)
	}
	t.Run("msvc_dialect", func(t *testing.T) {
		t.Parallel()
		shell(t, ".", "../cross/windows/check-msvc-dialect")
	})
}

func TestCrossWideCygwin(t *testing.T) {
	crossBuild(t, "windows-x64")
	shell(t, ".", "../cross/windows/compile-for-cygwin")
}

func TestCrossAccuracyWindows(t *testing.T) {
	w := startWine(t)
	w.passes(t, accuracyChecks...)
	p := w.scenario(t, "frees_profiler").runQuietly()
	p.chargesOwnFile("work")
	if loading := time.Duration(p.fact("loading")); loading >= time.Second {
		t.Errorf("loading took %v, as if it had waited for a thread that could not begin", loading)
	}
}

func TestCrossWideWindowsOtherCPUs(t *testing.T) {
	for target, machine := range map[string]uint16{"windows-x86": pe.IMAGE_FILE_MACHINE_I386, "windows-arm64": pe.IMAGE_FILE_MACHINE_ARM64} {
		t.Run(target, func(t *testing.T) {
			t.Parallel()
			built := must(pe.Open(filepath.Join(crossBuild(t, target), "stackbeat.dll")))
			defer built.Close()
			if built.Machine != machine {
				t.Errorf("built for the machine %#x", built.Machine)
			}
			if machine == pe.IMAGE_FILE_MACHINE_ARM64 {
				checkArm64Tables(t, filepath.Join(crossRoot(), target))
			}
		})
	}
}

func (w wine) unwindsEveryInstruction(t *testing.T) {
	p := w.program(t, w.path("single_step.exe")).unprofiled().runQuietly()
	if t.Logf("%d instructions", p.fact("steps")); p.fact("steps") < 5000 || p.fact("wrong") != 0 || p.fact("stores_registers") != 1 {
		t.Error(p.stdout.String())
	}
}

func (w wine) unwindsFibers(t *testing.T) {
	p := w.scenario(t, "uses_fiber").runQuietly()
	p.sees(p.samples().under("run_fiber"), "work")
}

func (w wine) survivesFreeLibrary(t *testing.T) {
	p := w.scenario(t, "frees_profiler").runQuietly()
	p.sees(p.samples().labelled("a", "b"), "work")
	if w.scenario(t, "frees_profiler").unprofiled().runQuietly().fact("is_loaded") != 0 {
		t.Error("a profiler that never started cannot be unloaded")
	}
}

func (w wine) deliversAtExit(t *testing.T) {
	const status = 7
	p := w.scenario(t, "exits_from_thread").start()
	if got := p.end().ExitStatus(); got != status || p.stderr.String() != "" {
		t.Errorf("exit status %d: %s", got, p.stderr.String())
	}
	p.sees(p.samples(), "work")

	p = w.scenario(t, "exits_without_notice").start()
	if got := p.end().ExitStatus(); got != status {
		t.Errorf("exit status %d", got)
	}
	p.logsOnce("the last interval is lost")

	p = w.scenario(t, "stops_under_loader_lock", "stopper.dll").runQuietly()
	if p.sees(p.samples(), "work"); p.fact("status") != 0 {
		t.Errorf("stackbeat_stop returned %d", p.fact("status"))
	}
}

func (w wine) writesToAnyPath(t *testing.T) {
	file := filepath.Join(scratch(t), "прöfile 日本", strings.Repeat("long/", 60), "😀.pb.gz")
	p := w.scenario(t, "waits_for_input").with("STACKBEAT_OUTPUT=", "STACKBEAT_SIGNAL=SIGUSR1")
	p.env = slices.DeleteFunc(p.env, func(setting string) bool { return strings.HasPrefix(setting, "STACKBEAT_OUTPUT=") })
	p.with("Stackbeat_Output=" + windowsPath(file)).runQuietly()
	p.sees(readSamples(t, file), "work")
	if top := shell(t, ".", "go", "tool", "pprof", "-top", file); !regexp.MustCompile(`(?m)% +work$`).MatchString(top) {
		t.Error(top)
	}
	w.scenario(t, "frees_profiler").with("STACKBEAT_OUTPUT=NUL").run().logsOnce("STACKBEAT_OUTPUT", "is not valid")
}

// The command must say what it says on Linux, whatever the file is called and however it arrives.
func (w wine) reports(t *testing.T) {
	dir := filepath.Join(scratch(t), "прöfiles 日本")
	check(os.Mkdir(dir, 0o755))
	file := copyFile(w.scenario(t, "waits_for_input").runQuietly().path("cpu.pb.gz"), dir+"/a.pb.gz")
	want := command(t, "report", "--folded", file).runQuietly().stdout.String()
	report := func(arguments ...string) *process {
		return w.program(t, w.path("stackbeat.exe"), append([]string{"report", "--folded"}, arguments...)...)
	}
	piped := report().start()
	must(piped.stdin.Write(must(os.ReadFile(file))))
	for _, p := range []*process{piped.wait(), report(windowsPath(file)).runQuietly(), report(windowsPath(dir)).runQuietly(), report(windowsPath(dir, "*.pb.gz")).runQuietly()} {
		if got := strings.ReplaceAll(p.stdout.String(), "\r\n", "\n"); got != want || !strings.Contains(got, "work") || len(p.glob("*")) > 0 {
			t.Errorf("%v left %v, and printed:\n%s", p.cmd.Args, p.glob("*"), got)
		}
	}
	report("--html", "-o", windowsPath(dir, "né.html"), windowsPath(file)).runQuietly()
	if page := readSource(dir + "/né.html"); !strings.Contains(page, "work") || !strings.Contains(page, "</html>") {
		t.Errorf("the page is:\n%.500s", page)
	}
	report("--focus", "absent|^work$", windowsPath(file)).runQuietly().prints("work")
	report("--focus", "w.*k", windowsPath(file)).exits(1).logsOnce("plain text")
	report("--debug-dirs", ".", windowsPath(file)).exits(2).logsOnce("only the command on Linux")
	w.program(t, w.path("stackbeat.exe"), "run", "host.exe").exits(1).logsOnce("no \"stackbeat run\" on Windows")
}

func (w wine) sharesAnOutput(t *testing.T) {
	first := w.scenario(t, "waits_for_input").start().awaitFact("work")
	second := w.scenario(t, "waits_for_input").with("STACKBEAT_OUTPUT=" + windowsPath(first.path("cpu.pb.gz"))).runQuietly()
	second.sees(readSamples(t, first.glob("cpu.pb.gz.*")...), "work")
	first.sees(first.wait().samples(), "work")
}

func (w wine) spools(t *testing.T) {
	var isUp atomic.Bool
	r := newReceiver(t, func(_ int, reply http.ResponseWriter, _ *http.Request) bool {
		if !isUp.Load() {
			reply.Header().Set("Retry-After", "600")
			reply.WriteHeader(http.StatusServiceUnavailable)
		}
		return !isUp.Load()
	})
	spool := scratch(t)
	settings := []string{"STACKBEAT_SPOOL=" + windowsPath(spool, "spool"), "STACKBEAT_EXIT_TIMEOUT=5m"} // less than the Retry-After
	first := w.scenario(t, "waits_for_input").pushingTo(r.URL, settings...).run().logsOnce("will retry")
	isUp.Store(true)
	w.scenario(t, "uses_fiber").pushingTo(r.URL, settings...).runQuietly()
	first.sees(r.samples().where(func(one sample) bool { return !slices.Contains(one.stack, "run_fiber") }).labelled("service_name", "host"), "work")
	if left := must(os.ReadDir(filepath.Join(spool, "spool"))); len(left) > 0 {
		t.Errorf("the spool still has %v", left)
	}
}

func (w wine) ignoresStrayCurl(t *testing.T) {
	r := newReceiver(t, nil)
	p := w.program(t, filepath.Join(w.gather(t, "host.exe", "stackbeat.dll"), "host.exe"), "waits_for_input").pushingTo(r.URL)
	linkCurl(p.dir)
	if p.with("WINEPATH="+windowsPath(p.dir)).run().logsOnce("cannot use libcurl", "beside stackbeat"); len(r.seen()) > 0 {
		t.Error("libcurl came from the working directory or the PATH")
	}
}

// pluginStacks requires the plug-in's work to have these frames, leaf first, and whole stacks.
func pluginStacks(p *process, pattern string) {
	p.t.Helper()
	s := p.samples()
	wanted := regexp.MustCompile("^" + pattern + " plugin_run calls_plugin ")
	right := s.where(func(one sample) bool { return wanted.MatchString(strings.Join(one.stack, " ")) })
	p.sees(s, "calls_plugin")
	allWhole(p.t, s.under("plugin_run"))
	// A rare sample falls between the calls.
	if right.total() < s.under("plugin_run").total()*4/5 || p.fact("is_loaded") != 0 {
		p.t.Errorf("the plug-in is wrongly named or still loaded:%v", s)
	}
}

const (
	byExports = `plugin.dll\+0x\w+ app::Job::run plugin.dll\+0x\w+`
	byPDB     = `(inlined )?hidden_leaf method hidden_caller`
)

func (w wine) namesByExports(t *testing.T) {
	// The PDB of another build must not be believed.
	plugin := windowsPath(w.gather(t, "plugin/plugin.dll", "other/plugin.pdb"), "plugin.dll")
	pluginStacks(w.scenario(t, "calls_plugin", plugin).runQuietly(), byExports)
}

func (w wine) namesByPDB(t *testing.T) {
	summary := shell(t, w.build, "llvm-pdbutil", "dump", "-summary", "plugin/plugin.pdb")
	guid := strings.ReplaceAll(regexp.MustCompile(`GUID: \{(.*)\}`).FindStringSubmatch(summary)[1], "-", "")
	store := scratch(t)
	check(os.MkdirAll(filepath.Join(store, "plugin.pdb", guid+"1"), 0o755))
	copyFile(w.path("plugin/plugin.pdb"), filepath.Join(store, "plugin.pdb", guid+"1", "plugin.pdb"))
	p := w.scenario(t, "calls_plugin", windowsPath(w.gather(t, "plugin/plugin.dll"), "plugin.dll"))
	pluginStacks(p.with(`STACKBEAT_DEBUG_DIRS=C:\none;`+windowsPath(store)).runQuietly(), byPDB)

	var found []string
	for _, location := range readPprof(t, p.path("cpu.pb.gz")).Location {
		for _, line := range location.Line {
			if location.Mapping == nil {
				continue
			}
			found = append(found, fmt.Sprintf("%s %s:%d %s", line.Function.Name, filepath.Base(line.Function.Filename), line.Line, location.Mapping.BuildID))
		}
	}
	source := strings.Split(string(must(os.ReadFile("../cross/windows/plugin.c"))), "\n")
	for function, mark := range map[string]string{"hidden_caller": "call of method", "hidden_leaf": "call of inlined", "inlined": "hot"} {
		line := 1 + slices.IndexFunc(source, func(text string) bool { return strings.Contains(text, "/* "+mark+" */") })
		if want := fmt.Sprintf("%s plugin.c:%d %s00000001", function, line, strings.ToLower(guid)); !slices.Contains(found, want) {
			t.Errorf("no %q among %q", want, found)
		}
	}
}

func (w wine) leavesDbgHelpToTheHost(t *testing.T) {
	p := w.scenario(t, "uses_dbghelp", windowsPath(w.path("plugin/plugin.dll"))).run().logsOnce("the program uses DbgHelp")
	pluginStacks(p, byExports)

	directory := w.gather(t, "host.exe", "stackbeat.dll", "plugin/plugin.dll", "plugin/plugin.pdb")
	// Without its mark, Wine takes the copy for an ordinary DLL.
	system := string(must(os.ReadFile(filepath.Join(crossRoot(), "wine/drive_c/windows/system32/dbghelp.dll"))))
	check(os.WriteFile(filepath.Join(directory, "stackbeat-dbghelp.dll"), []byte(strings.Replace(system, "Wine builtin DLL", "An ordinary DLL ", 1)), 0o755))
	private := w.program(t, filepath.Join(directory, "host.exe"), "uses_dbghelp", "plugin.dll").runQuietly()
	if pluginStacks(private, byPDB); p.fact("keeps_options") != 1 || private.fact("keeps_options") != 1 {
		t.Error("the host's DbgHelp options were changed")
	}
}

func (w wine) survivesDamagedFiles(t *testing.T) {
	t.Parallel()
	reader := buildPEReader(t, "x86_64")
	survivesDamage(t, reader, w.path("plugin/plugin.dll"), w.path("stopper.dll"), w.path("single_step.exe"))
	for _, name := range []string{"ucrtbase.dll", "msvcp140.dll"} {
		x64Model.agreesWithTables(t, reader, filepath.Join(crossRoot(), "windows-curl", name))
	}
}

// The readers have nothing of Windows in them, so they run natively, under sanitizers.
func buildPEReader(t *testing.T, cpu string) string {
	reader := filepath.Join(scratch(t), "mutate")
	shell(t, "../../src", "cc", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-I.", "-I../include", "-Iarch/"+cpu,
		"-o", reader, "../tests/cross/windows/mutate.c", "object/pe/pe_file.c", "symbol/pe/pe_symbols.c", "symbol/msvc_names.c",
		"object/pe/function_table.c", "object/pe/"+cpu+".c", "profile/profile.c", "profile/kind.c", "base/intern.c", "base/buffer.c", "base/text.c",
		"base/alloc.c", "base/sort.c", "os/absent/limits.c", "os/posix/pages.c")
	return reader
}

func survivesDamage(t *testing.T, reader string, files ...string) {
	p := program(t, append([]string{reader, strconv.Itoa(6000 / len(files))}, files...)...).unprofiled().runQuietly()
	if t.Log(p.stdout.String()); p.fact("opened") < 3000 || p.fact("named") < 10000 || p.fact("described") < 10000 {
		t.Error("too little of the readers was reached")
	}
}

func checkArm64Tables(t *testing.T, directory string) {
	reader, microsofts := buildPEReader(t, "arm64"), directory+"/wheel/PIL/_%s.cp312-win_arm64.pyd"
	survivesDamage(t, reader, fmt.Sprintf(microsofts, "imagingmath"), directory+"/optimised.dll")
	// By Microsoft's compiler, and by Clang with and without optimisation.
	for _, path := range []string{fmt.Sprintf(microsofts, "webp"), fmt.Sprintf(microsofts, "imagingcms"), directory + "/stackbeat.dll", directory + "/optimised.dll"} {
		arm64Model.agreesWithTables(t, reader, path)
	}
}
