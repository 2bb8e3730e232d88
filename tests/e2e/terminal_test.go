//go:build linux

package e2e

import (
	"os/exec"
	"regexp"
	"testing"
)

// terminalWith starts a command in tmux. The first result gives tmux an order. The second types, and waits
// until the screen matches a pattern.
func terminalWith(t *testing.T, dir, command string) (func(words ...string) string, func(want string, keys ...string)) {
	terminal := func(words ...string) string {
		return shell(t, dir, append([]string{tool(t, "tmux"), "-S", "tmux.sock", "-f", "/dev/null"}, words...)...)
	}
	terminal("new-session", "-d", "-x", "100", "-y", "20", command)
	t.Cleanup(func() { exec.Command("tmux", "-S", dir+"/tmux.sock", "kill-server").Run() })
	return terminal, func(want string, keys ...string) {
		t.Helper()
		terminal(append([]string{"send-keys"}, keys...)...)
		screen := ""
		defer func() {
			if t.Failed() {
				t.Logf("after %v:\n%s", keys, screen)
			}
		}()
		eventually(t, want, func() bool {
			screen = terminal("capture-pane", "-p")
			return regexp.MustCompile(want).MatchString(screen)
		})
	}
}
