//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func remembering(t *testing.T, settings ...string) service {
	address := reserveAddress(t)
	p := timed(t, "has_phases_and_lives", "STACKBEAT_OUTPUT=", "STACKBEAT_RECENT=1h", "STACKBEAT_LISTEN="+address).with(settings...)
	return service{p.start().awaitFact("done"), address}
}

func TestTheRecentPastHasItsTimes(t *testing.T) {
	t.Parallel()
	for name, interval := range map[string]string{"in the open interval": "1h", "in closed ones": "50ms"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := remembering(t, "STACKBEAT_INTERVAL="+interval)
			command(t, "record", s.pid(), "--last", "1h", "--profiles", "cpu,wall,heap", "-o", s.path("past.pb.gz")).run().logsOnce("has only the last")
			s.isCutAtItsMiddle(s.glob("past.pb.gz*")...)

			since := time.Since(time.Unix(0, s.fact("middle")))
			late := s.profile(fmt.Sprintf("profile?last=%.3f", since.Seconds()))
			if found := fromPprof(late, nil); late.TimeNanos < s.fact("middle")-int64(10*time.Millisecond) || len(found.under("early_work")) > 0 {
				t.Errorf("from %d, and not %d:%v", late.TimeNanos, s.fact("middle"), found)
			}
			s.wait()
		})
	}
}

func TestWhatIsOlderThanTheRecentPastIsForgotten(t *testing.T) {
	t.Parallel()
	s := remembering(t, "STACKBEAT_RECENT=300ms", "STACKBEAT_INTERVAL=50ms")
	time.Sleep(400 * time.Millisecond)
	past := s.profile("wall?last=3600")
	if found := fromPprof(past, nil); past.DurationNanos != int64(300*time.Millisecond) || len(found.under("has_phases_and_lives")) == 0 || len(found.under("late_work")) > 0 {
		t.Errorf("%d:%v", past.DurationNanos, found)
	}
	s.wait()
}

func TestAskingForThePastSaysWhatIsMissing(t *testing.T) {
	t.Parallel()
	s := remembering(t)
	for path, want := range map[string]string{
		"block?last=5": "lock is not among them", "goroutine?last=5": "not among them", "profile?last=soon": "last must be",
		"profile?last=5&seconds=5": "neither seconds nor hz",
	} {
		if got := s.get("/debug/pprof/" + path); got.StatusCode/100 != 4 || !strings.Contains(string(got.body), want) {
			t.Errorf("%s: %s %s", path, got.Status, got.body)
		}
	}
	command(t, "record", s.pid(), "--last", "5s", "-d", "5s").exits(2).logsOnce("neither --duration nor --hz")
	s.wait()
	s = startService(t)
	command(t, "record", s.pid(), "--last", "60s").exits(1).logsOnce("STACKBEAT_TIMELINE=on")
	s.wait()
}

func TestAWindowHasItsTimes(t *testing.T) {
	t.Parallel()
	s := startService(t, "STACKBEAT_TIMELINE=on", "STACKBEAT_RECENT=0").does("busy")
	command(t, "record", s.pid(), "-q", "-d", "1s", "--profiles", "wall", "-o", s.path("window.pb.gz")).runQuietly()
	whole, part := folded(t, s.path("window.pb.gz")), folded(t, "--to", "500ms", s.path("window.pb.gz"))
	if part.total() == 0 || part.total() >= whole.total() {
		t.Errorf("%v\nof%v", part, whole)
	}
	s.awaitStatus("profiling", "standing by")
	s.wait()
}

func TestAProgramSavesItsOwnPast(t *testing.T) {
	t.Parallel()
	p := host(t, "stalls", "saves_its_past").withHooks("cpu,wall,heap").with("STACKBEAT_OUTPUT=", "STACKBEAT_INTERVAL=200ms", "STACKBEAT_RECENT=1h", "STACKBEAT_BUDGET=off").run()
	p.isCutAtItsMiddle(p.glob("all.pb.gz*")...)
	p.isCutAtItsMiddle(p.path("saved/" + pidOf(p)))
	if files := p.glob("thrice/*.cpu.pb.gz"); len(files) != 3 {
		t.Error(files)
	}
}

func TestSavingKeepsToTheBudget(t *testing.T) {
	t.Parallel()
	host(t, "stalls", "saves_without_end").with("STACKBEAT_TIMELINE=on", "STACKBEAT_BUDGET=1%").run().logsOnce("used up STACKBEAT_BUDGET")
}

func TestSavingOutlastsStopsAndForks(t *testing.T) {
	t.Parallel()
	p := host(t, "stalls", "saves_while_it_stops_and_forks").with("STACKBEAT_TIMELINE=on", "STACKBEAT_LOG=off", "STACKBEAT_BUDGET=off", "STACKBEAT_EXIT_TIMEOUT=1m").run()
	for _, name := range []string{"often.pb.gz", "child.pb.gz"} {
		if past := readPprof(t, p.path(name)); past.DurationNanos > int64(100*time.Millisecond) {
			t.Errorf("%s: %v", name, past)
		}
	}
}
