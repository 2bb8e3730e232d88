//go:build cross

package e2e

import (
	"path/filepath"
	"strings"
	"testing"
)

// The accuracy lane comes second, and runs what the test of the same name in the first has built.
func builds(t *testing.T) bool { return !inAccuracyLane(t) }

// crossBuild builds one of tests/cross/targets, and returns its build directory.
func crossBuild(t *testing.T, target string) string {
	t.Helper()
	if builds(t) {
		shell(t, ".", "../cross/build", target)
	}
	return filepath.Join(crossRoot(), target)
}

func crossRoot() string { return must(filepath.Abs("../../build-cross")) }

// crossPlatform builds the target. Its portable host is run through the given command, if any.
func crossPlatform(t *testing.T, target string, runner ...string) platform {
	t.Helper()
	name := "portable"
	if strings.HasPrefix(target, "windows") {
		name += ".exe"
	}
	return platform{command: append(runner, filepath.Join(crossBuild(t, target), name))}
}

// condaFile is a file that scripts/install-tools has installed.
func condaFile(name string) string { return filepath.Join(crossRoot(), "../build-tools", name) }

func zigFile(name string) string { return filepath.Join(crossRoot(), "../build-zig", name) }
