// Package e2e runs real programs under stackbeat and judges what comes out with independent decoders.
// The start of a test's name chooses its lane; see tests/discover.cmake.
package e2e

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Only a guard against hangs: no test judges speed.
var patience = time.Duration(shortOrLong(3, 30)) * time.Minute

var buildDir = os.Getenv("TEST_BUILD_DIR")

// shortOrLong gives the second under "scripts/test long".
func shortOrLong(short, long int) int {
	if os.Getenv("TEST_LONG") != "" {
		return long
	}
	return short
}

func seed(t *testing.T) int64 {
	given := cmp.Or(os.Getenv("TEST_SEED"), "1")
	t.Logf("TEST_SEED=%s", given)
	return must(strconv.ParseInt(given, 10, 64))
}

func TestMain(m *testing.M) {
	if buildDir == "" {
		fmt.Fprintln(os.Stderr, "set TEST_BUILD_DIR to the build directory, or run scripts/test")
		os.Exit(2)
	}
	os.Exit(m.Run())
}

func library() string { return filepath.Join(buildDir, "libstackbeat.so") }

func hostPath(name string) string { return filepath.Join(buildDir, "tests", "hosts", name) }

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// skip is for something that a user's machine may lack and CI must have.
func skip(t *testing.T, missing string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("CI must have %s", missing)
	}
	t.Skipf("SKIPPED: %s needs %s", t.Name(), missing)
}

func tool(t *testing.T, name string) string {
	t.Helper()
	for _, candidate := range []string{name, "/usr/sbin/" + name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	skip(t, name)
	return ""
}

func needRoot(t *testing.T) {
	t.Helper()
	if os.Getuid() != 0 {
		skip(t, "root")
	}
}

// shell runs a helper command that must succeed, and returns its output.
func shell(t *testing.T, dir string, argv ...string) string {
	t.Helper()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", argv, err, out)
	}
	return string(out)
}

func copyFile(from, to string) string {
	check(os.WriteFile(to, must(os.ReadFile(from)), 0o755))
	return to
}

// scratch makes a directory that any user can reach and write to.
func scratch(t *testing.T) string {
	dir := must(os.MkdirTemp("", "stackbeat-test"))
	check(os.Chmod(dir, 0o777))
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}

type syncBuffer struct {
	mutex  sync.Mutex
	buffer bytes.Buffer
}

func (b *syncBuffer) Write(data []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.buffer.Write(data)
}

func (b *syncBuffer) String() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.buffer.String()
}

// A process is one run of a program. By default it is preloaded, and writes cpu.pb.gz in its own
// directory. A later setting replaces an earlier one, and an empty value means unset.
type process struct {
	t              *testing.T
	dir            string
	env            []string
	gap            float64 // between two samples of a busy thread
	cmd            *exec.Cmd
	stdin          io.WriteCloser
	stdout, stderr syncBuffer
}

func program(t *testing.T, argv ...string) *process {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	p := &process{t: t, dir: scratch(t), gap: defaultPeriod, cmd: exec.CommandContext(ctx, argv[0], argv[1:]...)}
	killAsGroup(p.cmd)
	// Installed debug files would make names differ from one machine to the next, and on a slow one
	// a test could meet the budget or a time-out that it is not about.
	return p.with("PATH="+os.Getenv("PATH"), "LD_PRELOAD="+library(), "STACKBEAT_OUTPUT=cpu.pb.gz",
		"STACKBEAT_DEBUG_DIRS=/nonexistent", "STACKBEAT_BUDGET=off", "STACKBEAT_EXIT_TIMEOUT=1h", "TEST_SEED="+os.Getenv("TEST_SEED"))
}

func host(t *testing.T, name string, arguments ...string) *process {
	p := program(t, append([]string{hostPath(name)}, arguments...)...)
	if strings.HasPrefix(name, "api") || strings.HasSuffix(name, "_static") {
		p.with("LD_PRELOAD=")
	}
	return p
}

func (p *process) with(settings ...string) *process {
	p.env = append(p.env, settings...)
	return p
}

func (p *process) pushingTo(url string, settings ...string) *process {
	return p.with("STACKBEAT_OUTPUT=", "STACKBEAT_ENDPOINT="+url).with(settings...)
}

// withHooks preloads the hooks, and then any other libraries.
func (p *process) withHooks(profiles string, libraries ...string) *process {
	return p.with("STACKBEAT_PROFILES="+profiles,
		"LD_PRELOAD="+strings.Join(append([]string{filepath.Join(buildDir, "libstackbeat-hooks.so")}, libraries...), " "))
}

func (p *process) unprofiled() *process { return p.with("LD_PRELOAD=", "STACKBEAT_OUTPUT=") }

func (p *process) path(name string) string { return filepath.Join(p.dir, name) }

func (p *process) glob(pattern string) []string { return must(filepath.Glob(p.path(pattern))) }

func (p *process) start() *process {
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout = p.dir, p.env, &p.stdout
	if p.cmd.Stderr == nil {
		p.cmd.Stderr = &p.stderr
	}
	p.stdin = must(p.cmd.StdinPipe())
	// A file just written may still be open in a sibling test's child that has yet to exec.
	syscall.ForkLock.Lock()
	//lint:ignore SA2001 taking the lock is the wait
	syscall.ForkLock.Unlock()
	check(p.cmd.Start())
	return p
}

// end closes the input and waits for the process and for any child that holds its output.
func (p *process) end() syscall.WaitStatus {
	p.stdin.Close()
	var exit *exec.ExitError
	if err := p.cmd.Wait(); !errors.As(err, &exit) {
		check(err)
	}
	return p.cmd.ProcessState.Sys().(syscall.WaitStatus)
}

func (p *process) wait() *process {
	p.t.Helper()
	if p.end().ExitStatus() != 0 {
		p.t.Fatalf("%v: %v\n%.2000s%s", p.cmd.Args, p.cmd.ProcessState, p.stdout.String(), p.stderr.String())
	}
	return p
}

func (p *process) run() *process {
	p.t.Helper()
	return p.start().wait()
}

func (p *process) runQuietly() *process {
	p.t.Helper()
	if log := p.run().stderr.String(); log != "" {
		p.t.Errorf("unexpected messages:\n%s", log)
	}
	return p
}

// logsOnce requires exactly one line that has all the fragments.
func (p *process) logsOnce(fragments ...string) *process {
	p.t.Helper()
	count := 0
	for line := range strings.Lines(p.stderr.String()) {
		matches := true
		for _, fragment := range fragments {
			matches = matches && strings.Contains(line, fragment)
		}
		if matches {
			count++
		}
	}
	if count != 1 {
		p.t.Errorf("want one line with %q, got %d in:\n%s", fragments, count, p.stderr.String())
	}
	return p
}

// facts are the values that the host printed under this name.
func (p *process) facts(name string) (values []int64) {
	p.t.Helper()
	for line := range strings.Lines(p.stdout.String()) {
		if value, ok := strings.CutPrefix(line, "fact "+name+" "); ok {
			values = append(values, must(strconv.ParseInt(strings.TrimSpace(value), 10, 64)))
		}
	}
	if len(values) == 0 {
		p.t.Fatalf("the host did not report %s:\n%s", name, p.stdout.String())
	}
	return values
}

// fact adds them up.
func (p *process) fact(name string) (total int64) {
	p.t.Helper()
	for _, value := range p.facts(name) {
		total += value
	}
	return total
}

func (p *process) awaitFact(name string) *process {
	p.t.Helper()
	eventually(p.t, name, func() bool { return strings.Contains(p.stdout.String(), "fact "+name+" ") })
	return p
}
