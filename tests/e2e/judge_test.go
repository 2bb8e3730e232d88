package e2e

import (
	"math"
	"strings"
	"testing"
	"time"
)

// Every tolerance in these tests comes from this file.
const (
	// The chance that a whole run of .ci/run fails by bad luck, although the product is right.
	falseAlarms = 0.001
	// That chance is shared among this many judgements, which is more than a run makes.
	judgements = 1000
)

// A sum of independent, evenly spread errors is this many standard deviations out no more often
// than each judgement's share allows (Chernoff's bound): 5.4. A normal error would need only 4.9,
// and the difference covers the skew of counts as large as ours.
var deviations = math.Sqrt(2 * math.Log(2*judgements/falseAlarms))

const (
	defaultPeriod = float64(time.Second) / 99
	// Timers fire only on the kernel's tick. This is the slowest that a kernel may have.
	tick = float64(10 * time.Millisecond)
)

// A noise is the variance of a measurement. Those of independent causes add up.
type noise float64

// doubtful is for samples of which each may be wrong by anything within its weight.
func doubtful(samples, weight float64) noise { return noise(samples * weight * weight / 12) }

// drawn is for a count of things, each of which has this chance of being sampled, and then stands
// for all those that were not.
func drawn(things, size, chance float64) noise {
	return noise(things * size * size * (1 - chance) / chance)
}

// divided is for a part of a known whole, where each sample falls in that part or not by chance.
func divided(whole, part int64, weight float64) noise {
	share := float64(part) / float64(whole)
	return noise(float64(whole) * weight * share * (1 - share))
}

// rounded is for samples whose value is rounded up or down at random, so as to keep its mean.
func rounded(samples, value float64) noise {
	_, fraction := math.Modf(value)
	return noise(samples * fraction * (1 - fraction))
}

// stretches is for unbroken stretches of work that are sampled at regular gaps. However long one
// is, only the sample at each end is in doubt, and the tick that it waited for.
func stretches(count int, gap float64) noise {
	return doubtful(2*float64(count), gap) + doubtful(2*float64(count), tick)
}

// A truth is what the host measured. It is a range where the host cannot tell more closely.
type truth struct{ least, most int64 }

func exactly(value int64) truth { return truth{value, value} }

func inAccuracyLane(t *testing.T) bool { return strings.Contains(t.Name(), "Accuracy") }

// judge fails if chance does not explain the distance between a measurement and the truth.
func judge(t *testing.T, what string, got int64, want truth, chance noise, context samples) {
	t.Helper()
	if !inAccuracyLane(t) {
		t.Fatal("only a test named Accuracy has the machine to itself, and may judge a measurement")
	}
	tolerance := deviations * math.Sqrt(float64(chance))
	if tolerance > float64(want.least)/2 {
		t.Errorf("%s: too few samples to judge %d, give or take %.0f", what, want.least, tolerance)
	}
	miss := float64(got - min(max(got, want.least), want.most))
	t.Logf("judged %s: %+.2f%% of %d; %.2f of the tolerance of %.2f%%", what, 100*float64(got-want.least)/float64(want.least),
		want.least, math.Abs(miss)/max(tolerance, 1), 100*tolerance/float64(want.least))
	if math.Abs(miss) > tolerance {
		t.Errorf("%s: got %d, want %d to %d, give or take %.0f%v", what, got, want.least, want.most, tolerance, context)
	}
}

// hasTimeOf requires the samples to weigh what the host measured for a function.
func (p *process) hasTimeOf(function string, s samples) {
	p.t.Helper()
	judge(p.t, function, s.total(), exactly(p.fact(function)), stretches(len(p.facts(function)), p.gap), s)
}

// charges requires each function to have the time that the host measured for it.
func (p *process) charges(s samples, functions ...string) {
	p.t.Helper()
	for _, function := range functions {
		p.hasTimeOf(function, s.under(function))
	}
}

func (p *process) chargesOwnFile(functions ...string) samples {
	p.t.Helper()
	s := p.samples()
	p.charges(s, functions...)
	return s
}

// countsNothingTwice is all that a total can show: the ledger makes up any shortfall as [unsampled].
func (p *process) countsNothingTwice(s samples, threads int) {
	p.t.Helper()
	usage := p.cmd.ProcessState
	judge(p.t, "total", s.total(), truth{p.fact("process"), int64(usage.UserTime() + usage.SystemTime())}, stretches(threads, p.gap), s)
}

// sees is for tests that share the machine. It requires only a sample under each function.
func (p *process) sees(s samples, functions ...string) {
	p.t.Helper()
	for _, function := range functions {
		if len(s.under(function)) == 0 {
			p.t.Errorf("nothing under %s:%v", function, s)
		}
	}
}

func (p *process) seesInOwnFile(functions ...string) samples {
	p.t.Helper()
	s := p.samples()
	p.sees(s, functions...)
	return s
}
