//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

func commandPath() string { return filepath.Join(buildDir, "stackbeat") }

// command runs stackbeat, with a temporary directory that must be empty again afterwards.
func command(t *testing.T, arguments ...string) *process {
	temporary := scratch(t)
	t.Cleanup(func() {
		if left := must(os.ReadDir(temporary)); len(left) > 0 {
			t.Errorf("%v left %v behind", arguments, left)
		}
	})
	return program(t, append([]string{commandPath()}, arguments...)...).unprofiled().with("TMPDIR=" + temporary)
}

func (p *process) exits(status int) *process {
	p.t.Helper()
	if got := p.start().end(); !got.Exited() || got.ExitStatus() != status {
		p.t.Errorf("%v: %v, want status %d\n%s%s", p.cmd.Args, p.cmd.ProcessState, status, p.stdout.String(), p.stderr.String())
	}
	return p
}

func (p *process) diesOf(signal syscall.Signal) *process {
	p.t.Helper()
	if got := p.end(); got.Signal() != signal {
		p.t.Errorf("%v: %v, want %v\n%s", p.cmd.Args, p.cmd.ProcessState, signal, p.stderr.String())
	}
	return p
}

func (p *process) prints(fragments ...string) *process {
	p.t.Helper()
	for _, fragment := range fragments {
		if !strings.Contains(strings.Join(strings.Fields(p.stdout.String()), " "), fragment) {
			p.t.Errorf("%v does not print %q:\n%s", p.cmd.Args, fragment, p.stdout.String())
		}
	}
	return p
}

func TestRunWritesAndSummarises(t *testing.T) {
	t.Parallel()
	p := command(t, "run", "-o", "cpu.pb.gz", "--labels", "a=1", "--labels=b=#2", "--", hostPath("threads"), "one_thread")
	check(os.WriteFile(p.path("cpu.pb.gz.123"), []byte("from an earlier run"), 0o644))
	s := p.run().logsOnce("wrote", p.path("cpu.pb.gz")).logsOnce("%", " spin").seesInOwnFile("work")
	if len(s.labelled("a", "1").labelled("b", "#2")) != len(s) {
		t.Errorf("the flags did not arrive:%v", s)
	}
}

func TestRunChoosesTheHooksAndADirectory(t *testing.T) {
	t.Parallel()
	p := command(t, "run", "-o", "out/", "--profiles", "cpu,heap", "sh", "-c",
		"cd /; exec "+buildDir+"/examples/word_service 2").run()
	// The shell has files too, if it was sampled before its exec.
	p.logsOnce("wrote", ".word_service.", ".heap.pb.gz")
	allWhole(t, readSamples(t, p.glob("out/*.cpu.pb.gz")...).under("sign_reply"))
	if len(column(t, p.glob("out/*.word_service.*.heap.pb.gz")[0], "alloc_space").under("handle_request")) == 0 {
		t.Error("the heap profile is empty")
	}
}

func TestRunMergesChildrenIntoOneView(t *testing.T) {
	t.Parallel()
	script := hostPath("threads") + " one_thread; cd /; " + hostPath("process") + " helper; true"
	p := command(t, "run", "-q", "-o", "all.folded", "sh", "-c", script).runQuietly()
	p.sees(parseFolded(readSource(p.path("all.folded"))), "work", "child_work")
	if p = command(t, "run", "true").run().logsOnce("wrote stackbeat.html"); len(p.glob("*")) != 1 {
		t.Errorf("files: %v", p.glob("*"))
	}
}

func TestRunPushes(t *testing.T) {
	t.Parallel()
	r := newReceiver(t, nil)
	p := command(t, "run", "--endpoint", strings.Replace(r.URL, "//", "//me:hunter2@", 1), "--service", "shop",
		hostPath("threads"), "one_thread").run().logsOnce("backend", r.URL).logsOnce("%", " spin")
	p.sees(r.samples().labelled("service_name", "shop"), "work")
	if len(p.glob("*")) > 0 || strings.Contains(p.stderr.String(), "hunter2") {
		t.Errorf("files %v after:\n%s", p.glob("*"), p.stderr.String())
	}
}

func TestRunPassesStreamsAndStatus(t *testing.T) {
	t.Parallel()
	p := command(t, "run", "-q", "sh", "-c", `cat; printf '[%s]' "$@"; echo oops >&2; exit 42`, "sh", "-o", "", "a b").start()
	fmt.Fprint(p.stdin, "input")
	if status := p.end(); status.ExitStatus() != 42 || p.stdout.String() != "input[-o][][a b]" || p.stderr.String() != "oops\n" {
		t.Errorf("%v, %q, %q", p.cmd.ProcessState, p.stdout.String(), p.stderr.String())
	}
	command(t, "run", "./missing").exits(127).logsOnce("cannot run ./missing", "No such file")
	command(t, "run", "/etc/passwd").exits(126).logsOnce("cannot run", "Permission denied")
	command(t, "run", "sh", "-c", "ulimit -c 0; kill -SEGV $$").start().diesOf(syscall.SIGSEGV).logsOnce("Segmentation fault")
}

func TestRunFlushesOnSignals(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		for name, sign := range map[string]int{"alone": 1, "group": -1} {
			t.Run(fmt.Sprint(signal, " ", name), func(t *testing.T) {
				t.Parallel()
				// Whatever started the tests may ignore these.
				p := command(t, "run", "-o", "cpu.pb.gz", "env", "--default-signal", hostPath("signals"), "waits_to_be_killed").start().awaitFact("work")
				check(syscall.Kill(sign*p.cmd.Process.Pid, signal))
				p.diesOf(signal).logsOnce("%", " spin").seesInOwnFile("work")
			})
		}
	}
}

func TestRunPassesSignalsThatTheProgramHandles(t *testing.T) {
	t.Parallel()
	p := command(t, "run", "-q", hostPath("signals"), "counts_signals").start().awaitFact("ready")
	check(p.cmd.Process.Signal(syscall.SIGINT))
	p.awaitFact("signals")
	check(p.cmd.Process.Signal(syscall.SIGUSR2))
	if p.wait().fact("signals") != 1 {
		t.Error(p.stdout.String())
	}
}

// A terminal signals the program itself, so a second copy from us would be a second Ctrl-C.
func TestCtrlCOnATerminalArrivesOnce(t *testing.T) {
	t.Parallel()
	p := program(t, tool(t, "script"), "-qec", "exec "+commandPath()+" run -q "+hostPath("signals")+" counts_signals", "/dev/null")
	p.unprofiled().start().awaitFact("ready")
	for presses := 1; presses <= 10; presses++ {
		fmt.Fprint(p.stdin, "\x03")
		eventually(t, "the handler", func() bool { return strings.Count(p.stdout.String(), "fact signals") >= presses })
	}
	// By way of stackbeat, so that it comes after any copy.
	check(syscall.Kill(int(p.fact("ready")), syscall.SIGUSR2))
	p.awaitFact("total")
	if p.wait().fact("total") != 10 {
		t.Error(p.stdout.String())
	}
}

func TestRunStopsAndGoesOnWithTheProgram(t *testing.T) {
	t.Parallel()
	p := command(t, "run", "-q", "env", "--default-signal", "sh", "-c", "kill -TSTP $$; echo resumed").start()
	eventually(t, "stackbeat to stop", func() bool {
		return strings.Contains(readSource(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid)), "T (stopped)")
	})
	check(p.cmd.Process.Signal(syscall.SIGCONT))
	p.wait().prints("resumed")
}

func TestRunInADirectoryWithAPercentSign(t *testing.T) {
	t.Parallel()
	for _, output := range []string{"cpu.pb.gz", "cpu.%p.pb.gz", "new/flame.html"} {
		p := command(t, "run", "-o", output, "true")
		p.dir = p.path("50%profit")
		check(os.Mkdir(p.dir, 0o755))
		p.run().logsOnce("wrote " + p.dir)
		if len(p.glob(strings.Replace(output, "%p", "[0-9]*", 1))) != 1 || len(p.glob("../*")) != 1 {
			t.Errorf("%s gives %v", output, p.glob("../*/*"))
		}
	}
}

func TestKillingRunKillsTheProgram(t *testing.T) {
	t.Parallel()
	temporary := scratch(t) // where the journal stays
	p := command(t, "run", "-o", "cpu.pb.gz", hostPath("signals"), "waits_to_be_killed").with("TMPDIR=" + temporary).start().awaitFact("work")
	journals := filepath.Dir(must(filepath.Glob(temporary + "/*/*.journal"))[0])
	eventually(t, "a sample", func() bool { return len(reported(t, journals, "cpu").under("work")) > 0 })
	check(p.cmd.Process.Kill())
	p.diesOf(syscall.SIGKILL) // This waits for all that hold the output.
	if len(p.glob("*")) > 0 {
		t.Errorf("it lived to write %v", p.glob("*"))
	}
}

func TestRunNamesWhatCannotBePreloaded(t *testing.T) {
	t.Parallel()
	dir := scratch(t)
	check(os.WriteFile(dir+"/seven.c", []byte("int main(void) { return 7; }"), 0o644))
	shell(t, dir, "cc", "-static", "-o", "static", "seven.c")
	shell(t, dir, "sh", "-c", `printf '#!%s/static\n' "$PWD" >script; chmod +x script`)
	command(t, "run", dir+"/static").exits(7).logsOnce("statically linked", "cannot be preloaded")
	command(t, "run", "script").with("PATH=" + dir).exits(7).logsOnce("statically linked")

	// Its loader is missing, but the reason is given first.
	shell(t, dir, "cc", "-Wl,--dynamic-linker=/nonexistent/ld-musl-x86_64.so.1", "-o", "foreign", "seven.c")
	command(t, "run", dir+"/foreign").exits(127).logsOnce("another C library")
	shell(t, dir, "cc", "-fsanitize=address", "-o", "sanitized", "seven.c")
	program(t, "setarch", "-R", commandPath(), "run", dir+"/sanitized").unprofiled().exits(7).logsOnce("wrote")
	program(t, "setarch", "-R", commandPath(), "run", "--profiles", "cpu,heap,lock", dir+"/sanitized").unprofiled().exits(7).logsOnce("wrote")

	needRoot(t)
	shell(t, dir, "sh", "-c", "cc -o privileged seven.c && chown 65534 privileged && chmod u+s privileged")
	command(t, "run", dir+"/privileged").exits(7).logsOnce("is setuid", "cannot be preloaded")
}

func TestRunRefusesBeforeItRuns(t *testing.T) {
	t.Parallel()
	for _, one := range []struct {
		arguments string
		status    int
		message   string
	}{
		{"--hz fast", 2, `--hz="fast" is not valid: expected a whole number`},
		{"--endpont x", 2, "did you mean --endpoint?"},
		{"--auth-token=a\x01b", 2, `--auth-token="(hidden)"`},
		{"-qo x.html", 2, "nothing may be attached to -q"},
		{"-o --hz 5", 2, "-o needs a value"},
		{"-o /etc/passwd/x.html", 1, "cannot write /etc/passwd/x.html"},
	} {
		p := command(t, strings.Fields("run "+one.arguments+" touch ran")...).exits(one.status).logsOnce(one.message)
		if len(p.glob("*")) > 0 {
			t.Errorf("%s: it ran", one.arguments)
		}
	}
	command(t, "run").exits(2).logsOnce("no program")
	command(t, "frobnicate").exits(2).logsOnce("not a command")
	program(t, copyFile(commandPath(), scratch(t)+"/stackbeat"), "run", "true").unprofiled().exits(1).logsOnce("libstackbeat.so.1 is in neither")
}

func TestEveryDocumentedVariableHasAFlag(t *testing.T) {
	t.Parallel()
	p := command(t, "run", "--help").runQuietly().prints("Examples: stackbeat run")
	rows := regexp.MustCompile("(?m)^\\| `STACKBEAT_(\\w+)` ").FindAllStringSubmatch(readSource("../../docs/configuration.md"), -1)
	for _, row := range rows {
		p.prints(" --" + strings.ToLower(strings.ReplaceAll(row[1], "_", "-")) + " ")
	}
	if flags := strings.Count(p.stdout.String(), "\n  --"); flags != len(rows) || flags == 0 {
		t.Errorf("%d flags for %d variables", flags, len(rows))
	}
}
