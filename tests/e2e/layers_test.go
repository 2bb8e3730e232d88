//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheLayerCheckCanFail(t *testing.T) {
	tool(t, "llvm-nm")
	for complaint, includes := range map[string]map[string]string{
		"which is not below it": {"code/a.h": "unwind/b.h"},
		"input contains a loop": {"code/a.h": "code/b.h", "code/b.h": "code/a.h"},
		"is in no layer":        {"elsewhere/a.h": "base/b.h"},
	} {
		sources := scratch(t)
		for file, included := range includes {
			check(os.MkdirAll(filepath.Dir(sources+"/"+file), 0o755))
			check(os.WriteFile(sources+"/"+file, []byte(`#include "`+included+"\"\n"), 0o644))
		}
		lint := exec.Command("../../scripts/layers", buildDir, sources)
		lint.Env = append(os.Environ(), "LC_ALL=C")
		if out, err := lint.CombinedOutput(); err == nil || !strings.Contains(string(out), complaint) {
			t.Errorf("%v gave %v: %s", includes, err, out)
		}
	}
}
