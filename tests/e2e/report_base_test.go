//go:build linux

package e2e

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/pprof/profile"
)

// sampled has counts of samples, each of a millisecond.
func sampled(t *testing.T, length time.Duration, counts map[string]int64) string {
	made := flat("cpu", "ms", counts)
	made.PeriodType, made.Period = &profile.ValueType{Type: "cpu", Unit: "us"}, 1000
	made.TimeNanos, made.DurationNanos = 1e18, int64(length)
	return saved(t, encoded(made))
}

func TestAComparisonLeadsWithTheLargestChange(t *testing.T) {
	t.Parallel()
	old := sampled(t, 10*time.Second, map[string]int64{"parse": 3000, "sort": 5000, "gone": 1000, "steady": 1000})
	now := sampled(t, 20*time.Second, map[string]int64{"parse": 4500, "sort": 5050, "fresh": 450, "steady": 1000})
	report(t, "--base", old, now).runQuietly().prints("cpu: 11.00 s in all, and 10.00 s before",
		"3.00 s 4.50 s +1.50 s +15.0% +50.0% parse 1.00 s 0 -1.00 s -10.0% -100.0% gone 0 450.00 ms +450.00 ms +4.5% new fresh "+
			"5.00 s 5.05 s +50.00 ms +0.5% +1.0% ~ sort", "lasted 10 and 20 s")
	report(t, "--base", old, now, "--compare", "rates").runQuietly().prints("500.00 ms/s 252.50 ms/s -247.50 ms/s -24.8% -49.5% sort")
	report(t, "--base", old, now, "--compare", "shares", "--ignore", "gone").runQuietly().prints("55.56% 45.91% -9.65%")
	report(t, "--base", old, now, "--folded").runQuietly().prints("parse 3000000000 4500000000", "gone 1000000000 0")
	if first := rowsOf(t, "--base", old, now)[0]; first.Name != "parse" || first.Before != 3e9 || first.Now != 4.5e9 || first.MayBeNoise {
		t.Errorf("%+v", first)
	}

	report(t, "--base", old, now, "--fail-above", "14.9%").exits(3).logsOnce("parse has grown by 15.00%").prints("parse")
	report(t, "--base", old, now, "--fail-above", "15.1").runQuietly()
	report(t, "--base", now, old, "--fail-above", "0", "--ignore", "gone").runQuietly()
	spread := sampled(t, time.Second, map[string]int64{"parse": 3300, "sort": 5400, "gone": 1200, "steady": 1200})
	report(t, "--base", old, spread, "--fail-above", "5%").exits(3).logsOnce("the whole has grown by 11.00%")
	report(t, "--base", old, sampled(t, time.Second, nil), "--fail-above", "5%").exits(1).logsOnce("nothing to judge")
}

func TestAComparisonMatchesFunctionsAcrossBuilds(t *testing.T) {
	t.Parallel()
	old := sampled(t, time.Second, map[string]int64{"parse.constprop.0.isra.0": 1, "shop::add::h0123456789abcdef": 2, "libz.so.1+0x1234": 3,
		"sort(int*) [clone .cold]": 4, "shop[5a1b2c3d4e5f6071]::pay": 5, "main.part": 6, "os.partition": 7})
	now := sampled(t, time.Second, map[string]int64{"parse.llvm.123456": 1, "shop::add::hfedcba9876543210": 2, "libz.so.1+0x5678": 3,
		"sort(int*)": 4, "shop[aaaabbbbccccdddd]::pay": 5, "main": 6, "os.partition": 7})
	got := ""
	for _, row := range rowsOf(t, "--base", old, now) {
		got += fmt.Sprint(row.Name, " ", row.Now-row.Before, "; ")
	}
	if got != "os.partition 0; main 0; shop::pay 0; sort(int*) 0; libz.so.1+? 0; shop::add 0; parse 0; " {
		t.Error(got)
	}
}

// With no margin at all, only the judgement of noise keeps the gate open. It may fail 1 time in 50,
// and 7 failures in 60 come by chance once in 5,000 times.
func TestTheGateToleratesSamplingNoise(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(uint64(seed(t)), 0))
	draw := func(extra int) string {
		counts := map[string]int64{"f0": int64(extra)}
		for range 30000 {
			counts[fmt.Sprint("f", int(5*random.ExpFloat64()))]++
		}
		return sampled(t, time.Second, counts)
	}
	failures := 0
	for range 60 {
		failures += min(report(t, "--base", draw(0), draw(0), "--fail-above", "0").start().end().ExitStatus(), 1)
	}
	if failures >= 7 {
		t.Errorf("%d of 60 pairs have failed", failures)
	}
	report(t, "--base", draw(0), draw(1100), "--fail-above", "1%").exits(3).logsOnce("f0 has grown")
}

// A few large blocks and a long sleep are known all but exactly, however few their stacks are.
func TestTheGateSeesGrowthInFewStacks(t *testing.T) {
	t.Parallel()
	for kind, period := range map[string]*profile.ValueType{"inuse_space": {Type: "space", Unit: "bytes"}, "wall": {Type: "wall", Unit: "nanoseconds"}} {
		of := func(value int64) string {
			made := flat(kind, period.Unit, map[string]int64{"load": value})
			made.PeriodType, made.Period, made.Comments = period, 500000, []string{"stackbeat 1.0.0: 3 stacks captured"}
			return saved(t, encoded(made))
		}
		report(t, "--base", of(3e8), of(6e8), "--fail-above", "5%").exits(3).logsOnce("load has grown by 100.00%")
		report(t, "--base", of(3e6), of(6e6), "--fail-above", "5%").runQuietly()
	}
}

func TestTheGateIsNotMisledByItsInputs(t *testing.T) {
	t.Parallel()
	heap := func(value int64) string {
		made := flat("inuse_space", "bytes", map[string]int64{"load": value})
		made.PeriodType, made.Period = &profile.ValueType{Type: "space", Unit: "bytes"}, 500000
		return saved(t, encoded(made))
	}
	busy, dead := sampled(t, time.Second, map[string]int64{"parse": 900}), sampled(t, time.Second, nil)
	merged := func(paths ...string) string {
		return report(t, append(paths, "-o", "all.pb.gz")...).runQuietly().path("all.pb.gz")
	}
	old := merged(busy, heap(3e6))
	report(t, "--base", old, dead, heap(3e6), "--fail-above", "5%").exits(1).logsOnce("nothing to judge")
	report(t, "--base", old, merged(busy, heap(4e6)), "--type", "heap", "--fail-above", "1%").runQuietly().prints("~ load")
	report(t, "--base", old, merged(busy, heap(4e7)), "--type", "heap", "--fail-above", "1%").exits(3)
	report(t, "--base", busy, "--base", old, busy).run().logsOnce("the 2 bases add up")
	text := saved(t, []byte("parse 900\n"))
	report(t, "--base", text, text, "--fail-above", "1%").run().logsOnce("only if its values are counts of samples")
}
