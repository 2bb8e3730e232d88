//go:build cross

package e2e

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// Both engines, and every kind of profile that needs no hooks.
var on64Bits = []string{"Portable", "AccuracyPortableShares", "AccuracyAboveTheTick"}

// onKernel runs these tests, all of which must exist, on a real kernel in an emulated machine.
func onKernel(t *testing.T, machine string, tests ...string) {
	log := shell(t, ".", "../cross/kernels/boot", machine, "^Test("+strings.Join(tests, "|")+")$")
	t.Log(strings.Join(regexp.MustCompile(`(?m)^.*(judged|bytes of) .*$`).FindAllString(log, -1), "\n"))
	if !strings.Contains(log, "\nfact status 0\n") ||
		slices.ContainsFunc(tests, func(name string) bool { return !strings.Contains(log, "--- PASS: Test"+name+" ") }) {
		t.Error(regexp.MustCompile(`(?m)^(=== | +--- PASS).*\n`).ReplaceAllString(log, ""))
	}
}

// testsOnKernel are by the name of a cpu's machine.
var testsOnKernel = map[string][]string{
	"armhf":  {"Portable", "AccuracyPortableShares"},
	"mipsel": {"Portable"},
	"arm64": append(on64Bits, "StackHazards", "SignalHazards", "ProcessHazards", "PauseHazards",
		"BlockedStacksAreExact", "EveryKindHasTheNameItsBackendExpects", "AccuracyOfLockDelays", "LabelsInEveryProtocol",
		"StoredSpoolIsDelivered", "RunWritesAndSummarises", "RunPushes", "CheckShowsSettingsAndDelivers",
		"OutOfMemoryKill", "TopAndFoldedText", "StoredProfilesStayReadable"),
}

func TestCrossWideOldKernel(t *testing.T) {
	crossBuild(t, "linux-glibc")
	onKernel(t, "amd64", append(on64Bits, "StackHazards", "SignalHazards", "PauseHazards")...)
}
