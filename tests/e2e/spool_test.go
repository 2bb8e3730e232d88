//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func spooling(t *testing.T, url, spool string, scenario ...string) *process {
	return pushingToo(t, url, scenario...).with("STACKBEAT_SPOOL="+spool, "STACKBEAT_AUTH_TOKEN=hunter2hunter2")
}

func TestSpoolSurvivesAKill(t *testing.T) {
	t.Parallel()
	spool := filepath.Join(scratch(t), "spool")
	killed := spooling(t, newReceiver(t, always(hang)).URL, spool, "works_until_told").start()
	eventually(t, "a few profiles", func() bool { return len(must(filepath.Glob(spool+"/*.spool"))) >= 5 })
	check(killed.cmd.Process.Signal(syscall.SIGKILL))
	killed.end()
	killedAt, files := time.Now().UnixNano(), must(filepath.Glob(spool+"/*.spool"))
	for _, path := range append(files, spool) {
		if info := must(os.Stat(path)); info.Mode().Perm()&0o077 != 0 || !info.IsDir() && strings.Contains(readSource(path), "hunter2") {
			t.Errorf("%s is not private: %v", path, info.Mode())
		}
	}

	// Three processes race for the files, and each must be sent by exactly one.
	r := newReceiver(t, nil)
	var heirs []*process
	for range 3 {
		heirs = append(heirs, spooling(t, r.URL, spool, "counts", "0").start())
	}
	for _, heir := range heirs {
		heir.wait()
	}
	inherited := 0
	for _, one := range r.stored() {
		if one.start < killedAt {
			inherited++
		}
	}
	if left := must(filepath.Glob(spool + "/*.spool")); inherited != len(files) || len(left) > 0 {
		t.Errorf("%d of %d arrived with their own times; left: %v", inherited, len(files), left)
	}
	killed.sees(r.samples(), "work")
}

func TestSpoolSurvivesAJail(t *testing.T) {
	t.Parallel()
	needRoot(t)
	const service = "STACKBEAT_SERVICE=jailed"
	spool, r := scratch(t), newReceiver(t, nil)
	jailed := host(t, "process", "enters_jail").pushingTo(newReceiver(t, always(status(503, ""))).URL, "STACKBEAT_SPOOL="+spool, service).run()
	// A spool's files are their owner's, and the jail has changed the user.
	for _, path := range must(filepath.Glob(spool + "/*.spool")) {
		check(os.Chown(path, 0, 0))
	}
	spooling(t, r.URL, spool, "counts", "0").with(service).runQuietly()
	jailed.sees(r.samples(), "work")
}

// These files were written by format version 1, and every later release must deliver them.
func TestStoredSpoolIsDelivered(t *testing.T) {
	for protocol, stored := range map[string]int64{"pyroscope": 599959590, "otlp": 606060600, "otlp-grpc": 606060600, "parca": 599959590} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			spool, r := scratch(t), newReceiver(t, nil)
			check(os.CopyFS(spool, os.DirFS("testdata/spool-v1")))
			spooling(t, r.URL, spool, "counts", "0").with("STACKBEAT_PROTOCOL=" + protocol).runQuietly()
			if got := r.samples().under("working_thread").total(); got != stored {
				t.Errorf("%d ns arrived:%v", got, r.samples())
			}
		})
	}
}

func TestSpoolOutlastsAWrongTokenOrURL(t *testing.T) {
	t.Parallel()
	spool := scratch(t)
	check(os.CopyFS(spool, os.DirFS("testdata/spool-v1")))
	stored := must(filepath.Glob(spool + "/*"))
	for _, code := range []int{302, 401, 403, 404} {
		r := newReceiver(t, always(status(code, "no")))
		p := spooling(t, r.URL, spool, "lingers", "60").start()
		eventually(t, "many attempts", func() bool { return len(r.seen()) > 6 })
		p.wait().logsOnce("keeping all profiles").logsOnce("stackbeat:")
	}
	for _, path := range stored {
		must(os.Stat(path))
	}
}
