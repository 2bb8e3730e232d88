//go:build linux

package e2e

import (
	"net/http"
	"strings"
	"testing"
)

func TestCheckShowsSettingsAndDelivers(t *testing.T) {
	t.Parallel()
	for _, protocol := range protocols {
		r := newReceiver(t, nil)
		p := command(t, "check", "--protocol", protocol, "--interval", "1m30s").with("STACKBEAT_ENDPOINT="+r.URL+"?key=hunter2",
			"STACKBEAT_AUTH_TOKEN=hunter2", "STACKBEAT_HEADERS=X-Key=hunter2", "STACKBEAT_HZ=50", "STACKBEAT_BUDGET=", "STACKBEAT_OUTPUT=new/cpu.pb.gz").runQuietly()
		p.prints("STACKBEAT_INTERVAL 90s", "STACKBEAT_BUDGET off", "STACKBEAT_AUTH_TOKEN (hidden)", "X-Key=(hidden)",
			"engine timer yes", "engine perf ", "engine suspend yes", "output ok", "push ok")
		if protocol == "otlp-grpc" {
			p.prints("this is Parca") // since the receiver speaks its protocol too
		}
		if strings.Contains(p.stdout.String(), "hunter2") || len(r.stored()) != 1 || len(r.samples().under("[stackbeat check]")) != 1 || len(p.glob("*")) > 0 {
			t.Errorf("%d requests and the files %v after:\n%s", len(r.seen()), p.glob("*"), p.stdout.String())
		}
	}
}

// onlyAt is a server that has one route.
func onlyAt(route string) fault {
	return func(_ int, w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path != route {
			http.NotFound(w, r)
		}
		return r.URL.Path != route
	}
}

func TestCheckExplainsFailures(t *testing.T) {
	t.Parallel()
	collector := newReceiver(t, onlyAt(otlpRoute)).URL
	pyroscope := newReceiver(t, onlyAt(pyroscopeRoute)).URL
	for explanation, url := range map[string]string{
		// A label of this length fails before any query is sent.
		"The name look-up failed":                      "http://" + strings.Repeat("x", 70) + ".invalid",
		"Nothing takes the connection":                 "http://" + reserveAddress(t),
		"TLS: the server's certificate is not trusted": tlsReceiver(t, nil, newIdentity(t).serving()).URL,
		"TLS: the handshake failed":                    strings.Replace(pyroscope, "http", "https", 1),
		"The credentials are missing or wrong":         newReceiver(t, always(status(401, "who?"))).URL,
		"Wrong path or server":                         newReceiver(t, onlyAt("/")).URL,
		"in neither HTTP nor gRPC":                     newReceiver(t, always(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })).URL,
		"HTTP 400: too many labels":                    newReceiver(t, always(status(400, "too many labels"))).URL,

		"Wrong path. The server takes STACKBEAT_ENDPOINT=" + pyroscope + " STACKBEAT_PROTOCOL=pyroscope": pyroscope + "/ingest",
		"Wrong protocol. The server takes STACKBEAT_ENDPOINT=" + collector + " STACKBEAT_PROTOCOL=otlp":  collector,
	} {
		command(t, "check", "--endpoint", url).exits(1).prints("push FAILED", explanation)
	}
	command(t, "check").with("STACKBEAT_HZ=fast").exits(1).prints(`FAILED STACKBEAT_HZ="fast"`, "STACKBEAT_HZ 99")
	command(t, "check", "-o", "/etc/passwd/cpu.pb.gz").exits(1).prints("output FAILED", "Not a directory")
	command(t, "check", "--endpoint", pyroscope+"?user=a@b&key=hunter2").runQuietly().prints("STACKBEAT_ENDPOINT http://(hidden) ")
	command(t, "check").runQuietly().prints("nothing is profiled")
}
