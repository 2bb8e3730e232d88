//go:build linux

package e2e

import (
	"encoding/base64"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
)

const overGRPC = "STACKBEAT_PROTOCOL=otlp-grpc"

// field is a length-delimited one.
func field(number protowire.Number, parts ...[]byte) []byte {
	var value []byte
	for _, part := range parts {
		value = append(value, part...)
	}
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), value)
}

func numberField(number protowire.Number, value int64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.VarintType), uint64(value))
}

func TestGRPCRetriesWhatMayPass(t *testing.T) {
	for name, misbehave := range map[string]http.HandlerFunc{
		"gRPC status 14": func(w http.ResponseWriter, _ *http.Request) { answerGRPC(w, nil, "Grpc-Status", "14") },
		"gRPC status 16": func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Grpc-Status", "16") },
		"no gRPC status": func(w http.ResponseWriter, _ *http.Request) { answerGRPC(w, nil) },
		"HTTP 502":       status(502, "gateway"),
		"HTTP/2 stream": func(w http.ResponseWriter, _ *http.Request) {
			w.(http.Flusher).Flush()
			panic(http.ErrAbortHandler)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newReceiver(t, first(1, misbehave))
			p := pushingToo(t, r.URL, "lingers", "150").with(overGRPC).runUntilStored(r).logsOnce("will retry", name).logsOnce("stackbeat")
			if p.sees(r.samples(), "work"); p.fact("retries") != 1 || p.fact("failed") != 0 || r.seen()[0].Header.Get("Grpc-Timeout") != "10000m" {
				t.Errorf("%v; counters:\n%s", r.seen()[0].Header, p.stdout.String())
			}
		})
	}
}

func TestGRPCObeysRetryInfo(t *testing.T) {
	details := field(3, field(1, []byte("type.googleapis.com/google.rpc.RetryInfo")), field(2, field(1, numberField(1, 600))))
	for name, encoding := range map[string]*base64.Encoding{"padded": base64.StdEncoding, "bare": base64.RawStdEncoding} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newReceiver(t, first(1, func(w http.ResponseWriter, _ *http.Request) {
				answerGRPC(w, nil, "Grpc-Status", "8", "Grpc-Status-Details-Bin", encoding.EncodeToString(details))
			}))
			pushingToo(t, r.URL, "counts", "300").with(overGRPC, "STACKBEAT_EXIT_TIMEOUT=1s").run().logsOnce("dropped", "not delivered")
			if len(r.seen()) != 1 {
				t.Errorf("%d requests", len(r.seen()))
			}
		})
	}
}

func TestRealCollectorOverGRPC(t *testing.T) {
	binary, id := buildCollector(t), newIdentity(t)
	for scheme, more := range map[string]string{
		"http":  "{}",
		"https": "{receivers: {otlp: {protocols: {grpc: {tls: {cert_file: " + id.certificateFile + ", key_file: " + id.keyFile + "}}}}}}",
	} {
		t.Run(scheme, func(t *testing.T) {
			sink, address, spool := newReceiver(t, nil), reserveAddress(t), scratch(t)
			settings := []string{"STACKBEAT_PROTOCOL=otlp", "OTEL_EXPORTER_OTLP_PROTOCOL=grpc", "OTEL_EXPORTER_OTLP_ENDPOINT=" + scheme + "://" + address,
				"OTEL_EXPORTER_OTLP_CERTIFICATE=" + id.certificateFile, "STACKBEAT_SPOOL=" + spool}
			early := host(t, "api", "counts", "100").with(settings...).run().logsOnce("connect", "will retry")
			collector := startCollector(t, binary, sink, reserveAddress(t), address, more)

			p := host(t, "api", "labels_and_spans").with(settings...).with("STACKBEAT_INTERVAL=300ms").runQuietly()
			host(t, "threads", "one_thread", "100").with(settings...).with("STACKBEAT_COMPRESSION=none").runQuietly()
			if out := command(t, "check").with(settings...).runQuietly().prints("STACKBEAT_PROTOCOL otlp-grpc", "push ok").stdout.String(); strings.Contains(out, "Parca") {
				t.Error(out)
			}
			command(t, "check", "--endpoint", scheme+"://"+address, "--ca-file", id.certificateFile).exits(1).prints("Wrong protocol", overGRPC)
			check(collector.cmd.Process.Signal(os.Interrupt))
			collector.wait()

			byProcess := map[string]samples{}
			for _, one := range sink.stored() {
				byProcess[one.series["process.pid"]] = append(byProcess[one.series["process.pid"]], one.samples...)
			}
			hasLabelsAndSpans(p, byProcess[pidOf(p)], "otlp")
			early.sees(byProcess[pidOf(early)], "work")
			if left := must(filepath.Glob(spool + "/*")); len(byProcess) != 5 || len(left) > 0 {
				t.Errorf("%d processes arrived; left: %v", len(byProcess), left)
			}
		})
	}
}

func TestGRPCTellsTheCauseAtTheEndOfALongMessage(t *testing.T) {
	t.Parallel()
	r := newReceiver(t, first(1, func(w http.ResponseWriter, _ *http.Request) {
		answerGRPC(w, nil, "Grpc-Status", "3", "Grpc-Message", "series "+strings.Repeat("label ", 3000)+"is over the limit")
	}))
	pushingToo(t, r.URL, "counts", "100").with(overGRPC).run().logsOnce("series label", "is over the limit")
}
