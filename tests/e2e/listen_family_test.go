//go:build linux

package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

func TestAStoppedChildDelaysNoAnswer(t *testing.T) {
	t.Parallel()
	s := startService(t).does("worker", "child_work 100")
	eventually(t, "the worker's answer", func() bool { return fromPprof(s.profile("goroutine"), nil).total() == 2 })
	check(syscall.Kill(int(s.fact("worker")), syscall.SIGSTOP))
	eventually(t, "a remark", func() bool { return strings.Contains(s.profile("goroutine").Comments[0], "1 of the children") })
	check(syscall.Kill(int(s.fact("worker")), syscall.SIGCONT))
}

func TestARestartGetsThePortAtOnce(t *testing.T) {
	t.Parallel()
	s := startService(t).does("worker", "child_work 100")
	s.profile("goroutine")
	check(s.cmd.Process.Kill())
	eventually(t, "its end", func() bool { return strings.Contains(readSource("/proc/"+s.pid()+"/status"), "Threads:\t1\n") })
	next := s.rival().begin()
	if next.status("id") != next.pid() || next.wait().stderr.String() != "" {
		t.Error(next.stderr.String())
	}
	s.end()
}

// rival wants the same address.
func (s service) rival() service {
	return service{host(s.t, "asked", "obeys").with("STACKBEAT_OUTPUT=", "STACKBEAT_LISTEN="+s.address), s.address}
}

func (s service) awaitAnswerOf(pid any) {
	s.t.Helper()
	eventually(s.t, fmt.Sprint("the answer of ", pid), func() bool {
		return regexp.MustCompile(fmt.Sprintf(`id +%v\n`, pid)).MatchString(fetch("http://" + s.address + "/debug/stackbeat/status"))
	})
}

func TestOnlyTheSameProgramWaitsForAPort(t *testing.T) {
	t.Parallel()
	s := startService(t)
	other, same := s.rival(), s.rival()
	other.cmd.Path = copyFile(hostPath("asked"), other.path("other"))
	other.cmd.Args[0] = "other"
	other.begin()
	same.begin()
	s.wait()
	s.awaitAnswerOf(same.pid())
	same.wait().logsOnce("cannot listen", s.address, "in use", "trying again")
	other.wait().logsOnce("cannot listen", s.address, "in use", "STACKBEAT_PROGRAMS")
}

func TestADaemonTakesOverThePort(t *testing.T) {
	t.Parallel()
	for manner, name := range []string{"at once", "with a late session", "with a second fork"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startService(t).does(fmt.Sprint("daemon ", manner))
			s.awaitAnswerOf(s.fact("daemon"))
			if s.wait().stderr.String() != "" {
				t.Error(s.stderr.String())
			}
		})
	}
}

func TestAnOrphanSaysThatItLeavesThePort(t *testing.T) {
	t.Parallel()
	s := startService(t).does("detach")
	eventually(t, "a message", func() bool { return s.stderr.String() != "" })
	s.wait().logsOnce("outlived its parent", s.address)
}

func TestAChildThatCannotBeHeardIsMentioned(t *testing.T) {
	t.Parallel()
	needRoot(t)
	s := startService(t).does("worker")
	if count := s.status("children"); count != "1" {
		t.Errorf("%s children", count)
	}
	s.does("lock", "brief 1")
	if remarks := strings.Join(s.profile("goroutine").Comments, " "); !strings.Contains(remarks, "1 of the children") {
		t.Error(remarks)
	}
	s.wait()
}
