package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

func commandPath() string { return filepath.Join(buildDir, "stackbeat") }

func reportSpeed() {
	host := stackbeat().as("", "STACKBEAT_HZ=10000", "STACKBEAT_BUDGET=off", "STACKBEAT_INTERVAL=2s", "STACKBEAT_OUTPUT=profiles/").
		run(built("load"), "stacks", "20", "200000")
	large := filepath.Join(host.Dir, "large.pb.gz")
	nobody.run(commandPath(), "report", "-o", large, filepath.Join(host.Dir, "profiles"))
	count := strings.TrimSpace(string(must(exec.Command("sh", "-c", `"$0" report --folded "$1" | wc -l`, commandPath(), large).Output())))
	pprof := strings.TrimSpace(string(must(exec.Command("go", "tool", "-n", "pprof").Output())))
	times := newTable(fmt.Sprintf("The top table of a file with %s distinct stacks: seconds", count))
	memory := newTable("The same: MB at the peak")
	for range 5 {
		for i, argv := range [][]string{{commandPath(), "report", large}, {pprof, "-symbolize=none", "-top", large}} {
			name := []string{"stackbeat", "go tool pprof"}[i]
			run := nobody.as("", "HOME="+workDir).run(argv...)
			times.add(name, time.Since(run.began).Seconds())
			memory.add(name, run.peakMegabytes())
		}
	}
	times.print().printRatios("stackbeat", "go tool pprof")
	memory.print().printRatios("stackbeat", "go tool pprof")
}

// gate gives the name in the first row of a comparison, and whether that passes.
func gate(old, now, measure string) (first string, passes bool) {
	out, err := exec.Command(commandPath(), "report", "--base", old, now, "--compare", measure, "--fail-above", "1%").Output()
	row := strings.Fields(strings.Split(string(out), "\n")[2])
	return row[len(row)-1], err == nil
}

func regressionGate() {
	const pairs = 20
	take := func(extra string) string {
		return filepath.Join(stackbeat().as("", "STACKBEAT_HZ=4999", "STACKBEAT_BUDGET=off").run(built("regressing"), extra).Dir, "cpu.pb.gz")
	}
	type counts struct{ passed, first, caught int }
	results := map[string]*counts{"values": {}, "shares": {}}
	for range pairs {
		old, same, slower := take("0"), take("0"), take("10")
		for measure, result := range results {
			if _, passes := gate(old, same, measure); passes {
				result.passed++
			}
			first, passes := gate(old, slower, measure)
			if first == "parse" {
				result.first++
			}
			if !passes {
				result.caught++
			}
		}
	}
	fmt.Printf("A gate of 1%%, in %d rounds. The regression is 10%% of a function that has 30%% of the time\n", pairs)
	for _, measure := range []string{"values", "shares"} {
		result := results[measure]
		fmt.Printf("  by %s: one build passes %d times; the regression is first %d times, and fails %d times\n", measure, result.passed, result.first, result.caught)
	}
}
