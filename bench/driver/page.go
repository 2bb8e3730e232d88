package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

func pageSpeed() {
	const tools = "../../tests/page"
	chromium, noBrowser := exec.LookPath("chromium")
	if _, err := os.Stat(tools + "/node_modules"); err != nil || noBrowser != nil {
		fmt.Println("The page is not measured: that needs chromium, and scripts/install-tools npm")
		return
	}
	cmd := exec.Command("node", tools+"/speed.js", chromium, filepath.Join(buildDir, "stackbeat"), workDir)
	cmd.Stderr = os.Stderr
	times := newTable("The page of 100,000 stacks in Chromium: ms until it is drawn")
	for line := range strings.Lines(string(must(cmd.Output()))) {
		milliseconds, action, _ := strings.Cut(strings.TrimSpace(line), " ")
		times.add(action, must(strconv.ParseFloat(milliseconds, 64)))
	}
	times.print()
}
