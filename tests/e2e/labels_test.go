//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"testing"
)

const (
	traceID = "0102030405060708090a0b0c0d0e0f10"
	spanID  = "a1a2a3a4a5a6a7a8"
)

// hasLabelsAndSpans checks the labels_and_spans scenario as one format carries it.
func hasLabelsAndSpans(p *process, s samples, format string) {
	p.t.Helper()
	route, thread := "http_route", "thread_name"
	if format == "file" || format == "otlp" {
		route = "http.route"
	}
	if format == "otlp" {
		thread = "thread.name"
	}
	allHave(p.t, s.under("checkout_work"), route, "/checkout")
	if format != "parca" {
		allHave(p.t, s.under("checkout_work"), "span_id", spanID)
	}
	if format == "file" || format == "otlp" {
		allHave(p.t, s.under("checkout_work"), "trace_id", traceID)
	}
	allHave(p.t, s.under("search_work"), route, "/search \"a\"\r\n\uFFFD", "span_id", "")
	allHave(p.t, s.under("moved_work"), route, "/checkout", thread, "pool\"\n\uFFFD", "span_id", "")
	allHave(p.t, s.under("work"), route, "")
}

func TestLabelsInAFile(t *testing.T) {
	t.Parallel()
	p := host(t, "api", "labels_and_spans").runQuietly()
	hasLabelsAndSpans(p, p.samples(), "file")
}

func TestLabelsInEveryProtocol(t *testing.T) {
	for _, protocol := range protocols {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			r := newReceiver(t, nil)
			p := host(t, "api", "labels_and_spans").pushingTo(r.URL, "STACKBEAT_PROTOCOL="+protocol,
				"STACKBEAT_SERVICE=shop\xff", "STACKBEAT_LABELS=9 lives=\"a\"%0Ab,__name__=x,a.b=1,a-b=2").runQuietly()
			format := strings.TrimSuffix(protocol, "-grpc")
			hasLabelsAndSpans(p, r.samples(), format)
			series, service, lives := r.stored()[0].series, "service_name", "_9_lives"
			if format == "otlp" {
				service, lives = "service.name", "9 lives"
			}
			if series[service] != "shop\uFFFD" || series[lives] != "\"a\"\nb" {
				t.Errorf("series %q", series)
			}
		})
	}
}

func numberedLabels(count int) string {
	var labels []string
	for i := range count {
		labels = append(labels, fmt.Sprintf("key%d=%s", i, strings.Repeat("v", 100*i+1)))
	}
	return strings.Join(labels, ",")
}

func TestTooManyLabelsForPyroscope(t *testing.T) {
	t.Parallel()
	r := newReceiver(t, nil)
	p := host(t, "threads", "one_thread").pushingTo(r.URL, "STACKBEAT_LABELS="+numberedLabels(40)).run()
	p.logsOnce("30 labels").sees(r.samples().labelled("service_name", "threads"), "work")
}

func TestLabelOverflowKeepsItsTime(t *testing.T) {
	t.Parallel()
	p := host(t, "api", "endless_label_values").runQuietly()
	allHave(t, p.samples().under("checkout_work"), "user", "0")
	allHave(t, p.samples().under("work"), "user", "[overflow]")
	if folded := p.fact("folded"); folded != 4000 {
		t.Errorf("%d folded", folded)
	}
}

func readsSpans(t *testing.T, p *process) {
	t.Parallel()
	s := p.runQuietly().samples()
	allHave(t, s.under("checkout_work"), "span_id", strings.Repeat("11", 8), "trace_id", strings.Repeat("11", 16))
	allHave(t, s.under("work"), "span_id", "")
	allHave(t, s.under("search_work"), "span_id", "")
}

func readsSpansHoweverLoaded(t *testing.T, api, tracer string) {
	t.Run("with the program", func(t *testing.T) {
		readsSpans(t, program(t, api, "foreign_tracer", tracer).with("LD_PRELOAD="+tracer))
	})
	t.Run("before the start", func(t *testing.T) {
		readsSpans(t, program(t, api, "tracer_before_the_start", tracer).unprofiled())
	})
	t.Run("after the start", func(t *testing.T) {
		readsSpans(t, program(t, api, "foreign_tracer", tracer).with("LD_PRELOAD="))
	})
}

func TestSpansFromATracer(t *testing.T) {
	readsSpansHoweverLoaded(t, hostPath("api"), hostPath("libtracer.so"))
	t.Run("with descriptors", func(t *testing.T) {
		readsSpans(t, host(t, "api", "foreign_tracer", hostPath("libtracer_tlsdesc.so")))
	})
}

func TestForkedWorkersDoNotCollide(t *testing.T) {
	t.Parallel()
	r := newReceiver(t, nil)
	p := host(t, "process", "forks_workers").pushingTo(r.URL, frequent...).runQuietly()
	pids, instances := map[string]bool{}, map[string]bool{}
	for _, one := range r.stored() {
		pids[one.series["process_pid"]], instances[one.series["service_instance_id"]] = true, true
	}
	if len(pids) != 4 || len(instances) != 4 {
		t.Errorf("pids %v, instances %v", pids, instances)
	}
	p.sees(r.samples(), "parent_work", "child_work")
}
