//go:build linux

package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
)

// A hazard is a scenario that checks for itself that it is treated as usual. One lane runs it beside
// an unprofiled run, which proves that those checks describe the system and not merely the profiler.
// The accuracy lane runs it again, alone, if it has times to judge.
type hazard struct {
	command  string
	settings []string
	root     bool
	charged  []string // functions that must be sampled, and whose time must be right
	whole    bool     // and whose stacks must reach the root
	logged   string   // otherwise stderr must be empty
	check    func(t *testing.T, p *process)
	measure  func(t *testing.T, p *process) // in the accuracy lane
}

func (h hazard) host(t *testing.T) *process {
	if h.root {
		needRoot(t)
	}
	words := strings.Fields(h.command)
	return host(t, words[0], words[1:]...).with(h.settings...)
}

func (h hazard) behaves(t *testing.T) {
	t.Parallel()
	expected, p := h.host(t).unprofiled().with("HOST_WORKS_BRIEFLY=1").start(), h.host(t).start()
	if got, want := p.end(), expected.end(); got != want || want.ExitStatus() == 1 {
		t.Fatalf("profiled: %v\n%s\nunprofiled: %v\n%s", p.cmd.ProcessState, p.stderr.String(),
			expected.cmd.ProcessState, expected.stderr.String())
	}
	if h.logged != "" {
		p.logsOnce(h.logged)
	} else if log := p.stderr.String(); log != "" {
		t.Errorf("unexpected messages:\n%s", log)
	}
	for _, function := range h.charged {
		if s := p.seesInOwnFile(function); h.whole {
			allWhole(t, s.under(function))
		}
	}
	if h.check != nil {
		h.check(t, p)
	}
}

func (h hazard) isAccurate(t *testing.T) {
	p := h.host(t).start()
	p.end()
	if p.chargesOwnFile(h.charged...); h.measure != nil {
		h.measure(t, p)
	}
}

func (h hazard) name() string {
	words := strings.Fields(h.command)
	name, _, _ := strings.Cut(strings.Join(words[1:min(len(words), 3)], " "), " /")
	return name
}

func behave(t *testing.T, hazards []hazard) {
	for _, h := range hazards {
		t.Run(h.name(), h.behaves)
	}
}

func areAccurate(t *testing.T, hazards []hazard) {
	for _, h := range hazards {
		if h.charged != nil || h.measure != nil {
			t.Run(h.name(), h.isAccurate)
		}
	}
}

func TestStackHazards(t *testing.T)             { behave(t, stackHazards()) }
func TestSignalHazards(t *testing.T)            { behave(t, signalHazards()) }
func TestProcessHazards(t *testing.T)           { behave(t, processHazards()) }
func TestAccuracyInStackHazards(t *testing.T)   { areAccurate(t, stackHazards()) }
func TestAccuracyInSignalHazards(t *testing.T)  { areAccurate(t, signalHazards()) }
func TestAccuracyInProcessHazards(t *testing.T) { areAccurate(t, processHazards()) }

var (
	work     = []string{"work"}
	frequent = []string{"STACKBEAT_INTERVAL=50ms"}
)

func depthOf(s samples, function string) (deepest int) {
	for _, one := range s {
		deepest = max(deepest, len(slices.DeleteFunc(slices.Clone(one.stack), func(name string) bool { return name != function })))
	}
	return deepest
}

func stackHazards() []hazard {
	handler := []string{"busy_handler"}
	throughSignalFrame := func(_ *testing.T, p *process) {
		if s := p.samples().under("busy_handler"); len(s.under("raise_signals").under("main")) != len(s) {
			p.t.Errorf("the handler lost its callers:%v", s)
		}
	}
	return []hazard{
		{command: "stacks deep 400", charged: work, whole: true, check: func(t *testing.T, p *process) {
			if depth := depthOf(p.samples(), "descend"); depth != 400 {
				t.Errorf("%d levels", depth)
			}
		}},
		{command: "stacks deep 5000", measure: func(_ *testing.T, p *process) { p.charges(p.samples().under("[truncated]"), "work") }},
		{command: "stacks fibers", measure: func(t *testing.T, p *process) {
			// Switching takes time too, which may be on either side.
			inBody, inAll := p.fact("fiber_body"), p.fact("process")
			judge(t, "fibers", p.samples().under("fiber_body").total(), truth{inBody, inAll},
				stretches(2, p.gap)+divided(inAll, inBody, p.gap), p.samples())
		}},
		{command: "stacks smallest_thread_stack", charged: []string{"working_thread"}, whole: true},
		{command: "stacks small_signal_stack -1000", charged: work, whole: true},
		{command: "stacks small_signal_stack 3072", charged: work, whole: true},
		{command: "stacks in_handler", charged: handler, whole: true, check: throughSignalFrame},
		{command: "stacks in_handler_on_roomy_stack", charged: handler, whole: true, check: throughSignalFrame},
		{command: "stacks in_handler_on_tight_stack", measure: func(_ *testing.T, p *process) {
			// Samples wait until the handler has returned.
			p.hasTimeOf("busy_handler", p.samples().under("raise_signals"))
		}},
		{command: "stacks junk_frames", settings: []string{"STACKBEAT_HZ=250"}, check: func(t *testing.T, p *process) {
			s := p.samples()
			if own := s.under("spin_with_rbp"); !hasCalls(own, "main", "junk_frames", "spin_with_rbp") {
				t.Errorf("want its true callers:%v", own)
			}
			for _, function := range []string{"spin_obscurely", "spin_with_wrong_table"} {
				if own := s.under(function); len(own) == 0 || own.under("[truncated]").total() < own.total()*9/10 {
					t.Errorf("want %s marked as cut:%v", function, s)
				}
			}
		}},
		{command: "stacks generated_code", charged: []string{"generated_code"}, whole: true},
		{command: "stacks in_vdso", charged: []string{"in_vdso"}, whole: true, check: func(t *testing.T, p *process) {
			if !slices.ContainsFunc(readPprof(t, p.path("cpu.pb.gz")).Mapping, isVDSO) {
				t.Error("no sample in the vDSO")
			}
		}},
	}
}

func signalHazards() []hazard {
	blockedTimeIsUnsampled := func(_ *testing.T, p *process) {
		blocker := p.samples().labelled("thread_name", "blocker")
		p.hasTimeOf("hidden_work", blocker.under("[unsampled]"))
		p.hasTimeOf("hidden_work", blocker)
	}
	return []hazard{
		{command: "signals never_retries", settings: []string{"STACKBEAT_HZ=250"}, charged: work},
		{command: "signals keeps_errno", settings: []string{"STACKBEAT_HZ=250"}, check: func(t *testing.T, p *process) {
			if s := p.samples().under("watch_errno"); len(s) == len(s.under("main")) {
				t.Errorf("no sample fell on the fiber:%v", s)
			}
		}},
		{command: "signals blocks_everything", charged: []string{"work", "hidden_work"}},
		{command: "signals blocks_unseen", charged: work, measure: blockedTimeIsUnsampled},
		{command: "signals blocks_unseen then_unblocks", settings: frequent, charged: work, measure: blockedTimeIsUnsampled},
		{command: "signals uses_sigprof", charged: work},
		{command: "signals jumps_out_of_a_mask", charged: work},
		{command: "signals has_a_hungry_handler"},
		{command: "signals resets_every_signal", charged: work},
		{command: "signals displaces_handler_unseen", settings: frequent, logged: "STACKBEAT_SIGNAL", measure: func(_ *testing.T, p *process) {
			p.hasTimeOf("work", p.samples().under("[unsampled]"))
		}},
		{command: "signals displaces_handler_unseen other_signal", settings: []string{"STACKBEAT_SIGNAL=RTMIN+2"}, charged: work},
		{command: "signals dies_of_sigprof"},
		{command: "signals dies_of_sigterm", settings: frequent, charged: work},
		{command: "threads cancelled_threads", settings: []string{"STACKBEAT_HZ=250"}, charged: work},
	}
}

func TestStressPerfSignalsNeverCutAWaitShort(t *testing.T) {
	needPerf(t)
	for _, scenario := range []string{"never_retries", "ignores_its_children"} {
		host(t, "signals", scenario).with("STACKBEAT_HZ=10000", "STACKBEAT_ENGINE=perf").runQuietly()
	}
}

// eachProcessAsItself requires the parent's time in the plain file only, and the children's in theirs.
func eachProcessAsItself(children int) func(*testing.T, *process) {
	return func(t *testing.T, p *process) {
		others := slices.DeleteFunc(p.glob("cpu.pb.gz.*"), func(path string) bool { return len(readSamples(t, path).under("child_work")) == 0 })
		theirs := readSamples(t, p.glob("cpu.pb.gz.*")...)
		if len(others) != children || len(theirs.under("parent_work"))+len(p.seesInOwnFile("parent_work").under("child_work")) > 0 {
			t.Errorf("%d children have %v", len(others), theirs)
		}
	}
}

func processHazards() []hazard {
	chargesChildren := func(t *testing.T, p *process) { p.charges(readSamples(t, p.glob("cpu.pb.gz.*")...), "child_work") }
	family := func(command string, children int) hazard {
		return hazard{command: command, charged: []string{"parent_work"}, check: eachProcessAsItself(children), measure: chargesChildren}
	}
	inNamespace := family("process new_pid_namespace", 1)
	inNamespace.root, inNamespace.logged = true, "cannot start a thread"
	workers := family("process forks_workers", 3)
	workers.settings = frequent // so that each lives an interval
	both := []string{"parent_work", "work"}
	return []hazard{
		workers,
		family("process daemonises", 1),
		family("process calls_daemon", 1),
		family("process hands_over", 1),
		inNamespace,
		{command: "process unshares_descriptors", charged: work},
		family("process runs_helper", 1),
		{command: "loader forks_under_loader_lock", settings: frequent, logged: "forked while the loader was in use", charged: []string{"early_work"}, measure: chargesChildren},
		{command: "loader captures_under_loader_lock " + hostPath("libplugin_a.so") + " " + hostPath("libplugin_b.so")},
		{command: "process execs", settings: []string{"STACKBEAT_HZ=250"}},
		{command: "process fails_to_exec", check: func(t *testing.T, p *process) {
			// One whose collector begins only after its last attempt is still its parent's to export.
			children := map[string]bool{}
			for _, path := range p.glob("cpu.pb.gz*") {
				for _, each := range readSamples(t, path).under("child_work") {
					children[path+" "+each.labels["child_pid"]] = true
				}
			}
			if len(children) != 8 {
				t.Errorf("the work of eight children is in %v", children)
			}
		}},
		{command: "process forks_only_to_exec", charged: work, check: func(t *testing.T, p *process) {
			// A tick now and then lands in a child's brief life. No other child may leave a file.
			for _, path := range p.glob("cpu.pb.gz.*") {
				if len(readSamples(t, path)) == 0 {
					t.Errorf("%s is empty", path)
				}
			}
		}},
		{command: "process reuses_descriptors", settings: frequent, measure: func(t *testing.T, p *process) {
			// The rounds make one stretch, with the opening of files between them.
			judge(t, "work", p.samples().under("reuses_descriptors").total(), truth{p.fact("work"), p.fact("process")}, stretches(1, p.gap), p.samples())
		}},
		{command: "process changes_directory", charged: work},
		{command: "process enters_jail", root: true, charged: work, whole: true},
		{command: "process keeps_capabilities", root: true, charged: both},
		{command: "process new_user_namespace", root: true, charged: both},
		{command: "process no_descriptors_left", settings: frequent, logged: "(STACKBEAT_OUTPUT): Too many open files", charged: work},
		{command: "process no_disk_left", settings: frequent, logged: "File too large", check: func(t *testing.T, p *process) {
			if files := p.glob(".*"); len(files) > 0 {
				t.Errorf("left behind: %v", files)
			}
		}},
		{command: "process exits_with_42", charged: work},
		{command: "threads main_thread_leaves_first", charged: work, check: func(_ *testing.T, p *process) { p.fact("buffered_output") }},
		{command: "loader swaps_plugins " + hostPath("libplugin_a.so") + " " + hostPath("libplugin_b.so"),
			charged: []string{"plugin_a_work", "plugin_b_work"}, whole: true},
	}
}

func TestHostWithAnUnlockedAllocatorIsLeftAlone(t *testing.T) {
	t.Parallel()
	if p := host(t, "own_malloc").run().logsOnce("its own malloc"); len(p.glob("*")) > 0 {
		t.Error("it was profiled")
	}
}

func TestClosedDescriptorsWhilePushing(t *testing.T) {
	t.Parallel()
	r := newReceiver(t, nil)
	holdsEverySampleOnce(host(t, "process", "reuses_descriptors").with("STACKBEAT_ENDPOINT="+r.URL).with(frequent...).runQuietly(), r)
}

func TestPushingFromAJail(t *testing.T) {
	t.Parallel()
	needRoot(t)
	r := newReceiver(t, nil)
	host(t, "process", "enters_jail").pushingTo(r.URL).runQuietly().sees(r.samples(), "work")
}

func TestLogNeverLandsInTheHostsData(t *testing.T) {
	t.Parallel()
	r := newReceiver(t, always(status(400, "no")))
	p := host(t, "process", "reuses_stderr").pushingTo(r.URL).with(frequent...).run()
	if data := readSource(p.path("data")); data != "" || len(r.seen()) == 0 {
		t.Errorf("after %d requests the host's file holds %q", len(r.seen()), data)
	}
}

func TestNothingGoesToStdout(t *testing.T) {
	t.Parallel()
	r := newReceiver(t, always(status(400, "no")))
	p := host(t, "process", "forks_workers").withHooks("cpu,wall,heap,lock,stall").with(frequent...).
		with("STACKBEAT_ENDPOINT="+r.URL, "STACKBEAT_HZ=bad", "STACKBEAT_LOG=debug", "STACKBEAT_JOURNAL=journals").run()
	for line := range strings.Lines(p.stdout.String()) {
		if !strings.HasPrefix(line, "fact ") {
			t.Errorf("stdout has %q", line)
		}
	}
	p.logsOnce("STACKBEAT_HZ", "bad").fact("child_work")
}

func TestLogToAClosedPipe(t *testing.T) {
	t.Parallel()
	reader, writer, err := os.Pipe()
	check(err)
	reader.Close()
	defer writer.Close()
	p := host(t, "threads", "one_thread").with("STACKBEAT_HZ=bad", "STACKBEAT_LOG=debug")
	p.cmd.Stderr = writer
	p.run().seesInOwnFile("work")
}

func TestBinaryReplacedWhileRunning(t *testing.T) {
	t.Parallel()
	binary := copyFile(hostPath("process"), scratch(t)+"/service")
	p := program(t, binary, "deletes_itself", binary).runQuietly()
	p.seesInOwnFile("work")
	if path := readPprof(t, p.path("cpu.pb.gz")).Mapping[0].File; path != binary {
		t.Errorf("the program is recorded as %q", path)
	}
}

func TestKernelWithoutPrivateDescriptorTables(t *testing.T) {
	t.Parallel()
	const closeRange = "436"
	r := newReceiver(t, nil)
	p := program(t, hostPath("filtered"), "refusing", closeRange, "/usr/bin/env", "LD_PRELOAD="+library(), hostPath("process"), "forks_workers")
	p.with("LD_PRELOAD=", "STACKBEAT_ENDPOINT="+r.URL).with(frequent...).runQuietly()
	p.sees(r.samples(), "parent_work", "child_work")
	eachProcessAsItself(3)(t, p)
}

// A sanitizer's locks are not made for fork: a child that started our thread would hang now and then.
func TestSanitizedHostsChildrenStartNoThread(t *testing.T) {
	t.Parallel()
	binary := scratch(t) + "/sanitized"
	shell(t, "../hosts", "cc", "-O1", "-D_GNU_SOURCE", "-I../../include", "-fsanitize=address", "-pthread", "-o", binary, "process.c", "host.c")
	p := program(t, "setarch", "-R", "env", "LD_PRELOAD="+library(), binary, "forks_workers").
		with("LD_PRELOAD=", "ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0").runQuietly()
	p.seesInOwnFile("parent_work")
	if files := p.glob("cpu.pb.gz.*"); len(files) > 0 {
		t.Errorf("the children wrote %v", files)
	}
}

func TestAHostWithThreadSanitizerIsLeftAlone(t *testing.T) {
	t.Parallel()
	dir := scratch(t)
	check(os.WriteFile(dir+"/seven.c", []byte("int main(void) { return 7; }"), 0o644))
	shell(t, dir, "cc", "-fsanitize=thread", "-o", "seven", "seven.c")
	program(t, "setarch", "-R", "env", "LD_PRELOAD="+library(), dir+"/seven").with("LD_PRELOAD=").exits(7).logsOnce("it has ThreadSanitizer")
}

func isVDSO(mapping *profile.Mapping) bool { return mapping.File == "[vdso]" }
