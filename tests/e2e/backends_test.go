//go:build backends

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
	request := text(text(nil, 1, pyroscopeType), 2, "{"+selector+"}")
	request = instant(instant(request, 3, -time.Hour), 4, time.Minute)
	request = protowire.AppendVarint(protowire.AppendTag(request, 5, protowire.VarintType), 1<<20) // nodes
	body := post(b.url+"/querier.v1.QuerierService/SelectMergeProfile", "application/proto", string(request))
	if parsed, err := parsePprof(body); err == nil {
		return fromPprof(parsed, nil)
	}
	return nil
}

const pyroscopeType = "process_cpu:cpu:nanoseconds:cpu:nanoseconds"

// The answer is a flame graph, which is reduced to one sample with every name in it.
func queryPyroscopeSpan(b backend, selector, span string) samples {
	var answer struct {
		Flamegraph struct {
			Names []string
			Total json.Number
		}
	}
	request := must(json.Marshal(map[string]any{"profileTypeID": pyroscopeType, "labelSelector": "{" + selector + "}",
		"spanSelector": []string{span}, "start": time.Now().Add(-time.Hour).UnixMilli(), "end": time.Now().Add(time.Minute).UnixMilli()}))
	check(json.Unmarshal(post(b.url+"/querier.v1.QuerierService/SelectMergeSpanProfile", "application/json", string(request)), &answer))
	total, _ := answer.Flamegraph.Total.Int64()
	return samples{{stack: answer.Flamegraph.Names, cpu: total}}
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
		"merge.query": {pyroscopeType + ":delta{" + selector + "}"},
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
		{"TEST_PYROSCOPE_URL", "pyroscope", queryPyroscope}, {"TEST_PYROSCOPE_URL", "otlp", queryPyroscope}, {"TEST_PARCA_URL", "parca", queryParca},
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

// push runs the host, and waits until the backend holds as much as the host's own file does.
func (b backend) push(p *process) (selector string, stored samples) {
	service := "test_" + rand.Text()
	p.with("STACKBEAT_ENDPOINT="+b.url, "STACKBEAT_PROTOCOL="+b.protocol, "STACKBEAT_SERVICE="+service, "STACKBEAT_EXIT_TIMEOUT=60s").run()
	if log := p.stderr.String(); strings.Contains(log, "dropped") {
		p.t.Fatal(log)
	}
	selector = fmt.Sprintf("service_name=%q", service)
	want, rounding := readSamples(p.t, p.glob("cpu.pb.gz*")...).cpu(), int64(0)
	if b.protocol == "otlp" {
		rounding = int64(stretchError)
	}
	for attempt := 0; attempt < 100 && stored.cpu() < want-rounding; attempt++ {
		time.Sleep(300 * time.Millisecond)
		stored = b.query(b, selector, "")
	}
	p.t.Logf("the backend holds %v, the files %v", time.Duration(stored.cpu()), time.Duration(want))
	within(p.t, "total", stored.cpu(), want, float64(rounding), stored)
	return selector, stored
}

func TestBackendFunctionsLabelsAndSpans(t *testing.T) {
	eachBackend(t, func(t *testing.T, b backend) {
		p := host(t, "api", "labels_and_spans").with("STACKBEAT_INTERVAL=500ms", "STACKBEAT_LABELS=env=test")
		selector, stored := b.push(p)
		p.charges(stored, "checkout_work", "search_work", "moved_work", "work")
		route := "http_route"
		if b.protocol == "otlp" {
			route = `"http.route"`
		}
		checkout := b.query(b, selector+`,env="test",`+route+`="/checkout"`, "")
		p.charges(checkout, "checkout_work", "moved_work")
		if len(checkout.under("search_work")) > 0 {
			t.Errorf("the label selects too much:%v", checkout)
		}
		if b.protocol != "parca" {
			span := b.query(b, selector, spanID)
			within(t, "span", span.under("checkout_work").cpu(), p.fact("checkout_work"), float64(stretchError), span)
		}
	})
}

func TestBackendKeepsForkedWorkersApart(t *testing.T) {
	eachBackend(t, func(t *testing.T, b backend) {
		p := host(t, "process", "forks_workers")
		_, stored := b.push(p)
		p.charges(stored, "parent_work", "child_work")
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
		if b.protocol == "otlp" {
			p.pushingTo(b.url, "STACKBEAT_PROTOCOL=otlp").run().logsOnce("HTTP 400", "limit 30")
		} else {
			b.push(p)
		}
	})
}
