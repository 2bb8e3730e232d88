package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const everyStackNew = "1000000000"

func copyModules(count int) string {
	directory := must(os.MkdirTemp(workDir, ""))
	for i := range count {
		check(os.WriteFile(filepath.Join(directory, fmt.Sprint(i, ".so")), must(os.ReadFile(built("libmodule.so"))), 0o755))
	}
	return directory
}

// grow measures stackbeat's threads under a load and under ten times as much, for the same time.
func grow(p profiler, what string, count int, seconds float64, start func(size string) *process) {
	cost := newTable(fmt.Sprintf("Ten times the %s: ms of CPU time in the threads of %s", what, p.name))
	for range 3 {
		for _, size := range []string{fmt.Sprint(count), fmt.Sprint(10 * count)} {
			run := start(size)
			cost.add(size, 1000*run.sleepUntil(seconds).usage("stackbeat").seconds)
			run.kill()
		}
	}
	cost.print().printRatios(cost.rows[1], cost.rows[0])
}

func scaling() {
	var both []profiler
	for _, p := range []profiler{stackbeat(), everything().as("stackbeat, everything on", "STACKBEAT_LISTEN=local")} {
		both = append(both, p.as(p.name, "STACKBEAT_INTERVAL=1s", "STACKBEAT_DEBUG_DIRS=/nonexistent", "STACKBEAT_BUDGET=100%"))
	}
	modules := copyModules(500)
	for _, p := range both {
		for _, load := range []struct {
			what  string
			count int
		}{{"threads", 200}, {"libraries", 50}, {"children", 20}} {
			grow(p, load.what, load.count, 3.5, func(size string) *process {
				return p.start(built("load"), load.what, "100", size, modules)
			})
		}
		// Each sample has a new stack, so the rate is the number of stacks.
		grow(p, "new stacks a second", 1000, 7, func(size string) *process {
			return p.as("", "STACKBEAT_HZ="+size, "STACKBEAT_INTERVAL=5s", "STACKBEAT_OUTPUT=profiles/").
				start(built("load"), "stacks", "100", everyStackNew)
		})
	}

	// The recent past is short here, so that it is full by the first reading.
	fmt.Println("Ten times the run time, with 1,000 stacks and an interval of 100 ms")
	var runs []*process
	for _, p := range both {
		runs = append(runs, p.as("", "STACKBEAT_HZ=250", "STACKBEAT_INTERVAL=100ms", "STACKBEAT_OUTPUT=", "STACKBEAT_ENDPOINT="+backend(),
			"STACKBEAT_RECENT=2s").start(built("load"), "stacks", "100", "1000"))
	}
	for _, until := range []float64{6, 60} {
		for i, rate := range ownRate(until-3, until, runs...) {
			fmt.Printf("  %-26s at %2.0f s: %.2f%% of a core, %.2f MB resident\n", both[i].name, until, 100*rate.seconds, runs[i].megabytes())
		}
	}
	for _, run := range runs {
		run.kill()
	}
}

func exportedSeconds(directory string) float64 {
	var report struct{ Total float64 }
	check(json.Unmarshal(must(exec.Command(commandPath(), "report", "--json", "--ignore", `^\[stackbeat\]$`, directory).Output()), &report))
	return report.Total / 1e9
}

// manyCores measures what a sample costs each stage that all threads share. Higher rates stand for more cores.
func manyCores() {
	show("bench_ring")
	const wanted = 128 * 1000
	p := stackbeat().as("", "STACKBEAT_BUDGET=off", "STACKBEAT_OUTPUT=profiles/", "STACKBEAT_DEBUG_DIRS=/nonexistent")
	for _, load := range []struct {
		title, scenario, count string
		hz                     float64
	}{{"128 threads in 1,000 stacks", "busy_threads", "128", 2500}, {"every stack new", "stacks", everyStackNew, 10000}} {
		cost := newTable(fmt.Sprintf("With %s: %% of a core that %d samples a second would take", load.title, wanted))
		for range 3 {
			run := p.as("", fmt.Sprint("STACKBEAT_HZ=", load.hz)).start(built("load"), load.scenario, "100", load.count).sleepUntil(10.5)
			// Among so many busy threads, the exporter gets its turn late.
			for len(must(filepath.Glob(run.Dir+"/profiles/*.pb.gz"))) == 0 {
				time.Sleep(100 * time.Millisecond)
			}
			all, ours, exporter := run.usage("").seconds, run.usage("stackbeat").seconds, run.usage("stackbeat-write").seconds
			run.kill()
			if strings.Contains(run.log.String(), "warning") {
				panic("not every sample was taken and kept: " + run.log.String())
			}
			cost.add("collector", 100*wanted*(ours-exporter)/((all-ours)*load.hz))
			// Its work goes by distinct stacks, and so by samples only if each has a new one.
			if load.count == everyStackNew {
				cost.add("exporter", 100*wanted*exporter/(exportedSeconds(run.Dir+"/profiles")*load.hz))
			}
		}
		cost.print()
	}
}
