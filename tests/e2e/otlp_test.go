//go:build linux

package e2e

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/pprofile/pprofileotlp"
)

func buildCollector(t *testing.T) string {
	binary := filepath.Join(scratch(t), "collector")
	shell(t, ".", "go", "build", "-o", binary, "./collector")
	return binary
}

// A real Collector stands between the host and the receiver, so what is checked is what it understood.
func startCollector(t *testing.T, binary string, sink *receiver, httpAddress, grpcAddress, moreConfig string) *process {
	collector := program(t, binary, "--feature-gates=service.profilesSupport", "--config", must(filepath.Abs("../../deploy/collector/config.yaml")), "--config", "more.yaml")
	check(os.WriteFile(collector.path("more.yaml"), []byte(moreConfig), 0o644))
	collector.unprofiled().with("LISTEN_ADDRESS="+httpAddress, "GRPC_LISTEN_ADDRESS="+grpcAddress, "BACKEND_URL="+sink.URL).start()
	awaitListener(t, "tcp", httpAddress)
	awaitListener(t, "tcp", grpcAddress)
	return collector
}

func pidOf(p *process) string { return fmt.Sprint(p.cmd.Process.Pid) }

func TestRealCollector(t *testing.T) {
	sink, address := newReceiver(t, nil), reserveAddress(t)
	collector := startCollector(t, buildCollector(t), sink, address, reserveAddress(t), "{}")

	p := host(t, "api", "labels_and_spans").with("STACKBEAT_OUTPUT=", "OTEL_SERVICE_NAME=shop",
		"OTEL_EXPORTER_OTLP_PROFILES_ENDPOINT=http://"+address+otlpRoute,
		"OTEL_RESOURCE_ATTRIBUTES=deployment.environment.name=prod%20eu,service.name=loses").runQuietly()
	eventually(t, "the profile", func() bool { return len(sink.stored()) > 0 })
	command(t, "check", "--endpoint", "http://"+address).exits(1).prints("Wrong protocol", "STACKBEAT_PROTOCOL=otlp")
	check(collector.cmd.Process.Signal(os.Interrupt))
	collector.wait()

	if len(sink.samples().under("[stackbeat check]")) != 1 {
		t.Errorf("the test profile was not forwarded:%v", sink.samples())
	}
	hasLabelsAndSpans(p, sink.samples(), "otlp")
	allWhole(t, sink.samples().under("main"))
	resource := sink.stored()[0].series
	for key, want := range map[string]string{
		"service.name": "shop", "deployment.environment.name": "prod eu", "host.name": must(os.Hostname()),
		"process.pid": pidOf(p), "telemetry.sdk.name": "stackbeat", "os.type": "linux",
	} {
		if resource[key] != want {
			t.Errorf("%s is %q, want %q", key, resource[key], want)
		}
	}
}

func TestOTLPFile(t *testing.T) {
	t.Parallel()
	p := host(t, "api", "labels_and_spans").with("STACKBEAT_OUTPUT_FORMAT=otlp", "STACKBEAT_INTERVAL=300ms").runQuietly()
	hasLabelsAndSpans(p, decodeOTLP(t, gunzip(must(os.ReadFile(p.path("cpu.pb.gz")))))[0].samples, "otlp")
}

func TestOTLPMappingsHaveTheHashOfTheirFile(t *testing.T) {
	t.Parallel()
	p := host(t, "threads", "one_thread").with("STACKBEAT_OUTPUT_FORMAT=otlp").runQuietly()
	request := pprofileotlp.NewExportRequest()
	check(request.UnmarshalProto(gunzip(must(os.ReadFile(p.path("cpu.pb.gz"))))))
	dictionary, checked := request.Profiles().Dictionary(), 0
	for _, mapping := range dictionary.MappingTable().All() {
		file, err := os.ReadFile(dictionary.StringTable().At(int(mapping.FilenameStrindex())))
		if err != nil {
			continue
		}
		checked++
		want := sha256.Sum256(binary.BigEndian.AppendUint64(slices.Concat(file[:4096], file[len(file)-4096:]), uint64(len(file))))
		if got := attributes(dictionary, mapping.AttributeIndices())["process.executable.build_id.htlhash"]; got != fmt.Sprintf("%x", want[:16]) {
			t.Errorf("got %q, want %x", got, want[:16])
		}
	}
	if checked < 2 {
		t.Errorf("only %d mappings", checked)
	}
}

func TestOTELVariables(t *testing.T) {
	run := func(t *testing.T, r *receiver, settings ...string) *process {
		t.Parallel()
		return host(t, "threads", "one_thread", "100").with("OTEL_EXPORTER_OTLP_ENDPOINT=" + r.URL + "/base/").with(settings...).run()
	}
	t.Run("base URL, headers and compression", func(t *testing.T) {
		r := newReceiver(t, nil)
		run(t, r, "STACKBEAT_PROTOCOL=otlp", "OTEL_EXPORTER_OTLP_COMPRESSION=NONE", "OTEL_EXPORTER_OTLP_HEADERS=api-key=loses",
			"OTEL_EXPORTER_OTLP_PROFILES_HEADERS=api-key = a%3Db , x=y", "OTEL_RESOURCE_ATTRIBUTES=good=1,bad").logsOnce("OTEL_RESOURCE_ATTRIBUTES")
		got := r.seen()[0]
		if got.URL.Path != "/base"+otlpRoute || got.Header.Get("Api-Key") != "a=b" || got.Header.Get("Content-Encoding") != "" ||
			!strings.HasPrefix(got.UserAgent(), "stackbeat") || r.stored()[0].series["good"] != "" {
			t.Errorf("got %v %v %v", got.URL, got.Header, r.stored()[0].series)
		}
	})
	t.Run("the profiles URL is used as it is", func(t *testing.T) {
		r := newReceiver(t, nil)
		run(t, r, "OTEL_EXPORTER_OTLP_PROFILES_ENDPOINT="+r.URL+"/exact", "OTEL_EXPORTER_OTLP_PROTOCOL=grpc",
			"OTEL_SDK_DISABLED=1").logsOnce(`PROTOCOL="grpc"`, "http/protobuf").logsOnce("OTEL_SDK_DISABLED")
		if got := r.seen()[0]; got.URL.Path != "/exact" || got.Header.Get("Content-Encoding") != "gzip" {
			t.Errorf("got %v %v", got.URL, got.Header)
		}
	})
	for name, settings := range map[string][]string{
		"the general URL alone is for traces": nil,
		"disabled":                            {"STACKBEAT_PROTOCOL=otlp", "OTEL_SDK_DISABLED=TRUE"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newReceiver(t, nil)
			if run(t, r, settings...).seesInOwnFile("work"); len(r.seen()) > 0 {
				t.Error("it pushed")
			}
		})
	}
	t.Run("timeout in milliseconds", func(t *testing.T) {
		r := newReceiver(t, first(1, hang))
		p := run(t, r, "STACKBEAT_PROTOCOL=otlp", "OTEL_EXPORTER_OTLP_TIMEOUT=1500")
		p.logsOnce("timed out").sees(r.samples(), "work")
	})
}
