//go:build linux

package e2e

import "testing"

const suspendEngine = "STACKBEAT_ENGINE=suspend"

func TestSuspendEngine(t *testing.T) {
	nativePlatform(suspendEngine).passes(t, behaviourChecks...)
}

func TestAccuracyOfTheSuspendEngine(t *testing.T) {
	nativePlatform(suspendEngine).passes(t, accuracyChecks...)
}

// This engine's signal can cut a wait short, so the hosts are told to go on waiting.
func (p *process) suspending() *process {
	p.gap = roundGap
	return p.with(suspendEngine, "HOST_RETRIES_WAITS=1")
}

// With more busy threads than CPUs, each stop waits for its thread's turn, and rounds grow long. So
// the gap follows from how many samples there were, but an engine that is too slow gains nothing.
func (p *process) withMeasuredGap() *process {
	p.gap = min(max(2*float64(p.samples().withStacks().total())/float64(stacksCaptured(p)), roundGap), 3*roundGap)
	return p
}

func TestAccuracyOfTheSuspendEngineWithNineThreads(t *testing.T) {
	host(t, "threads", "nine_threads").suspending().runQuietly().withMeasuredGap().chargesNineThreads()
}

func TestSuspendEngineEndsWithTheHost(t *testing.T) {
	t.Parallel()
	host(t, "threads", "main_thread_leaves_first").suspending().runQuietly().seesInOwnFile("work")
}
