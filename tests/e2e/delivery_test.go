//go:build linux

package e2e

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/pprofile/pprofileotlp"
)

func first(count int, misbehave http.HandlerFunc) fault {
	return func(attempt int, w http.ResponseWriter, r *http.Request) bool {
		if attempt <= count {
			misbehave(w, r)
		}
		return attempt <= count
	}
}

func always(misbehave http.HandlerFunc) fault { return first(1<<30, misbehave) }

func status(code int, reason string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, reason, code) }
}

func hang(_ http.ResponseWriter, r *http.Request) {
	io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

func resetMidBody(w http.ResponseWriter, r *http.Request) {
	r.Body.Read(make([]byte, 10))
	connection, _, err := w.(http.Hijacker).Hijack()
	check(err)
	connection.(*net.TCPConn).SetLinger(0)
	connection.Close()
}

func rubbish(w http.ResponseWriter, _ *http.Request) {
	connection, _, err := w.(http.Hijacker).Hijack()
	check(err)
	connection.Write(bytes.Repeat([]byte("\x00\xff not HTTP\n"), 100))
	connection.Close()
}

func endlessReply(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(code)
		for chunk := bytes.Repeat([]byte("x"), 1<<16); ; {
			if _, err := w.Write(chunk); err != nil {
				return
			}
		}
	}
}

// The same run also goes to a file, which is the exact record of what the backend must hold.
func holdsEverySampleOnce(p *process, r *receiver) {
	p.t.Helper()
	if got, want := r.samples().total(), p.samples().total(); got != want || want == 0 {
		p.t.Errorf("the backend holds %v, the file %v", time.Duration(got), time.Duration(want))
	}
}

func pushingToo(t *testing.T, url string, scenario ...string) *process {
	return host(t, "api", scenario...).with("STACKBEAT_ENDPOINT="+url, "STACKBEAT_INTERVAL=50ms")
}

// runUntilStored keeps a host that lingers from exiting, which would end its retries.
func (p *process) runUntilStored(r *receiver) *process {
	p.t.Helper()
	p.start()
	eventually(p.t, "a delivery", func() bool { return len(r.stored()) > 0 })
	return p.wait()
}

func TestPushesEveryIntervalAndAtExit(t *testing.T) {
	for protocol, route := range map[string]string{"pyroscope": pyroscopeRoute, "parca": parcaRoute} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			r := newReceiver(t, nil)
			p := pushingToo(t, r.URL+"/prefix/", "works_until_told").with("STACKBEAT_PROTOCOL=" + protocol).start()
			eventually(t, "three profiles", func() bool { return len(r.stored()) >= 3 })
			holdsEverySampleOnce(p.wait(), r)
			p.sees(r.samples().labelled("service_name", "api"), "work")
			requests := r.seen()
			for _, request := range requests {
				if request.URL.Path != "/prefix"+route || request.RemoteAddr != requests[0].RemoteAddr {
					t.Fatalf("of %d requests on one connection, one is %v from %v", len(requests), request.URL, request.RemoteAddr)
				}
			}
		})
	}
}

// When each is tried again is a scripted test. These are the ways in which a real connection fails.
func TestOutageLosesNothing(t *testing.T) {
	for name, outage := range map[string]struct {
		misbehave http.HandlerFunc
		logged    string
	}{
		"reset":           {resetMidBody, "will retry"},
		"hung":            {hang, "timed out"},
		"500":             {status(500, "oops"), "HTTP 500: oops"},
		"404":             {http.NotFound, "refuses this client"},
		"web page":        {func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, "<html>") }, "web page"},
		"endless success": {endlessReply(200), "too large"},
		"503":             {status(503, "rebooting\nsoon"), "HTTP 503: rebooting soon"},
		"rubbish":         {rubbish, "will retry"},
		"huge reply":      {endlessReply(503), "HTTP 503: xxx"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newReceiver(t, first(1, outage.misbehave))
			p := pushingToo(t, r.URL, "lingers", "150")
			if name == "hung" {
				p.with("STACKBEAT_TIMEOUT=3s")
			}
			holdsEverySampleOnce(p.runUntilStored(r).logsOnce(outage.logged).logsOnce("stackbeat"), r)
			if p.fact("retries") != 1 || p.fact("failed") != 0 {
				t.Errorf("counters:\n%s", p.stdout.String())
			}
		})
	}
}

func TestRefusedConnectionLosesNothing(t *testing.T) {
	t.Parallel()
	address := reserveAddress(t)
	p := pushingToo(t, "http://"+address, "lingers", "150").start()
	eventually(t, "the refusal", func() bool { return p.stderr.String() != "" })
	r := unstartedReceiver(t, nil)
	r.Listener.Close()
	r.Listener = must(net.Listen("tcp", address))
	r.Start()
	holdsEverySampleOnce(p.wait().logsOnce("connect", "will retry"), r)
}

func TestRetryAfterIsObeyed(t *testing.T) {
	for name, value := range map[string]func() string{
		"seconds": func() string { return "600" },
		"date":    func() string { return time.Now().Add(10 * time.Minute).UTC().Format(http.TimeFormat) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newReceiver(t, first(1, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Retry-After", value())
				w.WriteHeader(429)
			}))
			pushingToo(t, r.URL, "counts", "300").with("STACKBEAT_EXIT_TIMEOUT=1s").run().logsOnce("dropped", "not delivered")
			if len(r.seen()) != 1 {
				t.Errorf("%d requests", len(r.seen()))
			}
		})
	}
}

func TestFinalFailuresAreCountedAndNotRetried(t *testing.T) {
	rejection := func(reason string) []byte {
		response := pprofileotlp.NewExportResponse()
		response.PartialSuccess().SetRejectedProfiles(1)
		response.PartialSuccess().SetErrorMessage(reason)
		return must(response.MarshalProto())
	}
	partialSuccess := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/x-protobuf")
		w.Write(rejection("too old"))
	}
	for _, c := range []struct {
		protocol  string
		misbehave http.HandlerFunc
		logged    string
	}{
		{"pyroscope", status(400, `{"message":"bad label"}`), `HTTP 400: {"message":"bad label"}`},
		{"otlp", partialSuccess, "rejected the profile: too old"},
		{"parca", func(w http.ResponseWriter, _ *http.Request) { writeGRPCStatus(w, 3, "bad%20profile") }, "gRPC status 3: bad profile"},
		{"otlp-grpc", func(w http.ResponseWriter, _ *http.Request) { answerGRPC(w, rejection("too new"), "Grpc-Status", "0") }, "rejected the profile: too new"},
		{"otlp-grpc", func(w http.ResponseWriter, _ *http.Request) {
			answerGRPC(w, nil, "Grpc-Status", "3", "Grpc-Message", "no%20good")
		}, "gRPC status 3: no good"},
	} {
		t.Run(c.logged, func(t *testing.T) {
			t.Parallel()
			r := newReceiver(t, always(c.misbehave))
			p := pushingToo(t, r.URL, "counts", "100").with("STACKBEAT_PROTOCOL="+c.protocol, "STACKBEAT_OUTPUT=").run()
			p.logsOnce("dropped", c.logged)
			if p.fact("failed") != int64(len(r.seen())) || p.fact("sent")+p.fact("retries") != 0 {
				t.Errorf("%d requests, but:\n%s", len(r.seen()), p.stdout.String())
			}
		})
	}
}

// With no timeout on the request, only the exit timeout can end this.
func TestExitDoesNotWaitForASilentBackend(t *testing.T) {
	t.Parallel()
	r := newReceiver(t, always(hang))
	p := host(t, "process", "exits_with_42").with("STACKBEAT_ENDPOINT="+r.URL, "STACKBEAT_TIMEOUT=0", "STACKBEAT_EXIT_TIMEOUT=100ms")
	if code := p.start().end().ExitStatus(); code != 42 {
		t.Errorf("exit status %d", code)
	}
	p.logsOnce("dropped", "not delivered").seesInOwnFile("work")
}

func TestStressLargeProfileIsSplit(t *testing.T) {
	needPerf(t)
	for _, protocol := range []string{"pyroscope", "otlp"} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			r := newReceiver(t, nil)
			p := pushingToo(t, r.URL, "many_stacks").with("STACKBEAT_PROTOCOL="+protocol, "STACKBEAT_INTERVAL=1h",
				"STACKBEAT_HZ=10000", "STACKBEAT_ENGINE=perf").runQuietly()
			if count := len(p.samples()); count <= 16000 || len(r.stored()) < 2 {
				t.Fatalf("%d samples in %d parts", count, len(r.stored()))
			}
			const period = 100e3 // OTLP rounds each part to whole periods
			if lost := p.samples().total() - r.samples().total(); max(lost, -lost) > period*int64(len(r.stored())) {
				t.Errorf("the parts lack %d ns", lost)
			}
		})
	}
}

func TestStressFullIntervalEndsEarly(t *testing.T) {
	needPerf(t)
	p := host(t, "api", "many_stacks").with("STACKBEAT_OUTPUT=profiles/", "STACKBEAT_INTERVAL=1h", "STACKBEAT_HZ=10000",
		"STACKBEAT_ENGINE=perf", "STACKBEAT_BUDGET=off").runQuietly()
	if files := p.glob("profiles/*.pb.gz"); len(files) < 2 || len(files) > 3 {
		t.Errorf("some 12 MB of stacks went into %d files", len(files))
	}
}

func TestStressLargeHeapProfileKeepsItsTime(t *testing.T) {
	for _, protocol := range protocols {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			r := newReceiver(t, nil)
			p := manyBlocks(t).with("STACKBEAT_ENDPOINT="+r.URL, "STACKBEAT_PROTOCOL="+protocol).runQuietly()
			var live int64
			series := map[string]bool{}
			for _, one := range r.stored() {
				last := one.types[len(one.types)-1]
				if !strings.Contains(last, "inuse_space") {
					continue
				}
				live += one.samples.total()
				if part := one.series["profile_part"]; series[part] || one.start != r.stored()[0].start {
					t.Errorf("the part %q is repeated, or has a time of its own", part)
				}
				series[one.series["profile_part"]] = true
			}
			if want := column(t, p.path("cpu.pb.gz"), "inuse_space"); live != want.total() || len(want) < 16000 || (len(series) == 1) != (protocol == "parca") {
				t.Errorf("%d bytes in %d parts, of %d in %d stacks", live, len(series), want.total(), len(want))
			}
			if strings.HasPrefix(protocol, "otlp") && len(r.stored()) != len(r.seen()) {
				t.Errorf("%d profiles in %d requests", len(r.stored()), len(r.seen()))
			}
		})
	}
}

func manyBlocks(t *testing.T) *process {
	return host(t, "api", "many_blocks").with("STACKBEAT_PROFILES=heap", "STACKBEAT_HEAP_RATE=1", "STACKBEAT_INTERVAL=1h")
}

func TestAutomaticLabelsCanBeDropped(t *testing.T) {
	for _, protocol := range protocols {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			r := newReceiver(t, nil)
			host(t, "threads", "one_thread", "100").pushingTo(r.URL, "STACKBEAT_PROTOCOL="+protocol,
				"STACKBEAT_LABELS=process.pid=,service_instance_id=,thread_name=,os.type=,service_name=shop,host_name=a").runQuietly()
			count := map[string]int{}
			for _, labels := range []map[string]string{r.stored()[0].series, r.samples().under("work")[0].labels} {
				for name := range labels {
					if name = strings.ReplaceAll(name, ".", "_"); strings.Contains("process_pid service_instance_id thread_name os_type", name) {
						t.Errorf("%s is still there", name)
					}
				}
			}
			for name, value := range r.stored()[0].series {
				count[strings.ReplaceAll(name, ".", "_")+"="+value]++
			}
			if count["service_name=shop"] != 1 || count["host_name=a"] != 1 {
				t.Errorf("the labels are %v", r.stored()[0].series)
			}
		})
	}
}
