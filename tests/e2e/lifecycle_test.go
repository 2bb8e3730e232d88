//go:build linux

package e2e

import (
	"net/http"
	"strings"
	"testing"
)

func TestPauseHazards(t *testing.T) {
	both := []string{"before", "after"}
	impatient := []string{"STACKBEAT_EXIT_TIMEOUT=0"}
	behave(t, []hazard{
		{command: "confinement drops_in_a_jail", root: true, charged: both, whole: true},
		{command: "confinement drops_in_a_jail_without_a_network", root: true, charged: both},
		{command: "confinement sets_its_groups", root: true, charged: both},
		{command: "confinement enters_a_mount_namespace", root: true, charged: both},
		{command: "confinement drops_while_starved", root: true, settings: impatient},
		{command: "confinement unshares_while_starved", root: true, settings: impatient},
		{command: "confinement children_unshare", root: true},
		{command: "confinement launches_at_once", root: true, logged: "no profile is delivered"},
		{command: "confinement unshares_files_in_a_new_pid_namespace", root: true, logged: "no profile is delivered", check: sawBefore},
		{command: "confinement unshares_files_without_threads_to_spare", root: true, logged: "no profile is delivered", check: sawBefore},
		{command: "confinement worker_unshares_files"},
	})
}

func sawBefore(_ *testing.T, p *process) { p.seesInOwnFile("before") }

// Our sender needs the loader for libcurl, so it cannot end until the constructor has returned.
func TestPauseFromAConstructor(t *testing.T) {
	t.Parallel()
	r := newReceiver(t, nil)
	p := host(t, "confinement", "unshares_in_a_constructor", hostPath("libcalls_back.so")).pushingTo(r.URL, frequent...).start()
	eventually(t, "profiles after the call", func() bool { return len(r.samples().under("after")) > 0 })
	must(p.stdin.Write([]byte("\n")))
	p.wait()
}

func TestPerfClocksOutlastAPauseInAJail(t *testing.T) {
	t.Parallel()
	needRoot(t)
	needPerf(t)
	p := host(t, "confinement", "drops_in_a_jail").with("STACKBEAT_HZ=4000").runQuietly()
	p.seesInOwnFile("before", "after")
	// The tick would give at most 300 for the second half.
	if stacks := stacksCaptured(p); stacks < 1700 {
		t.Errorf("only %d stacks", stacks)
	}
}

// heldUntil lets no request through before the channel is closed.
func heldUntil(released chan struct{}) fault {
	return func(int, http.ResponseWriter, *http.Request) bool {
		<-released
		return false
	}
}

func (p *process) tellOnceAsked(r *receiver) *process {
	eventually(p.t, "a request", func() bool { return len(r.seen()) > 0 })
	must(p.stdin.Write([]byte("\n")))
	return p
}

func TestPauseNeitherWaitsForABackendNorLosesAProfile(t *testing.T) {
	t.Parallel()
	needRoot(t)
	released := make(chan struct{})
	r := newReceiver(t, heldUntil(released))
	p := host(t, "confinement", "drops_when_told").with("STACKBEAT_ENDPOINT="+r.URL, "STACKBEAT_TIMEOUT=0").with(frequent...).start()
	p.tellOnceAsked(r).awaitFact("dropped")
	close(released)
	holdsEverySampleOnce(p.wait(), r)
}

func TestExitWithoutHandlersDelivers(t *testing.T) {
	hazard{command: "endings exits_without_handlers", charged: work}.behaves(t)
}

func TestExitOvertakesAFlush(t *testing.T) {
	for name, arguments := range map[string][]string{"from a handler": nil, "from another thread": {"exit"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			released := make(chan struct{})
			r := newReceiver(t, heldUntil(released))
			p := host(t, "endings", append([]string{"exits_during_a_flush"}, arguments...)...)
			p.with("STACKBEAT_ENDPOINT="+r.URL, "STACKBEAT_TIMEOUT=0").start().tellOnceAsked(r)
			eventually(t, "the last interval", func() bool { return len(p.samples().under("work")) > 0 })
			close(released)
			holdsEverySampleOnce(p.wait(), r)
		})
	}
}

func TestNoSignalSurvivesExec(t *testing.T) {
	needPerf(t)
	for _, route := range strings.Fields("execl execle execlp execv execve execvp execvpe fexecve bare") {
		t.Run(route, func(t *testing.T) {
			t.Parallel()
			host(t, "endings", "restarts_from_a_handler", route).with("STACKBEAT_HZ=2000").runQuietly()
		})
	}
	for _, engine := range []string{"timer", "perf", "suspend"} {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			host(t, "endings", "restarts_with_its_own_sigprof", "execv").with("STACKBEAT_ENGINE=" + engine).runQuietly()
			host(t, "endings", "restarts_from_a_handler", "bare").with("STACKBEAT_ENGINE="+engine, "STACKBEAT_SIGNAL=RTMIN+3").runQuietly()
		})
	}
}

func TestPerfLeavesSigurgToAHostThatUsesIt(t *testing.T) {
	t.Parallel()
	needPerf(t)
	host(t, "signals", "uses_sigurg").with("STACKBEAT_HZ=2000").run().logsOnce("STACKBEAT_SIGNAL=SIGWINCH").seesInOwnFile("work")
	host(t, "signals", "uses_sigurg").with("STACKBEAT_HZ=2000", "STACKBEAT_SIGNAL=SIGWINCH").runQuietly().seesInOwnFile("work")
}

func TestForkDuringANameLookUp(t *testing.T) {
	t.Parallel()
	r := newReceiver(t, nil)
	url := strings.Replace(r.URL, "127.0.0.1", "backend.invalid", 1)
	host(t, "resolver", "fork_during_look_up").pushingTo(url, frequent...).runQuietly().sees(r.samples(), "work")
	host(t, "resolver", "fork_during_hung_look_up").pushingTo(url, frequent...).with("STACKBEAT_EXIT_TIMEOUT=1s").run().logsOnce("not delivered")
}
