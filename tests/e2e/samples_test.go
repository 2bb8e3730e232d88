package e2e

import (
	"fmt"
	"math"
	"os"
	"slices"
	"sort"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"
)

// A sample is what the tests compare, whichever format it came in.
type sample struct {
	stack  []string // leaf first
	labels map[string]string
	value  int64
}

type samples []sample

func parsePprof(data []byte) (*profile.Profile, error) {
	parsed, err := profile.ParseData(data)
	if err != nil {
		return nil, err
	}
	return parsed, parsed.CheckValid()
}

func readPprof(t *testing.T, path string) *profile.Profile {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return must(parsePprof(data))
}

// column reads one sample type of a file.
func column(t *testing.T, path, name string) samples {
	t.Helper()
	parsed := readPprof(t, path)
	index := must(parsed.SampleIndexByName(name))
	for _, one := range parsed.Sample {
		one.Value = one.Value[:index+1]
	}
	return fromPprof(parsed, nil).where(func(one sample) bool { return one.value != 0 })
}

// fromPprof takes each sample's last value.
func fromPprof(parsed *profile.Profile, seriesLabels map[string]string) (out samples) {
	for _, from := range parsed.Sample {
		to := sample{labels: map[string]string{}, value: from.Value[len(from.Value)-1]}
		for _, location := range from.Location {
			for _, line := range location.Line {
				to.stack = append(to.stack, line.Function.Name)
			}
		}
		for key, values := range from.Label {
			to.labels[key] = values[0]
		}
		for key, value := range seriesLabels {
			to.labels[key] = value
		}
		out = append(out, to)
	}
	return out
}

func readSamples(t *testing.T, paths ...string) (out samples) {
	t.Helper()
	for _, path := range paths {
		out = append(out, fromPprof(readPprof(t, path), nil)...)
	}
	return out
}

func (p *process) samples() samples {
	p.t.Helper()
	return readSamples(p.t, p.path("cpu.pb.gz"))
}

func (s samples) where(keep func(sample) bool) samples {
	return slices.DeleteFunc(slices.Clone(s), func(one sample) bool { return !keep(one) })
}

func (s samples) under(function string) samples {
	return s.where(func(one sample) bool { return slices.Contains(one.stack, function) })
}

func (s samples) labelled(key, value string) samples {
	return s.where(func(one sample) bool { return one.labels[key] == value })
}

func (s samples) total() (sum int64) {
	for _, one := range s {
		sum += one.value
	}
	return sum
}

func (s samples) String() string {
	sorted := slices.Clone(s)
	sort.Slice(sorted, func(i, j int) bool { return sorted[i].value > sorted[j].value })
	var text strings.Builder
	for _, one := range sorted[:min(len(sorted), 12)] {
		fmt.Fprintf(&text, "\n%12v %v %q", time.Duration(one.value), one.stack[:min(len(one.stack), 12)], one.labels)
	}
	return text.String()
}

// A timer samples a thread's time systematically, so the error for one stretch of work does not grow
// with its length. At each end it is at most a period (10.1 ms) plus the wait for a tick (up to
// 10 ms), and the two ends err in opposite directions. The rest allows for a thread that a busy
// machine keeps off a few ticks in a row.
const stretchError = 35 * time.Millisecond

func within(t *testing.T, what string, got, want int64, tolerance float64, context samples) {
	t.Helper()
	if math.Abs(float64(got-want)) > tolerance {
		t.Errorf("%s: got %v, want %v ± %v%v", what, time.Duration(got), time.Duration(want),
			time.Duration(tolerance), context)
	}
}

func withinPercent(t *testing.T, what string, got, want int64, percent float64, context samples) {
	t.Helper()
	t.Logf("%s: %+.2f%% of %v", what, 100*float64(got-want)/float64(want), time.Duration(want))
	within(t, what, got, want, float64(want)*percent/100, context)
}

func countWithin(t *testing.T, what string, got, want int64, percent float64, context samples) {
	t.Helper()
	t.Logf("%s: %+.2f%% of %d", what, 100*float64(got-want)/float64(want), want)
	if math.Abs(float64(got-want)) > float64(want)*percent/100 {
		t.Errorf("%s: got %d, want %d ± %v%%%v", what, got, want, percent, context)
	}
}

// charges requires each function to have the time that the host measured for it.
func (p *process) charges(s samples, functions ...string) {
	p.t.Helper()
	for _, function := range functions {
		stretches := strings.Count(p.stdout.String(), "fact "+function+" ")
		within(p.t, function, s.under(function).total(), p.fact(function),
			float64(stretchError)*math.Sqrt(float64(stretches)), s)
	}
}

func (p *process) chargesOwnFile(functions ...string) samples {
	p.t.Helper()
	s := p.samples()
	p.charges(s, functions...)
	return s
}

func allWhole(t *testing.T, s samples) {
	t.Helper()
	if cut := s.under("[truncated]"); len(s) == 0 || len(cut) > 0 {
		t.Errorf("want whole stacks; %d of %d are cut:%v", len(cut), len(s), cut)
	}
}
