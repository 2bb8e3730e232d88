//go:build linux

package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"math/big"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// An identity is a self-signed certificate for loopback, in memory and in files.
type identity struct {
	tls.Certificate
	certificateFile, keyFile string
}

func newIdentity(t *testing.T) identity {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true}
	template.Subject.CommonName = rand.Text()
	certificate := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	write := func(kind string, data []byte) string {
		path := filepath.Join(scratch(t), "file.pem")
		check(os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: data}), 0o600))
		return path
	}
	id := identity{certificateFile: write("CERTIFICATE", certificate), keyFile: write("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key)))}
	id.Certificate = must(tls.LoadX509KeyPair(id.certificateFile, id.keyFile))
	return id
}

func tlsReceiver(t *testing.T, inject fault, config *tls.Config) *receiver {
	r := unstartedReceiver(t, inject)
	r.Config.ErrorLog = log.New(io.Discard, "", 0)
	r.Listener = tls.NewListener(r.Listener, config)
	r.Start()
	r.URL = strings.Replace(r.URL, "http", "https", 1)
	return r
}

func (id identity) serving() *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{id.Certificate}}
}

func TestCertificatesAreVerifiedByDefault(t *testing.T) {
	t.Parallel()
	r := tlsReceiver(t, nil, newIdentity(t).serving())
	pushingToo(t, r.URL, "counts", "300").run().logsOnce("certificate")
	if len(r.seen()) > 0 {
		t.Error("a request reached an untrusted server")
	}
}

func TestBadCertificateLosesNothing(t *testing.T) {
	t.Parallel()
	good, bad := newIdentity(t), newIdentity(t)
	var handshakes atomic.Int32
	r := tlsReceiver(t, nil, &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		if handshakes.Add(1) <= 4 {
			return bad.serving(), nil
		}
		return good.serving(), nil
	}})
	p := pushingToo(t, r.URL, "lingers", "600").with("STACKBEAT_CA_FILE=" + good.certificateFile).start()
	eventually(t, "a delivery", func() bool { return len(r.stored()) > 0 })
	holdsEverySampleOnce(p.wait().logsOnce("certificate"), r)
}

func TestClientCertificate(t *testing.T) {
	server, client := newIdentity(t), newIdentity(t)
	config := server.serving()
	config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
	config.ClientCAs.AddCert(client.Leaf)
	for _, names := range [][3]string{
		{"STACKBEAT_CA_FILE=", "STACKBEAT_CLIENT_CERT_FILE=", "STACKBEAT_CLIENT_KEY_FILE="},
		{"OTEL_EXPORTER_OTLP_CERTIFICATE=", "OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE=", "OTEL_EXPORTER_OTLP_CLIENT_KEY="},
	} {
		r := tlsReceiver(t, nil, config)
		host(t, "threads", "one_thread").pushingTo(r.URL, "STACKBEAT_PROTOCOL=otlp", names[0]+server.certificateFile,
			names[1]+client.certificateFile, names[2]+client.keyFile).runQuietly().sees(r.samples(), "work")
	}
}

// OpenSSL's exit handler frees what a push under way is using, and a reset raises SIGPIPE.
func TestHostWithItsOwnOpenSSL(t *testing.T) {
	id := newIdentity(t)
	for _, milliseconds := range []string{"60", "600"} {
		t.Run(milliseconds, func(t *testing.T) {
			t.Parallel()
			r := tlsReceiver(t, first(1, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }), id.serving())
			p := host(t, "openssl", "uses_openssl", milliseconds)
			p.pushingTo(r.URL, "STACKBEAT_CA_FILE="+id.certificateFile).run().sees(r.samples(), "work")
			host(t, "openssl", "shuts_openssl_down", milliseconds).pushingTo(r.URL).run().logsOnce("shut OpenSSL down")
		})
	}
}

func TestTenantAndAuthentication(t *testing.T) {
	for want, settings := range map[string][]string{
		"Basic bWU6cMOkc3M6dw==": {"STACKBEAT_AUTH_USER=me", "STACKBEAT_AUTH_PASSWORD=päss:w"},
		"Bearer abc":             {"STACKBEAT_AUTH_TOKEN=abc\r"},
		"Own x=y":                {"STACKBEAT_AUTH_TOKEN=abc", "STACKBEAT_HEADERS=authorization=Own x=y"},
	} {
		r := newReceiver(t, nil)
		host(t, "threads", "one_thread", "60").pushingTo(r.URL, settings...).with("STACKBEAT_TENANT=team-a").runQuietly()
		header := r.seen()[0].Header
		if strings.Join(header.Values("Authorization"), "|") != want || header.Get("X-Scope-OrgID") != "team-a" {
			t.Errorf("want %s, got %v", want, header)
		}
	}
}

func TestHeaderCannotBreakTheRequest(t *testing.T) {
	for _, setting := range []string{"STACKBEAT_HEADERS=a=secret%0D%0AEvil: 1", "STACKBEAT_TENANT=a\r\nEvil: 1", "STACKBEAT_AUTH_TOKEN=secret\nEvil: 1"} {
		r := newReceiver(t, nil)
		name, _, _ := strings.Cut(setting, "=")
		p := host(t, "threads", "one_thread", "60").pushingTo(r.URL, setting).run().logsOnce(name, "nothing will be pushed")
		if len(r.seen()) > 0 || strings.Contains(p.stderr.String(), "secret") {
			t.Errorf("%d requests; log: %s", len(r.seen()), p.stderr.String())
		}
	}
}

func TestRotatedSecretIsReadAgain(t *testing.T) {
	t.Parallel()
	dir := scratch(t)
	rotate := func(token string) {
		check(os.WriteFile(filepath.Join(dir, token), []byte(token+"\n"), 0o600))
		check(os.Symlink(token, filepath.Join(dir, "next")))
		check(os.Rename(filepath.Join(dir, "next"), filepath.Join(dir, "token")))
	}
	rotate("expired-token")
	r := newReceiver(t, func(attempt int, w http.ResponseWriter, request *http.Request) bool {
		given := request.Header.Get("Authorization")
		if attempt == 1 {
			rotate("current-token")
		}
		if given != "Bearer current-token" {
			http.Error(w, "refused "+given, http.StatusUnauthorized)
		}
		return given != "Bearer current-token"
	})
	p := pushingToo(t, r.URL, "lingers", "300").with("STACKBEAT_AUTH_TOKEN_FILE="+dir+"/token", "STACKBEAT_LOG=debug").runUntilStored(r)
	holdsEverySampleOnce(p.logsOnce("HTTP 401: refused Bearer ****"), r)
}

func TestSecretsStayOutOfLogsAndRedirects(t *testing.T) {
	t.Parallel()
	elsewhere := newReceiver(t, nil)
	r := newReceiver(t, always(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Location", elsewhere.URL)
		w.WriteHeader(307)
		io.WriteString(w, request.Header.Get("Authorization")+" "+request.Header.Get("Key")+" "+request.URL.RawQuery)
	}))
	url := strings.Replace(r.URL, "//", "//me:hidden-one@", 1) + "?key=hidden-two"
	p := host(t, "threads", "one_thread", "60").pushingTo(url, "STACKBEAT_HEADERS=Key=hidden-three", "STACKBEAT_LOG=debug").run()
	p.logsOnce("redirects are not followed", elsewhere.URL)
	if text := p.stderr.String(); strings.Contains(text, "hidden") || strings.Contains(text, "bWU6") || len(elsewhere.seen()) > 0 {
		t.Errorf("%d requests followed; log: %s", len(elsewhere.seen()), text)
	}
}

func TestProxyVariables(t *testing.T) {
	t.Parallel()
	proxy, backend := newReceiver(t, nil), newReceiver(t, nil)
	push := func(url string, settings ...string) {
		host(t, "threads", "one_thread", "60").pushingTo(url, settings...).with("http_proxy=" + proxy.URL).runQuietly()
	}
	// libcurl takes such a name for this machine without asking anyone.
	named := strings.Replace(backend.URL, "127.0.0.1", "backend.localhost", 1)
	if push(named); len(backend.seen()) != 0 || proxy.seen()[0].RequestURI != named+pyroscopeRoute {
		t.Error("the request did not go through the proxy")
	}
	push(named, "NO_PROXY=backend.localhost")
	push(backend.URL)
	push(strings.Replace(backend.URL, "http://127.0.0.1", "LocalHost", 1))
	if len(backend.seen()) != 3 || len(proxy.seen()) != 1 {
		t.Errorf("%d requests went through the proxy", len(proxy.seen()))
	}
}
