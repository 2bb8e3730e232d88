package e2e

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"sort"
	"strconv"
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

// withStacks leaves out what the ledger has added from the kernel's clocks.
func (s samples) withStacks() samples {
	return s.where(func(one sample) bool { return one.stack[0] != "[unsampled]" && one.stack[0] != "[stackbeat]" })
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

func allWhole(t *testing.T, s samples) {
	t.Helper()
	if cut := s.under("[truncated]"); len(s) == 0 || len(cut) > 0 {
		t.Errorf("want whole stacks; %d of %d are cut:%v", len(cut), len(s), cut)
	}
}

// allHave requires samples, and these labels on each. An empty value means that there is no such label.
func allHave(t *testing.T, s samples, keysAndValues ...string) {
	t.Helper()
	right := s
	for pair := range slices.Chunk(keysAndValues, 2) {
		right = right.labelled(pair[0], pair[1])
	}
	if len(s) == 0 || len(right) != len(s) {
		t.Errorf("want samples with the labels %q:%v", keysAndValues, s)
	}
}

func stacksCaptured(p *process) int {
	comment := readPprof(p.t, p.path("cpu.pb.gz")).Comments[0]
	return must(strconv.Atoi(regexp.MustCompile(`(\d+) stacks`).FindStringSubmatch(comment)[1]))
}
