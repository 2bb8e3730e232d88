//go:build linux

package e2e

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// sanitized runs a host of a build with sanitizers, and returns what it pushed. These hold back
// signals, so stacks prove little. Reports go to files, since the profiler's threads have no stderr.
func (p *process) sanitized() samples { return p.sanitizedWith(nil) }

// For a host that lives long enough to try again, which its exit would not.
func (p *process) sanitizedThroughARetry() { p.sanitizedWith(first(1, status(503, ""))) }

func (p *process) sanitizedWith(inject fault) samples {
	p.t.Helper()
	r := newReceiver(p.t, inject)
	// ThreadSanitizer would call our instrumented sigaltstack before it is ready to, and in a forked
	// child it takes the parent's threads for leaks.
	options := "log_path=" + p.path("report")
	p.with("ASAN_OPTIONS="+options, "UBSAN_OPTIONS=print_stacktrace=1:"+options,
		"TSAN_OPTIONS=use_sigaltstack=0:report_thread_leaks=0:suppressions="+must(filepath.Abs("../thread_sanitizer.txt"))+":"+options,
		"STACKBEAT_INTERVAL=100ms", "STACKBEAT_ENDPOINT="+r.URL)
	status := p.start().end()
	for _, report := range p.glob("report*") {
		if text := readSource(report); regexp.MustCompile("ERROR|SUMMARY|runtime error").MatchString(text) {
			p.t.Errorf("%.6000s", text)
		}
	}
	if status != 0 || len(r.stored()) == 0 {
		p.t.Errorf("%v after %d profiles\n%s", p.cmd.ProcessState, len(r.stored()), p.stderr.String())
	}
	return r.samples()
}

func TestUnderSanitizer(t *testing.T) {
	for _, run := range []string{
		"waits_static awkward_frames STACKBEAT_PROFILES=wall",
		"api_static own_allocator STACKBEAT_PROFILES=heap STACKBEAT_HEAP_RATE=4KB",
		"api_static labels_and_spans",
		"api_static labels_and_spans STACKBEAT_PROTOCOL=otlp STACKBEAT_SPOOL=spool",
		"api_static many_stacks STACKBEAT_PROTOCOL=parca STACKBEAT_HZ=1000",
		"api_static restarts_from_threads",
		"api_static endless_label_values STACKBEAT_OUTPUT=profiles/",
	} {
		t.Run(run, func(t *testing.T) {
			t.Parallel()
			words := strings.Fields(run)
			host(t, words[0], words[1]).with(words[2:]...).sanitized()
		})
	}
}

func TestUnderSanitizerStress(t *testing.T) {
	stress(t, "stress_static", shortOrLong(5, 120)).with("STACKBEAT_PROFILES=cpu,wall").sanitizedThroughARetry()
	stress(t, "stress_static", shortOrLong(4, 120)).suspending().with("STACKBEAT_PROFILES=cpu,wall").sanitizedThroughARetry()
}

func TestUnderSanitizerPause(t *testing.T) {
	p := host(t, "process_static", "pauses_us").with("STACKBEAT_PROFILES=cpu,wall")
	p.sees(p.sanitized(), "parent_work", "work")
}

func TestUnderSanitizerHooks(t *testing.T) {
	p := host(t, "loader", "calls_hooks", filepath.Join(buildDir, "libstackbeat-hooks.so"))
	s := p.with("LD_PRELOAD=", "STACKBEAT_PROFILES=heap,lock", "STACKBEAT_HEAP_RATE=4KB", "STACKBEAT_LOCK_RATE=10us").sanitized()
	p.sees(s.labelled("__name__", "memory"), "use_hooks")
	p.sees(s.labelled("__name__", "mutex"), "use_hooks")
}

// UBSan alone keeps no list of threads and replaces no allocator. So only there are forked children
// profiled, and the hooks in their true place.
func TestUnderUBSanChildren(t *testing.T) {
	for _, scenario := range []string{"forks_workers", "daemonises"} {
		p := host(t, "process", scenario).withHooks(everyKind)
		p.sees(p.sanitized(), "parent_work", "child_work")
	}
	stress(t, "stress", shortOrLong(3, 120)).withHooks(everyKind).sanitizedThroughARetry()
}

func TestUnderUBSanHooks(t *testing.T) {
	p := host(t, "heap", "forms").withHooks("heap").with("STACKBEAT_HEAP_RATE=4KB")
	p.sees(p.sanitized(), "leaked_by_new")
	p = host(t, "locks", "contended").withHooks("lock")
	p.sees(p.sanitized(), "short_waits", "reader_waits", "writer_waits", "timed_waits")
}
