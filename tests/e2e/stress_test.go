//go:build linux

package e2e

import (
	"fmt"
	"testing"
)

func stress(t *testing.T, name string, seconds int) *process {
	return host(t, name, "everything", fmt.Sprint(seconds), hostPath("libplugin_a.so"), hostPath("libplugin_b.so")).
		with("STACKBEAT_INTERVAL=200ms", "STACKBEAT_LOG=error")
}

func TestStressHost(t *testing.T) {
	r := newReceiver(t, nil)
	p := stress(t, "stress", shortOrLong(6, 600)).withHooks(everyKind).with("STACKBEAT_HZ=1000", "STACKBEAT_ENDPOINT="+r.URL).runQuietly()
	p.seesInOwnFile("throw_exceptions", "walk_loader", "allocate", "plugin_a_work", "plugin_b_work")
	for kind, function := range map[string]string{"wall": "fork_children", "heap": "allocate", "lock": "share_a_lock"} {
		p.sees(readSamples(t, p.path("cpu.pb.gz."+kind)), function)
	}
}

func TestStressHostWithTheSuspendEngine(t *testing.T) {
	p := stress(t, "stress", shortOrLong(4, 300)).suspending().withHooks(everyKind).with("STACKBEAT_HZ=1000").runQuietly()
	p.seesInOwnFile("throw_exceptions", "walk_loader", "allocate")
}

// Only the threads that stay busy are judged. Much of the others' time is rightly [unsampled].
func TestAccuracyUnderStress(t *testing.T) {
	p := stress(t, "stress", 3).withHooks(everyKind).runQuietly()
	for _, thread := range []string{"exceptions", "loader", "allocator"} {
		p.hasTimeOf(thread, p.samples().withStacks().labelled("thread_name", thread))
	}
}
