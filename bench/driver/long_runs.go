package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// By the time that these begin, the reading of lines has reached its slowest pace.
var steadyWindows = []float64{80, 110, 140, 170, 200}

func steadyState() {
	busy := func(p profiler) *process { return p.start(built("load"), "one_stack", "300") }
	idle := func(p profiler) *process { return p.start(built("load"), "idle", "300") }
	memory := newTable("A small host in steady state: MB of resident memory added")
	cost := newTable("stackbeat's threads in steady state, with one core busy: % of a core")
	wakeUps := newTable("An idle host: wake-ups of stackbeat's threads in a second")

	ours := []profiler{stackbeat(), pushing()}
	runs := []*process{busy(ours[0]), busy(ours[1]), idle(ours[0]), idle(ours[1])}
	for window, until := range steadyWindows[1:] {
		rates := ownRate(steadyWindows[window], until, runs...)
		for i, p := range ours {
			cost.add(p.name, 100*rates[i].seconds)
			wakeUps.add(p.name, rates[i+len(ours)].wakeUps)
			memory.add(p.name, runs[i].megabytes())
		}
	}
	for _, run := range runs {
		run.kill()
	}

	// Their memory does not depend on time, once pprof-rs has made a report.
	var peers []profiler
	runs = nil
	for range steadyWindows[1:] {
		for _, p := range []profiler{nobody, gperftools(), asyncProfiler(), pprofRs()} {
			peers, runs = append(peers, p), append(runs, busy(p))
		}
	}
	for i, p := range peers {
		memory.add(p.name, runs[i].sleepUntil(20).megabytes())
		runs[i].kill()
	}
	cost.print()
	wakeUps.print()
	memory.less("none").print()
}

// Without lines, the exporter is at its steady pace from the second interval on.
func journalCost() {
	plain := stackbeat().as("without", "STACKBEAT_SYMBOLS=names")
	both := []profiler{plain, plain.as("with", "STACKBEAT_JOURNAL=journals")}
	cost := newTable("A journal, with one core busy: % of a core in stackbeat's threads")
	wakeUps := newTable("A journal, in an idle host: wake-ups of stackbeat's threads in a second")
	var runs []*process
	for _, load := range []string{"one_stack", "idle"} {
		for _, p := range both {
			runs = append(runs, p.start(built("load"), load, "100"))
		}
	}
	for from := 15.0; from < 65; from += 10 {
		rates := ownRate(from, from+10, runs...)
		for i, p := range both {
			cost.add(p.name, 100*rates[i].seconds)
			wakeUps.add(p.name, rates[i+len(both)].wakeUps)
		}
	}
	for _, run := range runs {
		run.kill()
	}
	cost.print()
	wakeUps.print()
}

func standingBy() {
	listening := stackbeat().unconfigured().as("standing by", "STACKBEAT_LISTEN=local")
	memory := newTable("A small host that nobody asks: MB of resident memory added")
	private := newTable("The part of that which no other process shares")
	wakeUps := newTable("The same host: wake-ups of stackbeat's threads in a second")
	for range 5 {
		bare, asked := nobody.start(built("load"), "idle", "100"), listening.start(built("load"), "idle", "100")
		wakeUps.add(listening.name, ownRate(2, 7, asked)[0].wakeUps)
		for name, run := range map[string]*process{nobody.name: bare, listening.name: asked} {
			memory.add(name, run.megabytes())
			private.add(name, run.megabytesOf("Anonymous"))
			run.kill()
		}
	}
	memory.less("none").print()
	private.less("none").print()
	wakeUps.print()
}

func timelineCost() {
	plain := stackbeat().as("without", "STACKBEAT_SYMBOLS=names")
	both := []profiler{plain, plain.as("with", "STACKBEAT_TIMELINE=on")}
	handler := newTable("A timeline: µs in the handler, each run's median")
	for range 15 {
		for _, p := range both {
			var times []float64
			for _, time := range p.probed().run(built("load"), "one_stack", "1").facts("handler") {
				times = append(times, float64(time)/1000)
			}
			handler.add(p.name, median(times))
		}
	}
	handler.print().printRatios("with", "without")

	// One thread at eight times the rate has the samples of eight, on any machine.
	memory := newTable("A minute of 8 busy threads: MB of resident memory added by a timeline")
	ways := []profiler{
		both[0].as("without", "STACKBEAT_OUTPUT=profiles/"), both[1].as("with", "STACKBEAT_OUTPUT=profiles/"),
		both[1].as("keeping no past", "STACKBEAT_OUTPUT=profiles/", "STACKBEAT_RECENT=0"), both[1].as("in one file"),
	}
	// Two at a time, so that each has a core.
	for pair := range slices.Chunk(ways, 2) {
		var runs []*process
		for _, p := range pair {
			runs = append(runs, p.as("", "STACKBEAT_HZ=792").start(built("load"), "one_stack", "100"))
		}
		for i, run := range runs {
			memory.add(pair[i].name, run.sleepUntil(61).megabytes())
			run.kill()
		}
	}
	memory.less("without").print()
}

func copyModules(count int) string {
	directory := must(os.MkdirTemp(workDir, ""))
	for i := range count {
		check(os.WriteFile(filepath.Join(directory, fmt.Sprint(i, ".so")), must(os.ReadFile(built("libmodule.so"))), 0o755))
	}
	return directory
}

// grow measures stackbeat's threads under a load and under ten times as much.
func grow(what string, count int, seconds [2]float64, settings []string, extra ...string) {
	cost := newTable(fmt.Sprintf("Ten times the %s: ms of CPU time in stackbeat's threads", what))
	for range 3 {
		for i, size := range []int{count, 10 * count} {
			run := stackbeat().as("", settings...).start(append([]string{built("load"), what, "100", fmt.Sprint(size)}, extra...)...)
			cost.add(fmt.Sprint(size), 1000*run.sleepUntil(seconds[i]).usage("stackbeat").seconds)
			run.kill()
		}
	}
	cost.print().printRatios(cost.rows[1], cost.rows[0])
}

func scaling() {
	quick := []string{"STACKBEAT_INTERVAL=1s", "STACKBEAT_DEBUG_DIRS=/nonexistent", "STACKBEAT_BUDGET=100%"}
	grow("threads", 200, [2]float64{4.5, 4.5}, quick)
	grow("libraries", 50, [2]float64{4.5, 4.5}, quick, copyModules(500))
	// Each sample has a new stack, so ten times the stacks take ten times as long to gather.
	grow("stacks", 10000, [2]float64{1.5, 10.5}, append(quick, "STACKBEAT_HZ=10000", "STACKBEAT_OUTPUT=profiles/"))

	fmt.Println("Ten times the run time, with 1,000 stacks and an interval of 100 ms")
	run := stackbeat().as("", append(quick, "STACKBEAT_HZ=250", "STACKBEAT_INTERVAL=100ms", "STACKBEAT_OUTPUT=", "STACKBEAT_ENDPOINT="+backend())...).
		start(built("load"), "stacks", "100", "1000")
	for _, until := range []float64{6, 60} {
		rate := ownRate(until-3, until, run)[0]
		fmt.Printf("  at %2.0f s: %.2f%% of a core, %.2f MB resident\n", until, 100*rate.seconds, run.megabytes())
	}
	run.kill()
}
