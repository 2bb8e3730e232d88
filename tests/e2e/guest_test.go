//go:build guest

package e2e

import (
	"strings"
	"syscall"
	"testing"
)

// This takes all the memory there is, so it is only built for a machine of its own.
func TestOutOfMemoryKill(t *testing.T) {
	p := command(t, "run", "-o", "all.pb.gz", "--profiles", "cpu,heap", "--heap-rate", "128KB", "--interval", "3s", hostPath("dying"), "leaks").start().diesOf(syscall.SIGKILL)
	if !strings.Contains(readSource("/proc/vmstat"), "\noom_kill 1\n") {
		t.Error("the kernel has not killed it")
	}
	p.logsOnce("Killed", "recovered").logsOnce("memory held")
	_, table, _ := strings.Cut(p.stderr.String(), "memory held")
	held, leaked := column(t, p.path("all.pb.gz.heap"), "inuse_space").under("leak").total(), p.fact("leaked")
	// Of 5,000 samples, 10% is nine standard deviations; the last 200 ms are up to 3%.
	t.Logf("%d bytes of %d:\n%s", held, leaked, table)
	if !strings.HasSuffix(strings.Split(table, "\n")[2], " leak") || held < leaked*9/10 || held > leaked*11/10 {
		t.Error("the leak is not named, or not within 10%")
	}
}
