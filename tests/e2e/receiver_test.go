package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
)

const (
	pyroscopeRoute = "/push.v1.PusherService/Push"
	parcaRoute     = "/parca.profilestore.v1alpha1.ProfileStoreService/WriteRaw"
	otlpRoute      = "/v1development/profiles"
	otlpGRPCRoute  = "/opentelemetry.proto.collector.profiles.v1development.ProfilesService/Export"
)

var protocols = []string{"pyroscope", "otlp", "parca", "otlp-grpc"}

// A delivery is one profile as a backend would store it.
type delivery struct {
	series  map[string]string
	start   int64
	samples samples
	types   []string // as the backends spell them

	timestamps, mostValues int // in OTLP
}

// A fault answers a request in place of the receiver, or returns false to let it through.
type fault func(attempt int, w http.ResponseWriter, r *http.Request) bool

// A receiver speaks every protocol, and enforces the backends' default rules and limits.
type receiver struct {
	*httptest.Server
	t          *testing.T
	mutex      sync.Mutex
	fault      fault
	requests   []*http.Request
	deliveries []delivery
}

func unstartedReceiver(t *testing.T, inject fault) *receiver {
	r := &receiver{t: t, fault: inject}
	r.Server = httptest.NewUnstartedServer(r)
	r.Config.Protocols = new(http.Protocols)
	r.Config.Protocols.SetHTTP1(true)
	r.Config.Protocols.SetHTTP2(true)
	r.Config.Protocols.SetUnencryptedHTTP2(true)
	t.Cleanup(r.Close)
	return r
}

func newReceiver(t *testing.T, inject fault) *receiver {
	r := unstartedReceiver(t, inject)
	r.Start()
	return r
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mutex.Lock()
	r.requests = append(r.requests, request)
	attempt := len(r.requests)
	r.mutex.Unlock()
	// A gRPC server reads the whole call first. Go would reset the stream of one that it had not.
	if request.Header.Get("Content-Type") == "application/grpc" {
		call, err := io.ReadAll(request.Body)
		if err != nil {
			return
		}
		request.Body = io.NopCloser(bytes.NewReader(call))
	}
	if r.fault != nil && r.fault(attempt, w, request) {
		return
	}
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return
	}
	if request.Header.Get("Content-Encoding") == "gzip" {
		body = gunzip(body)
	}
	var got []delivery
	switch contentType := request.Header.Get("Content-Type"); {
	case contentType == "application/proto":
		got = r.decodePyroscope(body)
	case contentType == "application/x-protobuf":
		got = decodeOTLP(r.t, body)
	case contentType == "application/grpc":
		if request.ProtoMajor != 2 || request.Header.Get("Te") != "trailers" || !strings.HasSuffix(request.URL.Path, otlpGRPCRoute) {
			r.t.Errorf("that is no gRPC: %v", request)
		}
		got = decodeOTLP(r.t, r.unframe(body))
		defer answerGRPC(w, nil, "Grpc-Status", "0")
	case contentType == "application/grpc-web+proto":
		got = r.decodeParca(body)
		defer writeGRPCStatus(w, 0, "")
	default:
		r.t.Errorf("content type %q", contentType)
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.deliveries = append(r.deliveries, got...)
}

// answerGRPC sends a message, compressed as Go's servers would, and then the trailers.
func answerGRPC(w http.ResponseWriter, message []byte, trailers ...string) {
	w.Header().Set("Content-Type", "application/grpc")
	packed := gzipped(message)
	w.Write(append(binary.BigEndian.AppendUint32([]byte{1}, uint32(len(packed))), packed...))
	for pair := range slices.Chunk(trailers, 2) {
		w.Header().Set(http.TrailerPrefix+pair[0], pair[1])
	}
}

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	must(writer.Write(data))
	check(writer.Close())
	return out.Bytes()
}

func (r *receiver) unframe(body []byte) []byte {
	if body[0] > 1 || int(binary.BigEndian.Uint32(body[1:])) != len(body)-5 {
		r.t.Error("bad gRPC frame")
	}
	if body[0] == 1 {
		return gunzip(body[5:])
	}
	return body[5:]
}

func writeGRPCStatus(w http.ResponseWriter, code int, message string) {
	trailer := fmt.Sprintf("grpc-status: %d\r\ngrpc-message: %s\r\n", code, message)
	w.Header().Set("Content-Type", "application/grpc-web+proto")
	w.Write(append(binary.BigEndian.AppendUint32([]byte{0, 0, 0, 0, 0, 0x80}, uint32(len(trailer))), trailer...))
}

func gunzip(data []byte) []byte { return must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(data))))) }

// fields returns the length-delimited fields with this number.
func fields(message []byte, wanted protowire.Number) (out [][]byte) {
	for len(message) > 0 {
		number, kind, tagSize := protowire.ConsumeTag(message)
		check(protowire.ParseError(tagSize))
		size := protowire.ConsumeFieldValue(number, kind, message[tagSize:])
		check(protowire.ParseError(size))
		if number == wanted {
			value, _ := protowire.ConsumeBytes(message[tagSize:])
			out = append(out, value)
		}
		message = message[tagSize+size:]
	}
	return out
}

var labelName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func (r *receiver) decodeSeries(labels [][]byte, pprof []byte, isForPyroscope bool) delivery {
	series := map[string]string{}
	for _, label := range labels {
		name := string(fields(label, 1)[0])
		if _, repeated := series[name]; repeated {
			r.t.Errorf("the label %s is repeated", name)
		}
		series[name] = string(fields(label, 2)[0])
	}
	parsed := must(parsePprof(pprof))
	if size := len(gunzip(pprof)); series["__name__"] == "" || isForPyroscope && (size > 2<<20 || len(parsed.Sample) > 16000) {
		r.t.Errorf("refusing %v with %d bytes and %d samples", series, size, len(parsed.Sample))
	}
	for i, location := range parsed.Location {
		if location.ID != uint64(i+1) || parsed.PeriodType == nil {
			r.t.Fatal("Parca needs ids in order, and a period type")
		}
	}
	got := delivery{series: series, start: parsed.TimeNanos, samples: fromPprof(parsed, series)}
	for _, one := range parsed.SampleType {
		id := strings.Join([]string{series["__name__"], one.Type, one.Unit, parsed.PeriodType.Type, parsed.PeriodType.Unit}, ":")
		if parsed.DurationNanos == 0 {
			id += " (instant)"
		}
		got.types = append(got.types, id)
	}
	for _, one := range got.samples {
		for name, value := range one.labels {
			if !labelName.MatchString(name) || !utf8.ValidString(value) || len(one.labels) > 30 {
				r.t.Errorf("refusing the label %q=%q, one of %d", name, value, len(one.labels))
			}
		}
	}
	return got
}

func (r *receiver) decodePyroscope(body []byte) (out []delivery) {
	for _, series := range fields(body, 1) {
		out = append(out, r.decodeSeries(fields(series, 1), fields(fields(series, 2)[0], 1)[0], true))
	}
	return out
}

func (r *receiver) decodeParca(body []byte) (out []delivery) {
	for _, series := range fields(r.unframe(body), 2) {
		out = append(out, r.decodeSeries(fields(fields(series, 1)[0], 1), fields(fields(series, 2)[0], 1)[0], false))
	}
	return out
}

func (r *receiver) seen() []*http.Request {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.Clone(r.requests)
}

func (r *receiver) stored() []delivery {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.Clone(r.deliveries)
}

func (r *receiver) samples() (out samples) {
	for _, one := range r.stored() {
		out = append(out, one.samples...)
	}
	return out
}

func fetch(url string) string {
	response, err := http.Get(url)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	return string(must(io.ReadAll(response.Body)))
}
