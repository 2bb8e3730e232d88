// The driver of scripts/bench. It measures stackbeat and its peers in turn, round after round, so
// that all see the same machine.
package main

import (
	"fmt"
	"os"
	"slices"
)

var measures = []struct {
	name string
	run  func()
}{
	{"handler", handlerTime},
	{"unwind", func() { show("bench_unwind") }},
	{"labels", func() { show("bench_labels") }},
	{"hooks", func() { show("bench_hooks") }},
	{"start", startUp},
	{"fork", forkCost},
	{"steady", steadyState},
	{"types", costOfEachType},
	{"journal", journalCost},
	{"listen", standingBy},
	{"timeline", timelineCost},
	{"clang", largeHost},
	{"dwarf", largeDebugInformation},
	{"scaling", scaling},
	{"cores", manyCores},
	{"redis", redisCPU},
	{"peers", cpuPeers},
	{"servers", everyKind},
	{"heap", heapPeers},
	{"lock", lockPeers},
	{"report", reportSpeed},
	{"page", pageSpeed},
	{"gate", regressionGate},
}

var buildDir, peersDir, workDir string

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func main() {
	buildDir, peersDir = os.Args[1], os.Args[2]
	chosen := os.Args[3:]
	var names []string
	for _, measure := range measures {
		names = append(names, measure.name)
	}
	for _, name := range chosen {
		if !slices.Contains(names, name) {
			fmt.Fprintf(os.Stderr, "there is no measure %q; choose from %v\n", name, names)
			os.Exit(2)
		}
	}
	workDir = must(os.MkdirTemp("", "stackbeat-bench"))
	defer os.RemoveAll(workDir)
	for _, measure := range measures {
		if len(chosen) == 0 || slices.Contains(chosen, measure.name) {
			measure.run()
			fmt.Println()
		}
	}
}
