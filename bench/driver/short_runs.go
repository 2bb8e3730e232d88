package main

import (
	"fmt"
	"slices"
)

// handlerTimes gives each sample's, in µs.
func (p profiler) handlerTimes(host, seconds string) (times []float64) {
	for _, time := range p.probed().run(built(host), "one_stack", seconds).facts("handler") {
		times = append(times, float64(time)/1000)
	}
	return times
}

func handlerTime() {
	medians := newTable("Time in the handler at 99 Hz under 55 frames, µs: each run's median")
	means := newTable("The same for stackbeat: the mean of each run's first second, and of the rest")
	for range 9 {
		for _, p := range []profiler{stackbeat(), floor(), asyncProfiler(), gperftools(), pprofRs()} {
			host := "load"
			if p.name == "floor" {
				host = "load_with_frame_pointers"
			}
			medians.add(p.name, median(p.handlerTimes(host, "1")))
		}
		times := stackbeat().handlerTimes("load", "3")
		means.add("first", mean(times[:99]))
		means.add("later", mean(times[99:]))
		means.add("first, but for the first two samples", mean(times[2:99]))
	}
	medians.print().printRatios("stackbeat", medians.rows[1:]...)
	printRow("stackbeat / gperftools, in the worst round", []float64{slices.Max(medians.ratios("stackbeat", "gperftools"))})
	means.print().printRatios("first", "later")
	means.printRatios(means.rows[2], "later")
}

func startUp() {
	delay := newTable("Loaded but not configured: ms added before main")
	for range 300 {
		for _, p := range []profiler{nobody, stackbeat(), hooks().as("stackbeat, with hooks"), gperftools(), asyncProfiler()} {
			delay.add(p.name, p.unconfigured().probed().run(built("load"), "idle", "0").millisecondsToMain())
		}
	}
	delay.less("none").print()
	p := stackbeat().unconfigured().start(built("load"), "idle", "5").sleepUntil(1)
	fmt.Printf("  threads added by stackbeat: %v\n", p.usage("").threads-1)
	p.kill()
}

func forkCost() {
	const forks = 500
	cost := newTable("fork, exec and wait: ms of CPU time")
	loaded := stackbeat().unconfigured().as("loaded, not configured")
	alone := profiler{name: "that, and idle threads", library: loaded.library + " " + built("libthreads_alone.so")}
	for range 9 {
		for _, p := range []profiler{nobody, loaded, alone, stackbeat().as("stackbeat", "STACKBEAT_SYMBOLS=names")} {
			cost.add(p.name, 1000*p.run(built("load"), "forks", "0", fmt.Sprint(forks)).cpuSeconds()/forks)
		}
	}
	for _, row := range cost.print().rows[1:] {
		cost.printRatios(row, "none")
	}
}
