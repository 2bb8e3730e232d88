//go:build linux

package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

func TestRecordWritesEveryOutput(t *testing.T) {
	t.Parallel()
	s := startServiceWithHooks(t).does("busy", "nap", "keep 2")
	record := func(target string, flags ...string) *process {
		return command(t, append([]string{"record", target, "--duration", "500ms"}, flags...)...).run()
	}
	if p := record(s.pid()).logsOnce("wrote stackbeat.html").logsOnce("%", "keep_busy"); !strings.Contains(readSource(p.path("stackbeat.html")), "keep_busy") {
		t.Error("the page lacks the function")
	}
	p := record("http://"+s.address+"/debug/pprof/", "--profiles", "wall", "-o", "slow.folded", "-q")
	if p.sees(parseFolded(readSource(p.path("slow.folded"))), "nap", "keep_busy"); p.stderr.String() != "" {
		t.Error(p.stderr.String())
	}
	p = record(s.address, "--profiles", "cpu,heap", "-o", "a.pb.gz").writes(2)
	p.sees(readSamples(t, p.path("a.pb.gz")), "keep_busy")
	if held := column(t, p.path("a.pb.gz.heap"), "inuse_space").under("keep"); held.total() != 2<<20 {
		t.Errorf("held:%v", held)
	}
	p.sees(reported(t, record(s.pid(), "-o", "out/").path("out"), "cpu"), "keep_busy")
}

func TestRecordKeepsWhatThereIsAtAnEarlyEnd(t *testing.T) {
	for name, end := range map[string]func(service, *process){
		"Ctrl-C": func(_ service, p *process) { check(p.cmd.Process.Signal(syscall.SIGINT)) },
		"exit":   func(s service, _ *process) { s.wait() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startService(t)
			p := command(t, "record", s.pid(), "--duration", "1h", "-o", "a.folded").start()
			s.awaitStatus("profiling", "cpu")
			end(s.does("work 200"), p)
			p.wait().sees(parseFolded(readSource(p.path("a.folded"))), "work")
		})
	}
}

func TestAskingSaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	s, deaf, bare := startService(t), startService(t, "STACKBEAT_LISTEN=", "STACKBEAT_OUTPUT=cpu.pb.gz"), startService(t, "LD_PRELOAD=")
	for _, name := range []string{"record", "top", "status"} {
		command(t, name, bare.pid()).exits(1).logsOnce("is not listening", "STACKBEAT_LISTEN=local", "LD_PRELOAD")
		command(t, name, deaf.pid()).exits(1).logsOnce("profiled, but not listening", "STACKBEAT_LISTEN=local")
		command(t, name, "99999999").exits(1).logsOnce("there is no process")
		command(t, name, "nginx").exits(1).logsOnce("neither a process id nor an address")
		command(t, name, reserveAddress(t)).exits(1).logsOnce("nothing listens there")
	}
	command(t, "record", s.pid(), "--duration", "1h", "--profiles", "cpu,heap").exits(1).logsOnce("heap", "STACKBEAT_PROFILES")
	command(t, "record", s.pid(), "--duration", "2h").exits(2).logsOnce("--duration", "10ms to 1h")
	command(t, "record", s.pid(), "--duration", "1h", "-o", "a.svg").exits(1).logsOnce("draws no pictures")
	command(t, "record").exits(2).logsOnce("no process was named")
}

func TestStatusListsAndShows(t *testing.T) {
	t.Parallel()
	s := startService(t, "STACKBEAT_LISTEN=local", "STACKBEAT_OUTPUT=cpu.pb.gz", "STACKBEAT_HZ=49", "STACKBEAT_SIGNAL=RTMIN+2", "STACKBEAT_INTERVAL=soon").does("worker", "child_work 100")
	if list := command(t, "status").runQuietly().stdout.String(); !regexp.MustCompile(`(?m)^ *` + s.pid() + `  .*asked obeys$`).MatchString(list) {
		t.Error(list)
	}
	status := command(t, "status", s.pid()).runQuietly().stdout.String()
	for _, row := range []string{`engine +CPU timers`, `rate +49 Hz`, `cost +\d+\.\d+ s`, `queue +0 pushes`, `last error +STACKBEAT_INTERVAL`, `STACKBEAT_SIGNAL +SIGRTMIN\+2`} {
		if !regexp.MustCompile(row).MatchString(status) {
			t.Errorf("no %q in:\n%s", row, status)
		}
	}
	eventually(t, "an answer for the worker", func() bool {
		p := command(t, "status", fmt.Sprint(s.fact("worker")))
		return p.start().end() == 0 && strings.Contains(p.stderr.String(), "is a child of "+s.pid())
	})
}

func TestTheCommandAsksIntoAContainer(t *testing.T) {
	needRoot(t)
	for name, flags := range map[string][]string{"of root": nil, "of a user": {"--user", "--map-root-user"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := program(t, tool(t, "unshare"))
			p.cmd.Args = append(append(p.cmd.Args, flags...), "--net", "--pid", "--mount-proc", "--fork", copyFile(hostPath("asked"), p.path("asked")), "obeys")
			if flags != nil {
				p.unprivileged()
			}
			s := service{process: p.with("STACKBEAT_OUTPUT=", "STACKBEAT_LISTEN=local", "STACKBEAT_PROGRAMS=asked")}.begin().does("busy")
			inside := strings.TrimSpace(readSource("/proc/" + s.pid() + "/task/" + s.pid() + "/children"))
			askers := []*process{command(t, "top", inside)}
			if flags != nil {
				askers = append(askers, command(t, "top", inside).unprivileged().unprofiled())
				askers[1].cmd.Path = copyFile(commandPath(), p.path("stackbeat"))
			}
			for _, asker := range askers {
				if table := asker.runQuietly().stdout.String(); !strings.Contains(table, "keep_busy") || !strings.Contains(table, "<b>?[2Jcook") {
					t.Error(table)
				}
			}
			s.does("worker", "child_work 100")
			worker := strings.TrimSpace(readSource("/proc/" + inside + "/task/" + inside + "/children"))
			command(t, "record", worker, "-d", "300ms", "--profiles", "wall", "-o", "w.pb.gz").exits(0).logsOnce("whole family", fmt.Sprint("child_pid=", s.fact("worker")))
			s.wait()
		})
	}
}

func TestRealTerminal(t *testing.T) {
	t.Parallel()
	s := startServiceWithHooks(t).does("busy", "nap", "keep 2")
	terminal, press := terminalWith(t, s.dir, "PS1=ready: sh")
	press(`(?s)\[1 cpu\].*function\n.*keep_busy.*q quit`, commandPath()+" top -d 200ms "+s.pid(), "Enter")
	press(`thread_name\n.*<b>\?\[2Jcook`, "t")
	press(`(?s)\[2 wall\].*napper`, "Tab")
	// The total has a few KB of the C library's too, which are sampled by chance.
	press(`\[3 heap\].*\n2.0[01] MB in use; .*\n.*function\n +2.00 MB .* keep\n`, "t", "3")
	press(`caller of keep\n.* obey\n`, "Enter")
	press(`caller of obey\n.* obeys\n`, "Right")
	press(`\[2 wall\].*\n.*by total.*\n.*function\n +0 +0.0% +[1-9]`, "Left", "Left", "2", "s")
	press(`; paused`, "p")
	terminal("resize-window", "-x", "40", "-y", "8")
	press(`^(.*\n){7}Enter callers`, "p")
	terminal("resize-window", "-x", "100", "-y", "20")
	press(`top -d 200ms(?s).*ready:\s*$`, "q")
	press(`\[#+ +\] \d+\.\d of 60.0 s; Ctrl-C`, commandPath()+" record -d 1m "+s.pid(), "Enter")
	press(`(?s)keep_busy.*wrote stackbeat.html\nready:`, "C-c")
}
