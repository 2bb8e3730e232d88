//go:build cross

package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
)

// The link fails if anything is needed that Fuchsia's libraries do not export.
func TestCrossFuchsiaBuilds(t *testing.T) {
	for _, target := range []string{"fuchsia-x64", "fuchsia-arm64"} {
		t.Run(target, func(t *testing.T) {
			t.Parallel()
			symbols := shell(t, crossBuild(t, target), "readelf", "--dyn-syms", "--wide", "libstackbeat.so")
			for _, name := range []string{"UND zx_task_suspend", "UND zx_thread_read_state", " stackbeat_start"} {
				if !strings.Contains(symbols, name+"\n") {
					t.Errorf("the library lacks %q:\n%s", name, symbols)
				}
			}
		})
	}
}

func TestCrossFuchsiaScripted(t *testing.T) {
	test := filepath.Join(t.TempDir(), "scripted")
	const double, backend = "tests/cross/fuchsia/", "src/os/fuchsia/"
	shell(t, ".", "../cross/double/build", test, "-isystem", double+"include",
		double+"scripted_test.c", double+"kernel.c", double+"kernel_waits.c",
		backend+"suspend.c", backend+"objects.c", backend+"memory.c", backend+"clock.c",
		backend+"thread.c", backend+"process.c")
	scenarios := strings.Fields(shell(t, ".", test))
	if len(scenarios) == 0 {
		t.Fatal("there are no scenarios")
	}
	for _, scenario := range scenarios {
		t.Run(scenario, func(t *testing.T) { shell(t, ".", test, scenario) })
	}
}

// The whole library on real threads. The double fails a run that leaves a handle or token open.
func TestCrossFuchsiaDouble(t *testing.T) {
	zirconDouble(t, "fuchsia-double-x64").passes(t, wholeStacks, pushOverHTTP, lockRefused, fuchsiaRoots,
		portableCheck{"idle", checkIdleLeftAlone}, portableCheck{"rights", checkRightsWithheld})
}

func TestCrossAccuracyFuchsiaDouble(t *testing.T) {
	zirconDouble(t, "fuchsia-double-x64").passes(t, accuracyChecks...)
}

func TestCrossWideFuchsiaDoubleArm64(t *testing.T) {
	zirconDouble(t, "fuchsia-double-arm64", "qemu-aarch64", "-L", "/usr/aarch64-linux-gnu").
		passes(t, wholeStacks, fuchsiaRoots)
}

func zirconDouble(t *testing.T, target string, runner ...string) platform {
	on := crossPlatform(t, target, runner...)
	on.env = append(on.env, "ZIRCON_PACKAGE="+filepath.Join(crossRoot(), target))
	return on
}

var fuchsiaRoots = portableCheck{"roots", checkFuchsiaRoots}

func rootsHost(t *testing.T, on platform, scenario string) *process {
	last := len(on.command) - 1
	on.command = append(slices.Clone(on.command[:last]), filepath.Join(filepath.Dir(on.command[last]), "roots"))
	return on.host(t, scenario)
}

func checkFuchsiaRoots(t *testing.T, on platform) {
	p := rootsHost(t, on, "work").runQuietly()
	for _, function := range []string{"first_thread", "new_thread"} {
		allWhole(t, p.samples().under("spin").under(function))
	}
	var files []string
	for _, mapping := range readPprof(t, p.path("cpu.pb.gz")).Mapping {
		files = append(files, mapping.File)
	}
	if !slices.Contains(files, "/pkg/lib/libroots.so") {
		t.Errorf("the library is not among %q", files)
	}
	if !slices.ContainsFunc(readPprof(t, on.host(t, "deep").runQuietly().path("cpu.pb.gz")).Mapping,
		func(m *profile.Mapping) bool { return m.File == "/pkg/lib/ld.so.1" }) {
		t.Error("the C library is not sought as the loader")
	}
	if p.fact("handles") == 0 || p.fact("tokens") == 0 {
		t.Error("the samples did not come through the double")
	}
}

// Suspending a blocked thread moves its clock, which must not earn it a suspension at each of the
// 100 looks that follow.
func checkIdleLeftAlone(t *testing.T, on platform) {
	p := rootsHost(t, on, "idle").with("STACKBEAT_PROFILES=wall").runQuietly()
	allWhole(t, p.samples().under("nap"))
	if tokens := p.fact("tokens"); tokens > 20 {
		t.Errorf("a sleeping thread was suspended %d times", tokens)
	}
}

func checkRightsWithheld(t *testing.T, on platform) {
	const enumerate = "0x100"
	p := on.host(t, "deep").with("ZIRCON_WITHHELD_RIGHTS="+enumerate).run().logsOnce("cannot start sampling", enumerate)
	if files := p.glob("*.pb.gz"); len(files) > 0 || p.fact("tokens") != 0 {
		t.Errorf("it sampled all the same: %v", files)
	}
}
