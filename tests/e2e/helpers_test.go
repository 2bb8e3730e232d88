//go:build linux

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// script has a profiled shell run the test hosts.
func script(t *testing.T, url, text string) *process {
	return program(t, tool(t, "bash"), "-c", "PATH="+hostPath("")+":$PATH; "+text).pushingTo(url, "STACKBEAT_EXIT_TIMEOUT=", "STACKBEAT_TIMEOUT=0")
}

// What the helper leaves in the spool is the shell's to send. A request of its own would hang.
func TestAHelperLeavesItsProfileToItsParent(t *testing.T) {
	t.Parallel()
	released := make(chan struct{})
	r := newReceiver(t, heldUntil(released))
	p := script(t, r.URL, "threads one_thread 100; echo fact done 1; read").with("STACKBEAT_SPOOL=spool", "STACKBEAT_INTERVAL=1h").start().awaitFact("done")
	if files := p.glob("spool/*-to*.spool"); len(files) != 1 {
		t.Errorf("the helper left %v", files)
	}
	close(released)
	check(p.cmd.Process.Kill())
	p.end()
	host(t, "api", "counts", "0").pushingTo(r.URL, "STACKBEAT_SPOOL="+p.path("spool")).runQuietly()
	p.sees(r.samples().labelled("service_name", "threads"), "work")
}

func TestExitDoesNotPressABackendThatRefuses(t *testing.T) {
	for _, code := range []int{401, 429, 503} {
		t.Run(fmt.Sprint(code), func(t *testing.T) {
			t.Parallel()
			r := newReceiver(t, always(status(code, "no")))
			host(t, "threads", "one_thread", "100").pushingTo(r.URL).run().logsOnce("dropped 1 profile not delivered")
			if len(r.seen()) != 1 {
				t.Errorf("%d requests", len(r.seen()))
			}
		})
	}
}

func TestOnlyTheNamedProgramsAreProfiled(t *testing.T) {
	for _, names := range []string{"threads", "nginx, THR*ds", "nginx threads", hostPath("threads")} {
		t.Run(filepath.Base(names), func(t *testing.T) {
			t.Parallel()
			p := script(t, "", "ls /proc/$$/task | wc -l; threads one_thread 100; process forks_workers")
			p.with("STACKBEAT_PROGRAMS="+names, "STACKBEAT_OUTPUT=out/", "STACKBEAT_HZ=fast").run().logsOnce("STACKBEAT_HZ")
			if files := p.glob("out/*"); len(files) != 1 || !strings.Contains(files[0], "stackbeat.threads.") || !strings.HasPrefix(p.stdout.String(), "1\n") {
				t.Errorf("%v after:\n%s", files, p.stdout.String())
			}
		})
	}
}

func TestAProcessWithoutSamplesLeavesNothing(t *testing.T) {
	t.Parallel()
	r := newReceiver(t, nil)
	p := program(t, "/bin/sh", "-c", "read line; exit 0").with("STACKBEAT_ENDPOINT="+r.URL, "STACKBEAT_OUTPUT=out/%p/")
	if p.withHooks("lock").runQuietly(); len(r.seen())+len(p.glob("out/*")) > 0 {
		t.Errorf("%d requests, and %v", len(r.seen()), p.glob("out/*"))
	}
}
