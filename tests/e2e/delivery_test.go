//go:build linux

package e2e

import (
	"bytes"
	"io"
	"net"
	"net/http"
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
		"reset":      {resetMidBody, "will retry"},
		"hung":       {hang, "timed out"},
		"503":        {status(503, "rebooting\nsoon"), "HTTP 503: rebooting soon"},
		"rubbish":    {rubbish, "will retry"},
		"huge reply": {endlessReply(503), "HTTP 503: xxx"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newReceiver(t, first(1, outage.misbehave))
			p := pushingToo(t, r.URL, "counts", "150")
			if name == "hung" {
				p.with("STACKBEAT_TIMEOUT=3s")
			}
			holdsEverySampleOnce(p.run().logsOnce(outage.logged).logsOnce("stackbeat"), r)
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
			// Exit could wait a minute for a second try, but not ten.
			pushingToo(t, r.URL, "counts", "100").with("STACKBEAT_EXIT_TIMEOUT=1m").run().logsOnce("dropped", "not delivered")
			if len(r.seen()) != 1 {
				t.Errorf("%d requests", len(r.seen()))
			}
		})
	}
}

func TestFinalFailuresAreCountedAndNotRetried(t *testing.T) {
	partialSuccess := func(w http.ResponseWriter, _ *http.Request) {
		response := pprofileotlp.NewExportResponse()
		response.PartialSuccess().SetRejectedProfiles(1)
		response.PartialSuccess().SetErrorMessage("too old")
		w.Header().Set("Content-Type", "application/x-protobuf")
		w.Write(must(response.MarshalProto()))
	}
	for _, c := range []struct {
		protocol  string
		misbehave http.HandlerFunc
		logged    string
	}{
		{"pyroscope", status(400, `{"message":"bad label"}`), `HTTP 400: {"message":"bad label"}`},
		{"pyroscope", endlessReply(200), "too large"},
		{"otlp", partialSuccess, "rejected the profile: too old"},
		{"parca", func(w http.ResponseWriter, _ *http.Request) { writeGRPCStatus(w, 3, "bad%20profile") }, "gRPC status 3: bad profile"},
		{"parca", func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, "<html>") }, "web page"},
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
