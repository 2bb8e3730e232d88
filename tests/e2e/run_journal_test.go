//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// runUntilAllKinds starts "works" under run, and waits until its journal has every kind.
func runUntilAllKinds(t *testing.T, flags ...string) *process {
	p := command(t, slices.Concat([]string{"run", "--profiles", allKinds, "--heap-rate", "1KB", "--hz", "250"}, flags,
		[]string{hostPath("dying"), "works"})...).start().awaitFact("step")
	temporary, _ := strings.CutPrefix(p.env[len(p.env)-1], "TMPDIR=")
	awaitAllKinds(t, filepath.Dir(must(filepath.Glob(temporary + "/*/*.journal"))[0]))
	return p
}

func TestRunAddsWhatWasLeftToTheFile(t *testing.T) {
	for _, interval := range []string{"1h", "700ms"} {
		t.Run(interval, func(t *testing.T) {
			t.Parallel()
			p := runUntilAllKinds(t, "-o", "out.pb.gz", "--interval", interval, "--labels", "a=1")
			eventually(t, "a file", func() bool { return interval == "1h" || len(p.glob("*.lock")) > 0 })
			if status := p.endsBy("fault"); status.Signal() != syscall.SIGSEGV || len(p.glob("*")) != 4 {
				t.Fatalf("%v, %v", p.cmd.ProcessState, p.glob("*"))
			}
			p.logsOnce("Segmentation fault", "recovered").logsOnce("memory held").logsOnce("%", " keep")
			allocations, held := column(t, p.path("out.pb.gz.heap"), "alloc_objects"), column(t, p.path("out.pb.gz.heap"), "inuse_objects").under("keep")
			early := allocations.labelled("recovered", "").total() > 0
			if countSteps(t, allocations) == 0 || held.total() != 10 || held.labelled("recovered", "true").total() != 10 || early != (interval != "1h") {
				t.Errorf("held:%v", held)
			}
			allHave(t, readSamples(t, p.path("out.pb.gz")).under("compute"), "a", "1")
		})
	}
}

func TestRunRemovesWhatItsProgramLeftHalfWritten(t *testing.T) {
	t.Parallel()
	p := command(t, "run", "-o", "out.pb.gz", "--", "sh", "-c", ": >.$$.0f.stackbeat-tmp; : >.1.0f.stackbeat-tmp").exits(0)
	if left := p.glob(".*-tmp"); len(left) != 1 || left[0] != p.path(".1.0f.stackbeat-tmp") {
		t.Errorf("%v are left", left)
	}
}

func TestRunRecoversForEveryDestination(t *testing.T) {
	r := newReceiver(t, nil)
	for name, each := range map[string]struct {
		flags []string
		read  func(*process) samples
	}{
		"directory": {[]string{"-o", "out/"}, func(p *process) samples { return readSamples(p.t, p.glob("out/*.cpu.pb.gz")...) }},
		"folded":    {[]string{"-o", "all.folded"}, func(p *process) samples { return parseFolded(readSource(p.path("all.folded"))) }},
		"otlp":      {[]string{"-o", "o.pb.gz", "--output-format", "otlp"}, func(p *process) samples { return reported(p.t, p.dir, "cpu") }},
		"push":      {[]string{"--endpoint", r.URL}, func(*process) samples { return r.samples() }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := runUntilAllKinds(t, append(each.flags, "--interval", "1h")...)
			if status := p.endsBy("exit_group"); status.ExitStatus() != 3 || len(each.read(p).under("compute")) == 0 {
				t.Errorf("%v after:\n%s", p.cmd.ProcessState, p.stderr.String())
			}
			p.logsOnce("exited with status 3", "recovered")
		})
	}
}

func TestRunKeepsWhatCameBeforeAnExec(t *testing.T) {
	t.Parallel()
	p := runUntilAllKinds(t, "-q", "-o", "out.pb.gz", "--interval", "1h")
	if status := p.endsBy("exec"); status != 0 || p.stderr.String() != "" || len(readSamples(t, p.path("out.pb.gz")).under("compute")) == 0 {
		t.Errorf("%v after:\n%s", p.cmd.ProcessState, p.stderr.String())
	}
}

func TestRunWritesForWorkersThatCannot(t *testing.T) {
	needRoot(t)
	for _, output := range []string{"all.folded", "out/", "cpu.pb.gz"} {
		t.Run(output, func(t *testing.T) {
			t.Parallel()
			p := command(t, "run", "-q", "-o", output, "--interval", "100ms", hostPath("dying"), "has_workers")
			check(os.Chmod(p.dir, 0o755))
			p.runQuietly()
			if output == "all.folded" {
				p.sees(parseFolded(readSource(p.path(output))), "compute")
				return
			}
			s := readSamples(t, append(p.glob("cpu.pb.gz*"), p.glob("out/*")...)...)
			// Each of the three may have had one sample ahead of its time.
			used := p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime()
			if p.sees(s, "compute"); s.total() < p.fact("compute")-int64(2*p.gap) || s.total() > int64(used)+int64(3*p.gap) {
				t.Errorf("%v were used, %d ns of them by the workers:%v", used, p.fact("compute"), s)
			}
		})
	}
}

func TestRunFillsTheGapsInADirectory(t *testing.T) {
	t.Parallel()
	needRoot(t)
	p := command(t, "run", "-q", "-o", "out/", hostPath("dying"), "lends_its_rights").runQuietly()
	p.sees(readSamples(t, p.glob("out/*")...), "compute", "compute_again")
}

func TestRunTakesNoOtherJournalIntoAPage(t *testing.T) {
	t.Parallel()
	s := storedJournal(t, slices.Clone)
	if command(t, "run", "-o", "a.html", "true").with("STACKBEAT_JOURNAL=" + s.journals).run(); len(s.left()) != 1 {
		t.Error("the journal is gone")
	}
}
