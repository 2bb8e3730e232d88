package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

type process struct {
	*exec.Cmd
	began time.Time
	log   bytes.Buffer
}

func (p profiler) prepare(argv ...string) *process {
	argv = slices.Concat(p.wrapper, argv)
	run := &process{Cmd: exec.Command(argv[0], argv[1:]...)}
	run.Dir, run.Stderr = must(os.MkdirTemp(workDir, "")), &run.log
	run.Env = append([]string{"LD_PRELOAD=" + p.library}, p.env...)
	run.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return run
}

func (p *process) begin() *process {
	p.began = time.Now()
	check(p.Start())
	return p
}

func (p profiler) start(argv ...string) *process { return p.prepare(argv...).begin() }

func (p profiler) run(argv ...string) *process { return p.start(argv...).wait() }

// probed adds bench/probe.c.
func (p profiler) probed() profiler {
	p.library += " " + built("libprobe.so")
	return p
}

func (p *process) expectNoError() {
	if strings.Contains(strings.ToLower(p.log.String()), "error") {
		panic(fmt.Sprintf("%v with %v:\n%s", p.Args, p.Env, p.log.String()))
	}
}

func (p *process) wait() *process {
	if err := p.Wait(); err != nil {
		panic(fmt.Sprintf("%v with %v: %v\n%s", p.Args, p.Env, err, p.log.String()))
	}
	p.expectNoError()
	return p
}

// kill ends its children too.
func (p *process) kill() {
	for _, id := range family(p.Process.Pid) {
		syscall.Kill(id, syscall.SIGKILL) // one may have ended with its parent
	}
	if p.Wait(); p.ProcessState.Exited() {
		panic(fmt.Sprintf("%v with %v had ended by itself\n%s", p.Args, p.Env, p.log.String()))
	}
	p.expectNoError()
}

// family lists a process and its descendants.
func family(root int) []int {
	children := map[int][]int{}
	for _, path := range must(filepath.Glob("/proc/[0-9]*/stat")) {
		var id, parent int
		if text, err := os.ReadFile(path); err == nil {
			must(fmt.Sscan(string(text), &id))
			must(fmt.Sscan(string(text[bytes.LastIndexByte(text, ')')+4:]), &parent))
			children[parent] = append(children[parent], id)
		}
	}
	ids := []int{root}
	for i := 0; i < len(ids); i++ {
		ids = append(ids, children[ids[i]]...)
	}
	return ids
}

func (p *process) sleepUntil(seconds float64) *process {
	time.Sleep(time.Until(p.began.Add(time.Duration(seconds * 1e9))))
	return p
}

// awaitRest waits until the process has been all but idle for longer than three seconds.
func (p *process) awaitRest() *process {
	for quiet, before := 0, 0.0; quiet < 7; {
		time.Sleep(time.Second / 2)
		now := p.usage("").seconds
		if quiet++; now-before > 0.02 {
			quiet = 0
		}
		before = now
	}
	return p
}

func show(name string) {
	cmd := exec.Command(built(name))
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	check(cmd.Run())
}

func (p *process) facts(name string) (values []int64) {
	for line := range strings.Lines(p.log.String()) {
		if value, ok := strings.CutPrefix(line, "fact "+name+" "); ok {
			values = append(values, must(strconv.ParseInt(strings.TrimSpace(value), 10, 64)))
		}
	}
	return values
}

func (p *process) millisecondsToMain() float64 {
	return float64(p.facts("main")[0]-p.began.UnixNano()) / 1e6
}

// The next two are for a process that has ended.

func (p *process) cpuSeconds() float64 {
	return (p.ProcessState.UserTime() + p.ProcessState.SystemTime()).Seconds()
}

// peakMegabytes cannot see a peak below the driver's own, which a child inherits.
func (p *process) peakMegabytes() float64 {
	peak := float64(p.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	if peak <= field("/proc/self/status", "VmHWM") {
		panic(fmt.Sprintf("the driver is too large to measure %v", p.Args))
	}
	return peak * 1024 / 1e6
}

func field(path, name string) float64 {
	_, rest, _ := strings.Cut(string(must(os.ReadFile(path))), "\n"+name+":")
	return must(strconv.ParseFloat(strings.Fields(rest)[0], 64))
}

// megabytes is the resident memory of a running process, shared pages included.
func (p *process) megabytes() float64 { return p.megabytesOf("Rss") }

func (p *process) megabytesOf(kind string) float64 {
	return field(fmt.Sprintf("/proc/%d/smaps_rollup", p.Process.Pid), kind) * 1024 / 1e6
}

type usage struct{ seconds, wakeUps, threads float64 }

// usage adds up the living threads whose names begin with the prefix, in its children too.
func (p *process) usage(prefix string) (total usage) {
	var tasks []string
	for _, id := range family(p.Process.Pid) {
		tasks = append(tasks, must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*", id)))...)
	}
	for _, task := range tasks {
		if name, _ := os.ReadFile(task + "/comm"); len(name) > 0 && strings.HasPrefix(string(name), prefix) {
			total.seconds += must(strconv.ParseFloat(strings.Fields(string(must(os.ReadFile(task + "/schedstat"))))[0], 64)) / 1e9
			total.wakeUps += field(task+"/status", "voluntary_ctxt_switches")
			total.threads++
		}
	}
	return total
}

// ownRate is what stackbeat's threads use in each second between two moments of the process's life.
func ownRate(from, to float64, processes ...*process) (rates []usage) {
	for _, p := range processes {
		rates = append(rates, p.sleepUntil(from).usage("stackbeat"))
	}
	for i, p := range processes {
		after := p.sleepUntil(to).usage("stackbeat")
		rates[i] = usage{(after.seconds - rates[i].seconds) / (to - from), (after.wakeUps - rates[i].wakeUps) / (to - from), after.threads}
	}
	return rates
}
