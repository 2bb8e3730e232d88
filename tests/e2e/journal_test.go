//go:build linux

package e2e

import (
	"bytes"
	"fmt"
	"math/rand"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

const allKinds = "cpu,wall,heap,lock"

// A site is where a service keeps its journals and its profiles, from one start to the next.
type site struct {
	t                *testing.T
	journals, output string
}

func newSite(t *testing.T) site {
	dir := scratch(t)
	return site{t, dir + "/journals", dir + "/profiles/"}
}

func (s site) program(path, scenario string) *process {
	return program(s.t, path, scenario).withHooks(allKinds).with("STACKBEAT_JOURNAL="+s.journals, "STACKBEAT_OUTPUT="+s.output,
		"STACKBEAT_INTERVAL=1h", "STACKBEAT_HEAP_RATE=1KB", "STACKBEAT_HZ=250", "STACKBEAT_SERVICE=victim", "STACKBEAT_SYMBOLS=names")
}

func (s site) host(scenario string) *process { return s.program(hostPath("dying"), scenario) }

// successor is another program, so that it has none of the victim's code mapped.
func (s site) successor() *process {
	return program(s.t, "/bin/true").with("STACKBEAT_JOURNAL="+s.journals, "STACKBEAT_OUTPUT="+s.output)
}

func (s site) left() []string { return must(filepath.Glob(s.journals + "/*")) }

func (s site) column(kind, name string) (all samples) {
	for _, path := range must(filepath.Glob(s.output + "stackbeat.victim.*." + kind + ".pb.gz")) {
		all = append(all, column(s.t, path, name)...)
	}
	return all
}

// reported is what the command reads in a directory now, as folded text.
func reported(t *testing.T, dir, sampleType string) samples {
	p := command(t, "report", "--folded", "--type", sampleType, dir)
	p.start().end()
	return parseFolded(p.stdout.String())
}

// awaitAllKinds waits until the journal of "works" has a sample of each.
func awaitAllKinds(t *testing.T, dir string) {
	for sampleType, function := range map[string]string{"cpu": "compute", "wall": "hold_lock", "alloc_space": "step", "delay": "wait_for_lock"} {
		eventually(t, function, func() bool { return len(reported(t, dir, sampleType).under(function)) > 0 })
	}
}

func (p *process) endsBy(how string) syscall.WaitStatus {
	fmt.Fprintln(p.stdin, how)
	return p.end()
}

// countSteps requires the steps from the first to some last one, once each. It returns that one.
func countSteps(t *testing.T, allocations samples) int {
	t.Helper()
	counts := map[int64]int64{}
	for _, each := range allocations.where(func(s sample) bool { return s.labels["span_id"] != "" }) {
		counts[must(strconv.ParseInt(each.labels["span_id"], 16, 64))] += each.value
	}
	for number := range int64(len(counts)) {
		if counts[number+1] != 1 {
			t.Errorf("step %d of %d was counted %d times", number+1, len(counts), counts[number+1])
			break
		}
	}
	return len(counts)
}

func TestTheSuccessorExportsWhatTheDeadLeft(t *testing.T) {
	for how, status := range map[string]syscall.WaitStatus{"kill": 9, "fault": 11, "abort": 6, "exit_group": 3 << 8, "exec": 0} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			s, began := newSite(t), time.Now()
			p := s.host("works").with("STACKBEAT_LABELS=who=dead").start()
			awaitAllKinds(t, s.journals)
			if mode := must(os.Stat(s.left()[0])).Mode(); mode != 0o600 {
				t.Errorf("the journal has mode %v", mode)
			}
			if got := p.endsBy(how); got&^0x80 != status || p.stderr.String() != "" {
				t.Errorf("%v: %s", p.cmd.ProcessState, p.stderr.String())
			}
			ended := time.Now()
			for range 2 {
				s.successor().with("STACKBEAT_LABELS=who=alive").runQuietly()
			}
			isDead := func(x samples) samples { return x.labelled("recovered", "true").labelled("who", "dead") }
			cpu, wall := isDead(s.column("cpu", "cpu")), isDead(s.column("wall", "wall"))
			if running := wall.labelled("state", "running").under("compute").total(); running == 0 || running != cpu.under("compute").total() ||
				len(wall.labelled("state", "waiting").under("hold_lock")) == 0 || len(isDead(s.column("lock", "delay")).under("wait_for_lock")) == 0 ||
				isDead(s.column("heap", "inuse_objects")).under("keep").total() != 10 || countSteps(t, s.column("heap", "alloc_objects")) == 0 {
				t.Errorf("something is missing:%v%v%v", cpu, wall, s.column("heap", "inuse_objects"))
			}
			allWhole(t, cpu.under("compute"))
			first := readPprof(t, must(filepath.Glob(fmt.Sprint(s.output, "*.", p.fact("pid"), ".lock.pb.gz")))[0])
			if first.TimeNanos < began.UnixNano() || first.DurationNanos <= 0 || first.TimeNanos+first.DurationNanos > ended.UnixNano() || len(s.left()) > 0 {
				t.Errorf("from %d for %d, and %v is left", first.TimeNanos, first.DurationNanos, s.left())
			}
		})
	}
}

// Each victim is the successor of the last, so the kills also land in recoveries and in exports.
func TestKillsAtRandomMoments(t *testing.T) {
	const chains = 4
	var mutex sync.Mutex
	var losses []time.Duration
	t.Cleanup(func() {
		slices.Sort(losses)
		t.Logf("%d kills; the median loss was %v, and the worst %v", len(losses), losses[len(losses)/2], losses[len(losses)-1])
	})
	for chain := range int64(chains) {
		t.Run(fmt.Sprint(chain), func(t *testing.T) {
			t.Parallel()
			s, random := newSite(t), rand.New(rand.NewSource(seed(t)*chains+chain))
			var victims []*process
			for i := range shortOrLong(40, 500) / chains {
				p := s.host("works").with(fmt.Sprint("STACKBEAT_LABELS=victim=", i), "STACKBEAT_INTERVAL="+[]string{"20ms", "150ms", "1h"}[i%3]).start()
				victims = append(victims, p)
				eventually(t, "a first record", func() bool {
					own := must(filepath.Glob(fmt.Sprint(s.journals, "/*-", p.cmd.Process.Pid, "-*")))
					return len(own) == 1 && bytes.Contains(must(os.ReadFile(own[0])), []byte("dying+0x"))
				})
				time.Sleep(time.Duration(random.Int63n(int64(400 * time.Millisecond))))
				check(p.cmd.Process.Kill())
				if p.diesOf(syscall.SIGKILL); p.stderr.String() != "" {
					t.Error(p.stderr.String())
				}
			}
			s.successor().runQuietly()
			allocations, cpu := s.column("heap", "alloc_objects"), s.column("cpu", "cpu")
			for i, p := range victims {
				own := allocations.labelled("victim", fmt.Sprint(i))
				used := p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime()
				// Each of its three threads may have had a sample ahead of its time.
				if seen := time.Duration(cpu.labelled("victim", fmt.Sprint(i)).total()); len(own) == 0 || seen > used+3*10*time.Millisecond {
					t.Errorf("victim %d used %v, and has %v and:%v", i, used, seen, own)
				}
				if steps := countSteps(t, own); strings.Contains(p.stdout.String(), "fact step ") {
					times := p.facts("step")
					mutex.Lock()
					losses = append(losses, time.Duration(times[len(times)-1]-times[min(steps, len(times)-1)]))
					mutex.Unlock()
				}
			}
			if len(s.left()) > 0 {
				t.Errorf("%v is left", s.left())
			}
		})
	}
}

func TestALongRunKeepsItsJournalShort(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	p := s.host("floods").with("STACKBEAT_PROFILES=heap").start().awaitFact("steps")
	eventually(t, "the last steps", func() bool {
		return reported(t, s.journals, "alloc_objects").under("step").total() == p.fact("steps")%1000
	})
	p.endsBy("kill")
	// The spans alone come to more.
	if size := must(os.Stat(s.left()[0])).Size(); size > 1<<20 {
		t.Errorf("the journal has %d bytes", size)
	}
	s.successor().runQuietly()
	if steps := countSteps(t, s.column("heap", "alloc_objects")); int64(steps) != p.fact("steps") {
		t.Errorf("%d steps", steps)
	}
}

func TestReportReadsAJournalAndLeavesIt(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	p := s.host("frees_and_rests").with("STACKBEAT_PROFILES=heap").start().awaitFact("kept")
	holds := func() int64 { return reported(t, s.journals, "inuse_objects").under("keep").total() }
	eventually(t, "the block", func() bool { return holds() == 1 })
	s.successor().runQuietly() // which must leave the living alone
	fmt.Fprintln(p.stdin)
	eventually(t, "its release", func() bool { return holds() == 0 })
	p.endsBy("kill")
	before := must(os.ReadFile(s.left()[0]))
	command(t, "report", "--type", "alloc_space", "--label", "recovered=true", s.left()[0]).runQuietly().prints("keep")
	if !bytes.Equal(before, must(os.ReadFile(s.left()[0]))) || len(s.column("heap", "alloc_space")) > 0 {
		t.Error("the journal was consumed")
	}
}

func TestReportTakesTheHeapFromTheJournalAlone(t *testing.T) {
	for _, output := range []string{"/", "/whole.pb.gz"} {
		t.Run(output, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			p := s.host("works").with("STACKBEAT_OUTPUT="+s.journals+output, "STACKBEAT_INTERVAL=500ms").start()
			eventually(t, "a file", func() bool { return len(must(filepath.Glob(s.journals+"/*.lock*"))) > 0 })
			p.endsBy("kill")
			if held := reported(t, s.journals, "inuse_objects").under("keep"); held.total() != 10 {
				t.Errorf("want 10 blocks:%v", held)
			}
		})
	}
}

func TestAJournalIsPushedUnderItsOwnName(t *testing.T) {
	for _, protocol := range []string{"pyroscope", "otlp"} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			s, r := newSite(t), newReceiver(t, nil)
			p := s.host("works").start()
			awaitAllKinds(t, s.journals)
			p.endsBy("kill")
			s.successor().pushingTo(r.URL, "STACKBEAT_PROTOCOL="+protocol).runQuietly()
			var own samples
			for _, each := range r.stored() {
				separator := map[string]string{"pyroscope": "_", "otlp": "."}[protocol]
				if each.series["service"+separator+"name"] == "victim" && each.series["process"+separator+"pid"] == fmt.Sprint(p.fact("pid")) {
					own = append(own, each.samples...)
				}
			}
			if len(own.labelled("recovered", "true").under("compute")) == 0 || len(s.left()) > 0 {
				t.Errorf("%v is left after:%v", s.left(), r.samples())
			}
		})
	}
}

func TestAJournalIsNeverNamedFromAnotherBuild(t *testing.T) {
	for _, name := range []string{"dying", "dying_without_build_id"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			path := copyFile(hostPath(name), scratch(t)+"/service")
			p := s.program(path, "works").start()
			awaitAllKinds(t, s.journals)
			p.endsBy("kill")
			// The same size and layout, with one function renamed.
			code := bytes.ReplaceAll(must(os.ReadFile(path)), []byte("\x00compute\x00"), []byte("\x00imposer\x00"))
			if note := bytes.Index(code, []byte("\x03\x00\x00\x00GNU\x00")); name == "dying" {
				code[note+8]++
			}
			check(os.WriteFile(path, code, 0o755))
			s.successor().runQuietly()
			all := s.column("cpu", "cpu")
			if text := all.String(); len(all.under("imposer")) > 0 || len(all.under("works")) > 0 || !strings.Contains(text, "service+0x") {
				t.Errorf("want offsets:%v", all)
			}
		})
	}
}

func TestRootReadsNoFileOfAnotherUserForAJournal(t *testing.T) {
	t.Parallel()
	needRoot(t)
	s := newSite(t)
	path := copyFile(hostPath("dying"), scratch(t)+"/service")
	p := s.program(path, "works_as_nobody").start()
	eventually(t, "a sample", func() bool { return len(reported(t, s.journals, "cpu").under("compute")) > 0 })
	p.endsBy("kill")
	check(os.Chown(path, 65534, 65534))
	if all := reported(t, s.journals, "cpu"); len(all) == 0 || len(all.under("compute")) > 0 {
		t.Errorf("want offsets:%v", all)
	}
	s.program(path, "rests").runQuietly() // has that build mapped itself
	if all := s.column("cpu", "cpu"); len(all.labelled("recovered", "true").under("compute")) == 0 {
		t.Errorf("want names:%v", all)
	}
}

func TestAJournalThatCannotBeHadCostsOneLine(t *testing.T) {
	t.Parallel()
	host(t, "threads", "one_thread").with("STACKBEAT_JOURNAL=/dev/null/x").run().
		logsOnce("stackbeat").logsOnce("cannot keep a journal", "Not a directory").seesInOwnFile("work")
	r, s := newReceiver(t, nil), newSite(t)
	p := program(t, tool(t, "prlimit"), "--fsize=200", "env", "LD_PRELOAD="+library(), hostPath("threads"), "one_thread").with("LD_PRELOAD=").
		pushingTo(r.URL, "STACKBEAT_JOURNAL="+s.journals, "STACKBEAT_INTERVAL=100ms").run()
	if p.logsOnce("stackbeat").logsOnce("cannot keep a journal", "too large").sees(r.samples(), "work"); len(s.left()) > 0 {
		t.Errorf("%v is left", s.left())
	}
}

func TestAJournalWaitsForOneWhoCanWrite(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	p := s.host("works").with("STACKBEAT_OUTPUT=/dev/null/x/").start()
	awaitAllKinds(t, s.journals)
	p.wait()
	s.successor().with("STACKBEAT_OUTPUT=/dev/null/x/").run()
	s.successor().runQuietly()
	if steps := countSteps(t, s.column("heap", "alloc_objects")); steps == 0 || len(s.left()) > 0 {
		t.Errorf("%d steps, and %v is left", steps, s.left())
	}
}

func storedJournal(t *testing.T, change func([]byte) []byte) site {
	s := newSite(t)
	stored := must(filepath.Glob("testdata/journal-v1/*.journal"))[0]
	check(os.Mkdir(s.journals, 0o700))
	check(os.WriteFile(filepath.Join(s.journals, filepath.Base(stored)), change(must(os.ReadFile(stored))), 0o600))
	return s
}

func TestStoredJournalIsExported(t *testing.T) {
	t.Parallel()
	s := storedJournal(t, slices.Clone)
	s.successor().runQuietly()
	var totals strings.Builder
	for _, each := range [][2]string{{"cpu", "cpu"}, {"wall", "wall"}, {"heap", "alloc_objects"}, {"heap", "inuse_space"}, {"lock", "delay"}} {
		fmt.Fprintln(&totals, each[1], s.column(each[0], each[1]).labelled("zone", "north").total())
	}
	if want := readSource("testdata/journal-v1/totals"); totals.String() != want || countSteps(t, s.column("heap", "alloc_objects")) == 0 {
		t.Errorf("got\n%swant\n%s", &totals, want)
	}
}

func TestDamagedAndNewerJournals(t *testing.T) {
	t.Parallel()
	torn := storedJournal(t, func(data []byte) []byte { return data[:len(data)-5] })
	if torn.successor().runQuietly(); countSteps(t, torn.column("heap", "alloc_objects")) == 0 {
		t.Error("a torn record cost the earlier ones")
	}
	damaged := storedJournal(t, func(data []byte) []byte { return data[3:] })
	command(t, "report", damaged.journals).exits(1).logsOnce("is a damaged journal")
	damaged.successor().run().logsOnce("deleting the damaged journal")
	newer := storedJournal(t, func(data []byte) []byte { data[8]++; return data })
	command(t, "report", newer.journals).exits(1).logsOnce("a later version")
	if newer.successor().run().logsOnce("a later version"); len(newer.left()) != 1 || len(damaged.left()) != 0 {
		t.Errorf("%v and %v are left", newer.left(), damaged.left())
	}
}

func TestWaitsAfterAChangeOfUser(t *testing.T) {
	t.Parallel()
	needRoot(t)
	s := newSite(t)
	p := s.host("works_as_nobody").start()
	eventually(t, "a wait of the first thread", func() bool { return len(reported(t, s.journals, "wall").under("usleep").under("works")) > 0 })
	eventually(t, "a warning for the others", func() bool { return strings.Contains(p.stderr.String(), "not dumpable") })
	p.endsBy("kill")
	p.logsOnce("stackbeat")
}
