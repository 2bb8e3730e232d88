//go:build linux

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The cases are in tests/page, where most make up their own profiles.
func TestRealChromium(t *testing.T) {
	node, chromium := tool(t, "node"), tool(t, "chromium")
	if _, err := os.Stat("../page/node_modules"); err != nil {
		skip(t, "npm ci in tests/page")
	}
	run := timed(t, "has_slow_turns", "STACKBEAT_PROFILES=cpu,wall,stall", "STACKBEAT_OUTPUT=out/").runQuietly()
	given := must(json.Marshal(map[string]string{
		"chromium": chromium, "command": commandPath(), "directory": scratch(t), "run": run.path("out"),
		"shop": shopProfile(t), "markup": markup, "thread": strings.ToValidUTF8(hostileThread, "\uFFFD"),
		"screenshot": filepath.Join(buildDir, "flame-graph-test.png"),
	}))
	t.Log(shell(t, ".", node, "--test-reporter=spec", "../page/drive.js", string(given)))
}
