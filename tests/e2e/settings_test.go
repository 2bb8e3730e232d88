//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestValuesAsPeopleTypeThem(t *testing.T) {
	t.Parallel()
	p := host(t, "threads", "one_thread").with("STACKBEAT_OUTPUT= \"cpu.pb.gz\"\r", "STACKBEAT_HZ='50 Hz'\r",
		"STACKBEAT_SYMBOLS=Names  # no lines", "STACKBEAT_INTERVAL=", "STACKBEAT_SIGNAL=rtmin+3", "STACKBEAT_PROFILES=CPU,",
		"STACKBEAT_LABELS= env = prod , team=\"a%2Cb\",\r").runQuietly()
	s := p.samples()
	if readPprof(t, p.path("cpu.pb.gz")).Period != int64(20*time.Millisecond) ||
		len(s) == 0 || len(s.labelled("env", "prod").labelled("team", "a,b")) != len(s) {
		t.Errorf("the settings were misread:%v", s)
	}
}

func TestBadSettingsNeverStopTheHost(t *testing.T) {
	t.Parallel()
	p := host(t, "threads", "one_thread").with("STACKBEAT_HZ=fast", "STACKBEAT_INTERVAL=-1", "STACKBEAT_SIGNAL=SIGKILL",
		"STACKBEAT_SYMBOLS=some\nthing", "STACKBEAT_ENDPOINT=ftp://me:secret@host", "STACKBEAT_INTERVALL=5s").run()
	p.logsOnce(`STACKBEAT_HZ="fast"`, "1 to 10000").logsOnce(`STACKBEAT_INTERVAL="-1"`, "500ms")
	p.logsOnce(`STACKBEAT_SIGNAL="SIGKILL"`, "SIGPROF").logsOnce(`STACKBEAT_SYMBOLS="some thing"`, "full, names, none")
	p.logsOnce(`STACKBEAT_ENDPOINT="ftp://host"`, "http://").logsOnce("STACKBEAT_INTERVALL", "did you mean STACKBEAT_INTERVAL?")
	if lines := strings.Count(p.stderr.String(), "\n"); lines != 6 {
		t.Errorf("%d lines:\n%s", lines, p.stderr.String())
	}
	p.seesInOwnFile("work")
}

func TestSurprisingSettingsAreUnderstoodOrExplained(t *testing.T) {
	t.Parallel()
	p := host(t, "threads", "one_thread", "60")
	p.with("HOME="+p.path("home"), "STACKBEAT_OUTPUT=~/cpu.pb.gz", "STACKBEAT_SPOOL=$STATE/spool", "STACKBEAT_ENDPOINT=pyroscope:4040",
		"STACKBEAT_AUTH_USER=me", "STACKBEAT_AUTH_PASSWORD=hunter #2", "STACKBEAT_HEADERS='key=a #b' # quoted").run()
	p.logsOnce("write STACKBEAT_ENDPOINT=http://pyroscope:4040").logsOnce("STACKBEAT_AUTH_PASSWORD has a #", "quotes").logsOnce(`"$STATE/spool" is used as it stands`)
	if p.sees(readSamples(t, p.path("home/cpu.pb.gz")), "work"); strings.Count(p.stderr.String(), "\n") != 3 || strings.Contains(p.stderr.String(), "hunter") {
		t.Error(p.stderr.String())
	}
}

func TestAFakedClockChangesNoFigure(t *testing.T) {
	t.Parallel()
	found := must(filepath.Glob("/usr/lib/*/faketime/libfaketime.so.1"))
	if len(found) == 0 {
		skip(t, "libfaketime")
	}
	began := time.Now()
	p := host(t, "api", "works_until_told").with("LD_PRELOAD="+library()+" "+found[0], "FAKETIME=+3d").runQuietly()
	file := readPprof(t, p.path("cpu.pb.gz"))
	if total, taken := time.Duration(p.samples().total()), time.Since(began); total > taken*time.Duration(runtime.NumCPU()) || file.TimeNanos > time.Now().UnixNano() {
		t.Errorf("%v of CPU time in %v, from %v", total, taken, time.Unix(0, file.TimeNanos))
	}
}

func TestUnusableOutput(t *testing.T) {
	t.Parallel()
	p := host(t, "threads", "one_thread").with("STACKBEAT_OUTPUT=file/cpu.pb.gz", "STACKBEAT_INTERVAL=50ms")
	check(os.WriteFile(p.path("file"), nil, 0o644))
	p.run().logsOnce("cannot write", "file/cpu.pb.gz", "Not a directory")

	p = host(t, "threads", "one_thread", "1").with("STACKBEAT_OUTPUT=pipe")
	check(syscall.Mkfifo(p.path("pipe"), 0o644))
	p.run().logsOnce(`STACKBEAT_OUTPUT="pipe"`, "regular file")
	if must(os.Stat(p.path("pipe"))).Mode().IsRegular() {
		t.Error("the pipe was replaced")
	}
}

func TestDoesNothingWithoutADestination(t *testing.T) {
	t.Parallel()
	p := program(t, "/bin/sh", "-c", "ls /proc/$$/task; echo $$").with("STACKBEAT_OUTPUT=", "STACKBEAT_HZ=10").runQuietly()
	if ids := strings.Fields(p.stdout.String()); len(ids) != 2 || ids[0] != ids[1] || len(p.glob("*")) > 0 {
		t.Errorf("threads %v, files %v", ids, p.glob("*"))
	}
}

func TestSetuidProgramIgnoresTheEnvironment(t *testing.T) {
	t.Parallel()
	needRoot(t)
	binary := copyFile(hostPath("api_static"), scratch(t)+"/privileged")
	for _, setuid := range []os.FileMode{0, os.ModeSetuid} {
		check(os.Chmod(binary, 0o755|setuid))
		p := program(t, binary, "linked").unprivileged().with("LD_PRELOAD=").runQuietly()
		if wrote := len(p.glob("*.pb.gz")) > 0; wrote != (setuid == 0) {
			t.Errorf("mode %v: wrote a profile: %v", setuid, wrote)
		}
	}
}

func TestOutputIsReplacedEveryInterval(t *testing.T) {
	t.Parallel()
	p := host(t, "api", "lingers", "100").with(frequent...).start()
	eventually(t, "the work in the file", func() bool { return len(p.glob("cpu.pb.gz")) > 0 && len(p.samples().under("work")) > 0 })
	check(p.cmd.Process.Signal(syscall.SIGKILL))
	p.diesOf(syscall.SIGKILL).seesInOwnFile("work")
}
