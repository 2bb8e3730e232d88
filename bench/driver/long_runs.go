package main

import (
	"slices"
	"strings"
)

// By the time that these begin, the reading of lines has reached its slowest pace.
var steadyWindows = []float64{80, 110, 140, 170, 200}

func steadyState() {
	busy := func(p profiler) *process { return p.start(built("load"), "one_stack", "300") }
	idle := func(p profiler) *process { return p.start(built("load"), "idle", "300") }
	memory := newTable("A small host in steady state: MB of resident memory added")
	private := newTable("The part of that which no other process shares")
	wall := newTable("The wall profile of 1,000 idle threads: % of a core")
	cost := newTable("stackbeat's threads in steady state, with one core busy: % of a core")
	wakeUps := newTable("An idle host: wake-ups of stackbeat's threads in a second")

	ours := []profiler{stackbeat(), pushing()}
	runs := []*process{busy(ours[0]), busy(ours[1]), idle(ours[0]), idle(ours[1]),
		stackbeat().as("", "STACKBEAT_PROFILES=wall").start(built("load"), "idle_threads", "300", "1000")}
	for window, until := range steadyWindows[1:] {
		rates := ownRate(steadyWindows[window], until, runs...)
		for i, p := range ours {
			cost.add(p.name, 100*rates[i].seconds)
			wakeUps.add(p.name, rates[i+len(ours)].wakeUps)
			memory.add(p.name, runs[i].megabytes())
			private.add(p.name, runs[i].megabytesOf("Anonymous"))
		}
		wall.add("stackbeat", 100*rates[len(rates)-1].seconds)
	}
	for _, run := range runs {
		run.kill()
	}

	// Their memory does not depend on time, once pprof-rs has made a report.
	var peers []profiler
	namesOnly := stackbeat().as("stackbeat, names without lines", "STACKBEAT_SYMBOLS=names")
	curlAlone := profiler{name: "libcurl alone, merely loaded", library: "libcurl.so.4"}
	runs = nil
	for range steadyWindows[1:] {
		for _, p := range []profiler{nobody, gperftools(), asyncProfiler(), pprofRs(), namesOnly, curlAlone} {
			peers, runs = append(peers, p), append(runs, busy(p))
		}
	}
	for i, p := range peers {
		memory.add(p.name, runs[i].sleepUntil(20).megabytes())
		private.add(p.name, runs[i].megabytesOf("Anonymous"))
		runs[i].kill()
	}
	cost.print()
	wakeUps.print()
	wall.print()
	memory.less("none").print()
	private.less("none").print()
}

// settledRates measures five stretches of one interval's length, after the first export. It ends the runs.
func settledRates(runs []*process) (stretches [][]usage) {
	for from := 15.0; from < 65; from += 10 {
		stretches = append(stretches, ownRate(from, from+10, runs...))
	}
	for _, run := range runs {
		run.kill()
	}
	return stretches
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
	for _, rates := range settledRates(runs) {
		for i, p := range both {
			cost.add(p.name, 100*rates[i].seconds)
			wakeUps.add(p.name, rates[i+len(both)].wakeUps)
		}
	}
	cost.print()
	wakeUps.print()
}

// costOfEachType has a host that does next to nothing, and so shows what is paid whatever the load.
func costOfEachType() {
	cost := newTable("Each type, in a host that works briefly ten times a second: % of a core in stackbeat's threads")
	wakeUps := newTable("The same: wake-ups in a second")
	var all []profiler
	for _, name := range strings.Split(everyType, ",") {
		all = append(all, hooks().as(name, "STACKBEAT_PROFILES="+name))
	}
	all = append(all, everything())
	var runs []*process
	for _, p := range all {
		runs = append(runs, p.as("", "STACKBEAT_DEBUG_DIRS=/nonexistent").start(built("load"), "threads", "100", "1"))
	}
	for _, rates := range settledRates(runs) {
		for i, rate := range rates {
			cost.add(all[i].name, 100*rate.seconds)
			wakeUps.add(all[i].name, rate.wakeUps)
		}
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
			handler.add(p.name, median(p.handlerTimes("load", "1")))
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
