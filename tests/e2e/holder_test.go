//go:build linux

package e2e

import (
	"strings"
	"testing"
)

// blamesTheHolder takes a host with the lock and holder profiles, whose waiters have timed themselves.
func (p *process) blamesTheHolder(waiter, holder string) {
	p.t.Helper()
	within := func(s samples, name string) int64 {
		return s.where(func(one sample) bool { return strings.Contains(strings.Join(one.stack, ";"), name) }).total()
	}
	waits, blame := p.samples(), readSamples(p.t, p.path("cpu.pb.gz.holder"))
	waited := float64(p.fact("waited"))
	seen, blamed := float64(within(waits, waiter))/waited, float64(within(blame, holder))/waited
	p.t.Logf("%.1f%% of the waits are seen, and %.1f%% are blamed on the holder", 100*seen, 100*blamed)
	if seen < 0.9 || seen > 1.1 || blamed < 0.9 || float64(blame.total()) > 1.1*waited {
		p.t.Errorf("of %.0f ns, the waits are%v\nand the blame is%v", waited, waits, blame)
	}
}

func TestAccuracyOfHolders(t *testing.T) {
	for _, lock := range []string{"mutex", "rwlock", "mtx", "semaphore", "abseil"} {
		t.Run(lock, func(t *testing.T) {
			if lock == "abseil" && !strings.Contains(readSource(hostPath("holders")), "libabsl") {
				skip(t, "libabsl-dev")
			}
			p := host(t, "holders", lock).withHooks("lock,holder").runQuietly()
			p.blamesTheHolder("holds_briefly", "holds_long")
			if first := rowsOf(t, "--type", "delay", p.path("cpu.pb.gz.holder"))[0]; !strings.Contains(first.Name, "unlock") && !strings.Contains(first.Name, "holds_long") {
				t.Errorf("the table leads with %+v", first)
			}
			sameStacks(t, folded(t, append(p.glob("cpu.pb.gz*"), "--type", "delay")...), folded(t, p.path("cpu.pb.gz")))
		})
	}
}

func TestIdleThreadsAreNoContention(t *testing.T) {
	t.Parallel()
	p := host(t, "holders", "idles").withHooks("lock,holder").with("STACKBEAT_LOCK_RATE=1us").runQuietly()
	if s := readSamples(t, p.glob("cpu.pb.gz*")...); len(s) > 0 {
		t.Error(s)
	}
}

func TestOtherCallsPassTheLockHooksUnharmed(t *testing.T) {
	t.Parallel()
	host(t, "holders", "makes_other_calls").unprofiled().runQuietly()
	p := host(t, "holders", "makes_other_calls").withHooks("holder").runQuietly()
	if s := p.samples(); len(s) > 0 {
		t.Errorf("a cancelled waiter has left a debt:%v", s)
	}
}

func TestFutexesWithoutSymbolsAreMentioned(t *testing.T) {
	t.Parallel()
	p := host(t, "holders", "idles").withHooks("lock")
	shell(t, p.dir, tool(t, "objcopy"), "--strip-all", hostPath("holders"), "holders")
	p.cmd.Path = p.path("holders")
	p.run().logsOnce("cannot see the locks of this program", "unstripped")
}
