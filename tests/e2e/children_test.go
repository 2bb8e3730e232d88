//go:build linux

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/pprof/profile"
)

// family is a host whose children do not live an interval.
func family(t *testing.T, scenario string, arguments ...string) *process {
	return host(t, "children", append([]string{scenario}, arguments...)...).with("STACKBEAT_INTERVAL=1h")
}

func (p *process) writes(count int) *process {
	p.t.Helper()
	if files := p.glob("*.pb.gz*"); len(files) != count {
		p.t.Errorf("want %d files, got %v", count, files)
	}
	return p
}

func distinct(s samples, key string) int {
	values := map[string]bool{}
	for _, each := range s {
		values[each.labels[key]] = true
	}
	return len(values)
}

func TestAccuracyOfBriefChildren(t *testing.T) {
	for _, each := range [][]string{{"1200", "1", "exit"}, {"400", "3", "_exit"}, {"400", "3", "exec"}, {"80", "15", "exit"}} {
		t.Run(strings.Join(each, " "), func(t *testing.T) {
			p := family(t, "brief", each...).runQuietly().writes(1)
			s := p.samples()
			work, whole := p.fact("brief_work"), p.fact("children")
			// The children's time is exact, so only its division among their stacks is left to chance.
			judge(t, "brief_work", s.under("brief_work").total(), exactly(work), divided(whole, work, tick), s)
			allHave(t, s.under("brief_work"), "child_name", "children")
			if distinct(s.under("brief_work"), "child_pid") < 20 || s.under("[stackbeat]").total() == 0 {
				t.Errorf("the children are not told apart, or cost nothing:%v", s)
			}
			if each[2] != "exec" {
				// The kernel's total for the children is rounded down twice, to a hundredth of a second.
				all := whole + p.fact("parent")
				judge(t, "all", s.total(), truth{all - int64(20*time.Millisecond), all}, stretches(2, p.gap), s)
			}
		})
	}
}

// Whole periods of 10 ms cannot add up to this child's time. It takes the median, since a child that
// the machine holds up for more than 25 ms is no longer a brief one.
func TestAccuracyOfAChildOfLittleMoreThanAPeriod(t *testing.T) {
	var misses []time.Duration
	for range 15 {
		p := family(t, "brief", "1", "12", "exit").with("STACKBEAT_SYMBOLS=names").runQuietly()
		misses = append(misses, time.Duration(p.samples().under("brief_work").total()-p.fact("brief_work")).Abs())
	}
	if slices.Sort(misses); misses[len(misses)/2] > time.Millisecond {
		t.Errorf("the child's time is wrong by %v", misses)
	}
}

func TestAParentExportsAllThatAChildKnows(t *testing.T) {
	t.Parallel()
	p := family(t, "has_a_busy_child", hostPath("libplugin_a.so")).withHooks("cpu,wall,heap").with("STACKBEAT_HEAP_RATE=1KB").runQuietly().writes(3)
	child, grandchild := fmt.Sprint(p.fact("child")), fmt.Sprint(p.fact("grandchild"))
	cpu, wall := p.samples(), readSamples(t, p.path("cpu.pb.gz.wall"))
	for _, s := range []samples{cpu.under("child_work"), cpu.under("plugin_a_work"), wall.under("child_work"), wall.labelled("state", "waiting").under("usleep"),
		column(t, p.path("cpu.pb.gz.heap"), "alloc_space").under("allocate")} {
		allHave(t, s, "child_pid", child, "child_name", "cook", "thread_name", "cook", "dish", "soup")
	}
	allHave(t, cpu.under("grandchild_work"), "child_pid", grandchild, "dish", "soup")
	allWhole(t, cpu.under("plugin_a_work"))
	if running := wall.labelled("state", "running").under("child_work"); running.total() != cpu.under("child_work").total() {
		t.Errorf("running:%v", running)
	}
	if held := column(t, p.path("cpu.pb.gz.heap"), "inuse_space").labelled("child_pid", child); held.total() != 0 {
		t.Errorf("a child that has ended holds:%v", held)
	}
	picked := parseFolded(command(t, "report", "--folded", "--pid", grandchild, p.path("cpu.pb.gz")).run().stdout.String())
	if picked.total() != cpu.labelled("child_pid", grandchild).total() {
		t.Errorf("--pid gives:%v", picked)
	}
}

func TestChildrenMakeNoSeriesOfTheirOwn(t *testing.T) {
	t.Parallel()
	r := newReceiver(t, nil)
	p := family(t, "has_a_busy_child", hostPath("libplugin_a.so")).pushingTo(r.URL).runQuietly()
	p.sees(r.samples(), "child_work", "grandchild_work")
	allHave(t, r.samples().under("child_work"), "child_pid", "", "child_name", "cook", "process_pid", fmt.Sprint(p.cmd.Process.Pid))
	if len(r.seen()) != 1 {
		t.Errorf("%d requests", len(r.seen()))
	}
}

func TestChildrensLabelsCanBeDropped(t *testing.T) {
	t.Parallel()
	p := family(t, "brief", "2", "100", "exit").with("STACKBEAT_LABELS=child_pid=,child_name=").runQuietly()
	allHave(t, p.samples().under("brief_work"), "child_pid", "", "child_name", "")
}

func TestAChildWithoutItsParentExportsForItself(t *testing.T) {
	for _, fate := range []string{"exit", "kill", "exec"} {
		t.Run(fate, func(t *testing.T) {
			t.Parallel()
			p := family(t, "leaves_a_child", fate).start().awaitFact("child")
			own := fmt.Sprint("cpu.pb.gz.", p.fact("child"))
			eventually(t, own, func() bool { return len(p.glob(own)) == 1 })
			p.end()
			allHave(t, readSamples(t, p.path(own)).under("child_work"), "child_pid", "")
		})
	}
}

func TestAChildThatIsStoppedDeliversByItself(t *testing.T) {
	t.Parallel()
	p := family(t, "has_a_child_that_stops").runQuietly()
	p.sees(readSamples(t, p.path(fmt.Sprint("cpu.pb.gz.", p.fact("child")))), "child_work")
	if repeated := p.samples().under("child_work"); len(repeated) > 0 {
		t.Errorf("the parent has:%v", repeated)
	}
}

func TestAParentGoesOnWritingForAChildThatCannot(t *testing.T) {
	t.Parallel()
	needRoot(t)
	p := family(t, "has_a_worker").withHooks("cpu,heap").with("STACKBEAT_INTERVAL=100ms", "STACKBEAT_HEAP_RATE=1KB")
	check(os.Chmod(p.dir, 0o755))
	p.start().awaitFact("child_work")
	held := func() int64 { return column(t, p.path("cpu.pb.gz.heap"), "inuse_space").under("allocate").total() }
	eventually(t, "the worker's block", func() bool { return len(p.glob("*.heap")) == 1 && held() > 0 })
	for range 10 {
		if time.Sleep(50 * time.Millisecond); held() != 1<<20 {
			t.Errorf("%d bytes are held", held())
		}
	}
	p.wait().writes(2)
	allHave(t, p.samples().under("child_work"), "child_pid", fmt.Sprint(p.fact("child")))
	if held() != 0 || p.stderr.String() != "" {
		t.Errorf("%d bytes are held at the end\n%s", held(), p.stderr.String())
	}
}

func TestWhatAChildHasPostedIsInOneJournal(t *testing.T) {
	t.Parallel()
	p := family(t, "has_a_busy_child", hostPath("libplugin_a.so")).with("STACKBEAT_JOURNAL=journal").runQuietly()
	if p.sees(p.samples(), "child_work", "grandchild_work"); len(p.glob("journal/*")) > 0 {
		t.Errorf("left: %v", p.glob("journal/*"))
	}
}

func TestAChildsSamplesOutliveAParentThatDiesAtOnce(t *testing.T) {
	t.Parallel()
	p := family(t, "dies_after_its_child").with("STACKBEAT_JOURNAL=journal").start().diesOf(syscall.SIGKILL)
	// A child that a busy machine keeps waiting too long for its parent writes for itself.
	p.sees(append(reported(t, p.path("journal"), "cpu"), readSamples(t, p.glob("cpu.pb.gz.*")...)...), "child_work")
}

func TestAWorkerStaysAWardThroughPausesAndStops(t *testing.T) {
	t.Parallel()
	needRoot(t)
	p := family(t, "pauses_beside_a_worker").with(frequent...)
	check(os.Chmod(p.dir, 0o755))
	p.runQuietly().seesInOwnFile("child_work")
}

func TestMailboxesOfTheDeadAreGivenBack(t *testing.T) {
	t.Parallel()
	family(t, "loses_children").runQuietly()
	t.Run("and none is locked", func(t *testing.T) {
		needRoot(t)
		family(t, "loses_children", "locked").runQuietly()
	})
}

func TestAParentReadsNoFileThatItsChildCanWrite(t *testing.T) {
	needRoot(t)
	for _, writable := range []string{"", "p.so", "p.debug"} {
		t.Run(writable, func(t *testing.T) {
			t.Parallel()
			dir, objcopy := scratch(t), tool(t, "objcopy")
			shell(t, dir, objcopy, "--only-keep-debug", hostPath("libplugin_a.so"), "p.debug")
			shell(t, dir, objcopy, "--strip-all", "--add-gnu-debuglink=p.debug", hostPath("libplugin_a.so"), "p.so")
			if writable != "" {
				check(os.Chown(dir+"/"+writable, 65534, 65534))
			}
			p := family(t, "has_a_lesser_child", dir+"/p.so").run()
			if writable != "" {
				p.logsOnce("not reading", writable)
			}
			hasLines := slices.ContainsFunc(readPprof(t, p.path("cpu.pb.gz")).Function, func(f *profile.Function) bool {
				return strings.HasSuffix(f.Filename, "plugin.c")
			})
			if p.sees(p.samples(), "load_as_nobody"); hasLines != (writable == "") {
				t.Errorf("has lines: %v", hasLines)
			}
		})
	}
}

func TestAStrictProcessDiesAsItWould(t *testing.T) {
	t.Parallel()
	p := family(t, "is_strict").with("STACKBEAT_FLUSH_ON_SIGNAL=on").start().awaitFact("confined")
	check(p.cmd.Process.Signal(syscall.SIGTERM))
	p.diesOf(syscall.SIGTERM)
}

func TestNoChildHasAnothersMailbox(t *testing.T) {
	t.Parallel()
	family(t, "has_siblings").runQuietly()
}

func TestACorruptChildCostsOnlyItsOwnSamples(t *testing.T) {
	t.Parallel()
	family(t, "has_a_corrupt_child").run().logsOnce("damaged", "child").seesInOwnFile("grandchild_work")
}

func TestAChildSurvivesItsOwnFilter(t *testing.T) {
	for _, call := range []string{"rt_sigreturn", "futex"} {
		t.Run(call, func(t *testing.T) {
			t.Parallel()
			family(t, "has_a_confined_child", call, "100", "100").run().logsOnce("ends here", call).seesInOwnFile("child_work")
		})
	}
	t.Run("that lets us go on", func(t *testing.T) {
		t.Parallel()
		for range 10 {
			family(t, "has_a_confined_child", "sched_getaffinity", "0", "8").runQuietly()
		}
		family(t, "has_a_confined_child", "sched_getaffinity", "0", "100").runQuietly().seesInOwnFile("confined_work")
	})
}

// sshd's children confine themselves with a filter under which no signal handler can return.
func TestRealSSH(t *testing.T) {
	t.Parallel()
	needRoot(t)
	sshd, keys, address := tool(t, "sshd"), scratch(t), reserveAddress(t)
	check(os.MkdirAll("/run/sshd", 0o755))
	for _, name := range []string{"host", "user"} {
		shell(t, keys, tool(t, "ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", name)
	}
	p := program(t, sshd, "-D", "-e", "-f", "/dev/null", "-h", keys+"/host", "-oListenAddress="+address, "-oPidFile=none",
		"-oAuthorizedKeysFile="+keys+"/user.pub", "-oStrictModes=no", "-oPermitRootLogin=forced-commands-only").
		with("STACKBEAT_OUTPUT="+keys+"/out/", "STACKBEAT_HZ=1000", "STACKBEAT_ENGINE=timer")
	check(os.WriteFile(keys+"/user.pub", []byte(`restrict,command="echo welcome" `+readSource(keys+"/user.pub")), 0o600))
	p.start()
	awaitListener(t, "tcp", address)
	for range 5 {
		if said := shell(t, keys, tool(t, "ssh"), "-q", "-F", "/dev/null", "-i", "user", "-oBatchMode=yes", "-oStrictHostKeyChecking=no",
			"-oUserKnownHostsFile=/dev/null", "ssh://root@"+address); !strings.Contains(said, "welcome") {
			t.Errorf("sshd said %q", said)
		}
	}
	check(p.cmd.Process.Signal(syscall.SIGTERM))
	p.end()
}

func runsHelpers(t *testing.T, count, milliseconds int, flags ...string) *process {
	script := fmt.Sprintf("i=0; while [ $i -lt %d ]; do %s helps %d; i=$((i+1)); done; read x || :", count, hostPath("children"), milliseconds)
	return command(t, append(append([]string{"run", "-q"}, flags...), "sh", "-c", script)...)
}

func TestAccuracyOfHelpersUnderRun(t *testing.T) {
	p := runsHelpers(t, 400, 3, "-o", "out/", "--interval", "1h").runQuietly()
	s := readSamples(t, p.glob("out/*")...)
	judge(t, "brief_work", s.under("brief_work").total(), exactly(p.fact("brief_work")), doubtful(400, tick)*3, s)
	allHave(t, s.under("brief_work"), "recovered", "", "thread_name", "children")
	if files := p.glob("out/*children*"); len(files) > 2 || distinct(s.under("brief_work"), "child_pid") < 20 || s.under("[stackbeat]").total() == 0 {
		t.Errorf("%v:%v", files, s)
	}
}

func TestRunPushesForHelpersAsItGoes(t *testing.T) {
	t.Parallel()
	r := newReceiver(t, nil)
	p := runsHelpers(t, 20, 30, "--endpoint", r.URL, "--interval", "2s").start()
	eventually(t, "a push", func() bool { return len(r.samples().under("brief_work")) > 0 })
	p.wait()
	// One that a busy machine holds up for a whole interval pushes for itself.
	if s := r.samples().under("brief_work"); distinct(s, "service_instance_id") > 3 || distinct(s, "child_pid") != 1 {
		t.Errorf("each has a series of its own:%v", s)
	}
}

func TestRunSaysWhenTimeIsMissing(t *testing.T) {
	t.Parallel()
	command(t, "run", "-o", "a.folded", "sh", "-c", "LD_PRELOAD= STACKBEAT_OUTPUT= STACKBEAT_JOURNAL= "+hostPath("children")+" helps 500; :").
		run().logsOnce("the profile has 0.", "s of CPU time")
}
