//go:build linux

package e2e

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// documentedCalls gives the system calls in the rows of the manual that begin with any of these
// texts. Of a row with the words "in the handler", `inHandler` takes only what follows them.
func documentedCalls(t *testing.T, inHandler bool, rows ...string) []string {
	return callsIn(t, "../../docs/safety.md", inHandler, rows...)
}

func callsIn(t *testing.T, manual string, inHandler bool, rows ...string) (names []string) {
	_, section, _ := strings.Cut(readSource(manual), "## System calls")
	for _, row := range rows {
		lines := regexp.MustCompile(`(?m)^\| `+row+`.*`).FindAllString(section, -1)
		if len(lines) == 0 {
			t.Fatalf("the manual has no row for %q", row)
		}
		for _, line := range lines {
			if _, rest, found := strings.Cut(line, "in the handler"); found && inHandler {
				line = rest
			}
			for _, name := range regexp.MustCompile("`([a-z0-9_]+)`").FindAllStringSubmatch(line, -1) {
				names = append(names, name[1])
			}
		}
	}
	return names
}

func numbersOf(t *testing.T, calls []string) []string {
	dir := scratch(t)
	check(os.WriteFile(dir+"/calls.c", []byte("#include <sys/syscall.h>\nSYS_"+strings.Join(calls, " SYS_")), 0o644))
	numbers := strings.Fields(shell(t, dir, tool(t, "gcc"), "-E", "-P", "calls.c"))
	if slices.ContainsFunc(numbers, func(word string) bool { return strings.HasPrefix(word, "SYS_") }) {
		t.Fatalf("not all are system calls: %v", numbers)
	}
	return numbers
}

func (p *process) survivesItsFilter() *process {
	p.t.Helper()
	if status := p.start().end(); status.Signal() == syscall.SIGSYS {
		p.t.Fatal("killed for a call that is not listed; strace -f shows which")
	} else if status != 0 {
		p.t.Fatalf("%v\n%s", p.cmd.ProcessState, p.stderr.String())
	}
	return p
}

// The filter kills on any call that the manual does not list, or that the host itself does not need.
func TestTheDocumentedSystemCallsAreEnough(t *testing.T) {
	t.Parallel()
	id := newIdentity(t)
	r := tlsReceiver(t, nil, id.serving())
	numbers := numbersOf(t, append(documentedCalls(t, false, ""), "exit_group"))
	p := host(t, "filtered", append([]string{"whole_process"}, numbers...)...).with(frequent...)
	p.withHooks(everyKind).with("STACKBEAT_ENDPOINT="+r.URL, "STACKBEAT_CA_FILE="+id.certificateFile, "STACKBEAT_SPOOL=spool")
	p.survivesItsFilter().sees(r.samples().labelled("__name__", "process_cpu"), "work")
}

// These threads make no call of their own, so their filter is of the handler's alone.
func TestHandlerMakesOnlyItsDocumentedSystemCalls(t *testing.T) {
	const handler = "The signal handler"
	filtered := func(t *testing.T, scenario string, calls []string) *process {
		t.Parallel()
		return host(t, "filtered", slices.Concat([]string{scenario, hostPath("libplugin_a.so")}, numbersOf(t, calls))...)
	}
	places := []string{"on_own_stack", "on_a_fiber", "plugin_a_work"}
	t.Run("timer", func(t *testing.T) {
		filtered(t, "sampled_threads", documentedCalls(t, true, handler)).survivesItsFilter().seesInOwnFile(places...)
	})
	t.Run("change of rate", func(t *testing.T) {
		filtered(t, "sampled_threads", documentedCalls(t, true, handler)).with("STACKBEAT_BUDGET=0.001%", "STACKBEAT_INTERVAL=20ms").
			survivesItsFilter().logsOnce("STACKBEAT_BUDGET")
	})
	t.Run("perf", func(t *testing.T) {
		needPerf(t)
		filtered(t, "sampled_threads", documentedCalls(t, true, handler, "The handler, with perf")).
			with("STACKBEAT_ENGINE=perf", "STACKBEAT_HZ=10000").survivesItsFilter().seesInOwnFile(places...)
	})
	t.Run("suspend", func(t *testing.T) {
		filtered(t, "sampled_threads", append(documentedCalls(t, true, "The suspend engine"), "rt_sigreturn")).suspending().
			survivesItsFilter().seesInOwnFile(places...)
	})
	t.Run("the host's signal", func(t *testing.T) {
		filtered(t, "signalled_threads", documentedCalls(t, true, handler, "The handler, for a signal that is the host's")).
			survivesItsFilter().seesInOwnFile(places...)
	})
	t.Run("hooks", func(t *testing.T) {
		p := filtered(t, "hooked_thread", documentedCalls(t, true, "The heap and lock hooks")).withHooks("heap,lock").
			with("STACKBEAT_HEAP_RATE=64KB").survivesItsFilter()
		p.sees(column(t, p.path("cpu.pb.gz"), "alloc_space"), "allocate_and_wait")
		p.sees(readSamples(t, p.path("cpu.pb.gz.lock")), "allocate_and_wait")
	})
	t.Run("one call fewer is not enough", func(t *testing.T) {
		calls := slices.DeleteFunc(documentedCalls(t, true, handler), func(name string) bool { return name == "futex" })
		filtered(t, "sampled_threads", calls).start().diesOf(syscall.SIGSYS)
	})
}
