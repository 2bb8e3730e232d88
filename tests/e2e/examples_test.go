//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func example(t *testing.T, path string, arguments ...string) samples {
	t.Helper()
	return program(t, append([]string{path}, arguments...)...).with("LD_PRELOAD=").runQuietly().samples()
}

func TestCExample(t *testing.T) {
	t.Parallel()
	s := example(t, filepath.Join(buildDir, "examples/shop_service"), "3").under("query_database")
	search, checkout := s.labelled("route", "/search").total(), s.labelled("route", "/checkout").total()
	if search+checkout != s.total() || min(search, checkout) == 0 {
		t.Errorf("the routes are wrong:%v", s)
	}
}

func hasScopedLabels(t *testing.T, path string) {
	t.Helper()
	s := example(t, path).under("(anonymous namespace)::work")
	inSpan := s.labelled("tenant", "acme").labelled("span_id", "0100000000000000").under("main")
	handedOver := s.labelled("tenant", "acme").labelled("span_id", "")
	after := s.labelled("tenant", "").labelled("span_id", "").under("main")
	if min(len(inSpan), len(handedOver), len(after)) == 0 || len(inSpan)+len(handedOver)+len(after) != len(s) || len(handedOver.under("main")) > 0 {
		t.Errorf("the labels are wrong:%v", s)
	}
}

func TestCxxExample(t *testing.T) {
	t.Parallel()
	hasScopedLabels(t, filepath.Join(buildDir, "examples/scoped_labels"))
	shell(t, ".", "c++", "-std=c++11", "-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only", "../../include/stackbeat.hpp")
}

func TestRealRustExample(t *testing.T) {
	t.Parallel()
	s := example(t, rustHostPath(t, "labels")).under("labels::resize")
	small, large := s.labelled("size", "small").total(), s.labelled("size", "large").total()
	if small+large != s.total() || min(small, large) == 0 {
		t.Errorf("the labels are wrong:%v", s)
	}
}

// Each task's commands must name the culprit that the manual shows.
func TestRealTasksOfTheManual(t *testing.T) {
	t.Parallel()
	culprits := map[string]string{"The CPU is busy": "render_page", "It is slow, but idle": "ask_database", "A latency spike": "rotate_log",
		"Memory keeps growing": "remember_session", "It was killed for lack of memory": "remember_session",
		"A contended lock": "(?s)look_up_price.*reload_catalogue", "A regression between builds": "regression: render_page has grown"}
	tasks := strings.Split(readSource("../../docs/tasks.md"), "\n## ")[1:]
	if len(tasks) != len(culprits) {
		t.Fatalf("there are %d tasks", len(tasks))
	}
	for _, task := range tasks {
		title, _, _ := strings.Cut(task, "\n")
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			blocks := strings.Split(task, "```")
			got := program(t, "sh", "-c", "exec 2>&1; "+strings.TrimPrefix(blocks[1], "sh\n")+"true").unprofiled().
				with("PATH="+buildDir+":"+buildDir+"/examples:"+os.Getenv("PATH"), "LD_LIBRARY_PATH="+buildDir).run().stdout.String()
			if culprit := regexp.MustCompile(culprits[title]); culprits[title] == "" || !culprit.MatchString(got) || !culprit.MatchString(blocks[3]) ||
				strings.Contains(got, "stackbeat: error") {
				t.Errorf("want %v in:\n%s", culprit, got)
			}
		})
	}
}
