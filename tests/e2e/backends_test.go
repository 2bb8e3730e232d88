//go:build backends && linux

// These tests need real servers, named by TEST_PYROSCOPE_URL and TEST_PARCA_URL.

package e2e

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

type backend struct {
	url, protocol string
	profileType   string
	// query merges the profiles that match a selector's body, and belong to the span if one is given.
	query func(b backend, selector, span string) samples
}

func queryPyroscope(b backend, selector, span string) samples {
	text := func(to []byte, number protowire.Number, value string) []byte {
		return protowire.AppendString(protowire.AppendTag(to, number, protowire.BytesType), value)
	}
	instant := func(to []byte, number protowire.Number, offset time.Duration) []byte {
		return protowire.AppendVarint(protowire.AppendTag(to, number, protowire.VarintType), uint64(time.Now().Add(offset).UnixMilli()))
	}
	if span != "" {
		return queryPyroscopeSpan(b, selector, span)
	}
	request := text(text(nil, 1, b.profileType), 2, "{"+selector+"}")
	request = instant(instant(request, 3, -time.Hour), 4, time.Minute)
	request = protowire.AppendVarint(protowire.AppendTag(request, 5, protowire.VarintType), 1<<20) // nodes
	body := post(b.url+"/querier.v1.QuerierService/SelectMergeProfile", "application/proto", string(request))
	if parsed, err := parsePprof(body); err == nil {
		return fromPprof(parsed, nil)
	}
	return nil
}

const cpuType = "process_cpu:cpu:nanoseconds:cpu:nanoseconds"

// The answer is a flame graph, which is reduced to one sample with every name in it.
func queryPyroscopeSpan(b backend, selector, span string) samples {
	var answer struct {
		Flamegraph struct {
			Names []string
			Total json.Number
		}
	}
	request := must(json.Marshal(map[string]any{"profileTypeID": b.profileType, "labelSelector": "{" + selector + "}",
		"spanSelector": []string{span}, "start": time.Now().Add(-time.Hour).UnixMilli(), "end": time.Now().Add(time.Minute).UnixMilli()}))
	check(json.Unmarshal(post(b.url+"/querier.v1.QuerierService/SelectMergeSpanProfile", "application/json", string(request)), &answer))
	total, _ := answer.Flamegraph.Total.Int64()
	return samples{{stack: answer.Flamegraph.Names, value: total}}
}

func post(url, contentType, body string) []byte {
	response := must(http.Post(url, contentType, strings.NewReader(body)))
	defer response.Body.Close()
	return must(io.ReadAll(response.Body))
}

func queryParca(b backend, selector, _ string) samples {
	var answer struct{ Pprof []byte }
	check(json.Unmarshal([]byte(fetch(b.url+"/api/profiles/query?"+url.Values{
		"mode": {"MODE_MERGE"}, "report_type": {"REPORT_TYPE_PPROF"},
		"merge.query": {b.profileType + "{" + selector + "}"},
		"merge.start": {time.Now().Add(-time.Hour).UTC().Format(time.RFC3339)},
		"merge.end":   {time.Now().Add(time.Minute).UTC().Format(time.RFC3339)},
	}.Encode())), &answer))
	if parsed, err := parsePprof(answer.Pprof); err == nil {
		return fromPprof(parsed, nil)
	}
	return nil
}

func eachBackend(t *testing.T, test func(t *testing.T, b backend)) {
	for _, b := range []backend{
		{"TEST_PYROSCOPE_URL", "pyroscope", cpuType, queryPyroscope},
		{"TEST_PYROSCOPE_URL", "otlp", cpuType, queryPyroscope},
		{"TEST_PYROSCOPE_URL", "otlp-grpc", cpuType, queryPyroscope},
		{"TEST_PARCA_URL", "parca", cpuType + ":delta", queryParca},
	} {
		t.Run(b.protocol, func(t *testing.T) {
			if os.Getenv(b.url) == "" {
				skip(t, b.url)
			}
			b.url = os.Getenv(b.url)
			test(t, b)
		})
	}
}

func (b backend) speaksOTLP() bool { return strings.HasPrefix(b.protocol, "otlp") }

// run returns the selector of what the host pushed.
func (b backend) run(p *process) string {
	service := "test_" + rand.Text()
	p.with("STACKBEAT_ENDPOINT="+b.url, "STACKBEAT_PROTOCOL="+b.protocol, "STACKBEAT_SERVICE="+service).run()
	if log := p.stderr.String(); strings.Contains(log, "dropped") {
		p.t.Fatal(log)
	}
	return fmt.Sprintf("service_name=%q", service)
}

func (b backend) await(t *testing.T, selector string, want, rounding int64) (stored samples) {
	t.Helper()
	eventually(t, b.profileType, func() bool {
		time.Sleep(300 * time.Millisecond)
		stored = b.query(b, selector, "")
		return stored.total() >= want-rounding
	})
	t.Logf("%s: the backend holds %d, the files %d", b.profileType, stored.total(), want)
	if stored.total() > want+rounding {
		t.Errorf("that is too much:%v", stored)
	}
	return stored
}

// push runs the host, and waits until the backend holds as much CPU time as the host's own files do.
func (b backend) push(p *process) (selector string, stored samples) {
	selector, rounding := b.run(p), int64(0)
	if b.speaksOTLP() {
		rounding = int64(4 * time.Second / 99) // up to a period in each of four profiles
	}
	return selector, b.await(p.t, selector, readSamples(p.t, p.glob("cpu.pb.gz*")...).total(), rounding)
}

func TestBackendFunctionsLabelsAndSpans(t *testing.T) {
	eachBackend(t, func(t *testing.T, b backend) {
		p := host(t, "api", "labels_and_spans").with("STACKBEAT_INTERVAL=500ms", "STACKBEAT_LABELS=env=test")
		selector, stored := b.push(p)
		p.sees(stored, "checkout_work", "search_work", "moved_work", "work")
		route := "http_route"
		if b.speaksOTLP() {
			route = `"http.route"`
		}
		checkout := b.query(b, selector+`,env="test",`+route+`="/checkout"`, "")
		p.sees(checkout, "checkout_work", "moved_work")
		if len(checkout.under("search_work")) > 0 {
			t.Errorf("the label selects too much:%v", checkout)
		}
		if b.protocol != "parca" {
			if span := b.query(b, selector, spanID); span.under("checkout_work").total() != stored.under("checkout_work").total() {
				t.Errorf("the span selects%v", span)
			}
		}
	})
}

func TestBackendTakesATimeline(t *testing.T) {
	eachBackend(t, func(t *testing.T, b backend) {
		p := host(t, "api", "labels_and_spans").with("STACKBEAT_INTERVAL=500ms", "STACKBEAT_TIMELINE=on")
		_, stored := b.push(p)
		p.sees(stored, "checkout_work", "search_work")
	})
}

func TestBackendKeepsForkedWorkersApart(t *testing.T) {
	eachBackend(t, func(t *testing.T, b backend) {
		p := host(t, "process", "forks_workers").with("STACKBEAT_INTERVAL=300ms")
		_, stored := b.push(p)
		p.sees(stored, "parent_work", "child_work")
	})
}

func TestBackendTakesALargeProfile(t *testing.T) {
	needPerf(t)
	eachBackend(t, func(t *testing.T, b backend) {
		b.push(host(t, "api", "many_stacks").with("STACKBEAT_INTERVAL=1h", "STACKBEAT_HZ=10000", "STACKBEAT_ENGINE=perf"))
	})
}

// OTLP says nothing of the server behind it, so there the limit is the server's to report.
func TestBackendAndTooManyLabels(t *testing.T) {
	eachBackend(t, func(t *testing.T, b backend) {
		p := host(t, "api", "labels_and_spans").with("STACKBEAT_LABELS=" + numberedLabels(40))
		if b.speaksOTLP() {
			p.pushingTo(b.url, "STACKBEAT_PROTOCOL="+b.protocol).run().logsOnce("1 profile dropped", "limit 30")
		} else {
			b.push(p)
		}
	})
}

func TestBackendHoldsEveryKind(t *testing.T) {
	eachBackend(t, func(t *testing.T, b backend) {
		for _, kind := range []struct{ name, host, scenario, column, pprofType, otlpType string }{
			{"wall", "locks", "contended", "wall", "wall:wall:nanoseconds:wall:nanoseconds", "wall:wall:nanoseconds:wall:nanoseconds"},
			{"lock", "locks", "contended", "delay", "mutex:delay:nanoseconds:contentions:count", "mutex:delay:nanoseconds:mutex:count"},
			{"heap", "heap", "sizes", "alloc_space", "memory:alloc_space:bytes:space:bytes", "memory:alloc_space:bytes:memory:bytes"},
			{"heap", "heap", "sizes", "inuse_space", "memory:inuse_space:bytes:space:bytes", "memory:inuse_space:bytes:memory:bytes"},
		} {
			b.profileType = kind.pprofType
			if b.speaksOTLP() {
				b.profileType = kind.otlpType
			} else if b.protocol == "parca" && kind.column != "inuse_space" {
				b.profileType += ":delta"
			}
			p := host(t, kind.host, kind.scenario).withHooks(kind.name).with("STACKBEAT_INTERVAL=1h")
			selector := b.run(p)
			b.await(t, selector, column(t, p.path("cpu.pb.gz"), kind.column).total(), 0)
		}
	})
}

func TestBackendTakesALargeHeapProfile(t *testing.T) {
	eachBackend(t, func(t *testing.T, b backend) {
		p := manyBlocks(t).with("STACKBEAT_LABELS=service_name=other,process.pid=")
		selector := b.run(p)
		for _, name := range []string{"alloc_space", "inuse_space"} {
			b.profileType = "memory:" + name + ":bytes:space:bytes"
			if b.speaksOTLP() {
				b.profileType = "memory:" + name + ":bytes:memory:bytes"
			} else if b.protocol == "parca" && name == "alloc_space" {
				b.profileType += ":delta"
			}
			b.await(t, selector, column(t, p.path("cpu.pb.gz"), name).total(), 0)
		}
	})
}

func TestBackendPassesCheck(t *testing.T) {
	eachBackend(t, func(t *testing.T, b backend) {
		command(t, "check", "--endpoint", b.url, "--protocol", b.protocol).runQuietly().prints("push ok")
		if b.protocol == "parca" {
			command(t, "check", "--endpoint", b.url, "--protocol", "otlp-grpc").run().prints("push ok", "this is Parca")
		}
	})
}
