//go:build linux

package e2e

import (
	"fmt"
	"io"
	"math/rand"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// exchange sends these bytes, and gives all that comes back.
func exchange(network, address, request string) string {
	connection := must(net.Dial(network, address))
	defer connection.Close()
	io.WriteString(connection, request)
	text, _ := io.ReadAll(connection)
	return string(text)
}

func TestRefusalsNameTheirCause(t *testing.T) {
	t.Parallel()
	s := startService(t)
	get := func(path string) string { return "GET " + path + " HTTP/1.1\r\nHost: localhost\r\n\r\n" }
	for request, want := range map[string][2]string{
		get("/debug/pprof/profile?seconds=3601"):                       {"400", "0.01 to 3600"},
		get("/debug/pprof/profile?seconds=-1"):                         {"400", "seconds"},
		get("/debug/pprof/heap?seconds=soon"):                          {"400", "seconds"},
		get("/debug/pprof/profile?hz=1001"):                            {"400", "1 to 1000"},
		get("/debug/pprof/cmdline"):                                    {"404", "no such profile"},
		get("/debug/pprof/../../etc/passwd"):                           {"404", "no such profile"},
		get("/" + strings.Repeat("a", 9000)):                           {"431", "8 KB"},
		"DELETE /metrics HTTP/1.0\r\n\r\n":                             {"405", "GET"},
		"\x16\x03\x01\x02\x00":                                         {"400", "plain HTTP"},
		"GET / HTTP/1.1\r\nHost: a.example\r\n\r\n":                    {"403", "Host"},
		"GET / HTTP/1.1\r\nHost: 127.0.0.1.a\r\n\r\n":                  {"403", "Host"},
		"GET / HTTP/1.1\r\nHost: localhost\r\nHost: a.example\r\n\r\n": {"400", "plain HTTP"},
		"POST /debug/pprof/symbol HTTP/1.0\r\nContent-Length: 300000\r\n\r\n" + strings.Repeat("a", 300000): {"413", "256 KB"},
	} {
		if got := exchange("tcp", s.address, request); !strings.HasPrefix(got, "HTTP/1.1 "+want[0]) || !strings.Contains(got, want[1]) || !strings.Contains(got, "X-Go-Pprof: 1") {
			t.Errorf("%.60q gives:\n%s", request, got)
		}
	}
}

func TestTooManyProfilesAreRefused(t *testing.T) {
	t.Parallel()
	s := startService(t, "STACKBEAT_PROFILES=heap")
	eventually(t, "the limit on the rate", func() bool {
		for range 100 {
			if got := s.get("/debug/pprof/heap"); got.StatusCode != 200 {
				return got.StatusCode == 429 && strings.Contains(string(got.body), "in a second")
			}
		}
		return false
	})
	s = startService(t)
	for range 16 {
		fmt.Fprint(must(net.Dial("tcp", s.address)), "GET /debug/pprof/profile HTTP/1.0\r\n\r\n")
	}
	eventually(t, "the limit at once", func() bool {
		return strings.Contains(string(s.get("/debug/pprof/goroutine").body), "16 profiles are made at once")
	})
	s.wait()
}

func TestATokenIsRequiredAndNoSecretShows(t *testing.T) {
	t.Parallel()
	s := newService(t)
	check(os.WriteFile(s.path("token"), []byte("sesame\n"), 0o600))
	s.with("STACKBEAT_LISTEN_TOKEN_FILE=token", "STACKBEAT_LISTEN_TOKEN=hush0", "STACKBEAT_ENDPOINT=http://u:hush1@"+reserveAddress(t)+"/?k=hush2",
		"STACKBEAT_AUTH_TOKEN=hush3", "STACKBEAT_HEADERS=k=hush4", "OTHER=hush5", "STACKBEAT_EXIT_TIMEOUT=0", "STACKBEAT_INTERVAL=50ms")
	s.begin().does("work 100")
	for given, want := range map[string]int{"": 401, "Bearer hush0": 401, "Bearer sesam": 401, "Bearer sesamesesame": 401, "Basic ====": 401, "Basic c2VzYW1lOg==": 401,
		"Bearer sesame": 200, "bearer  sesame": 200, "Basic dTpzZXNhbWU=": 200} {
		if got := s.get("/metrics", "Authorization", given); got.StatusCode != want {
			t.Errorf("%q gives %s", given, got.Status)
		}
	}
	eventually(t, "the failed push", func() bool {
		status := command(t, "status", s.address).with("STACKBEAT_LISTEN_TOKEN_FILE=" + s.path("token")).runQuietly().stdout.String()
		if strings.Contains(status, "hush") || strings.Contains(status, "sesame") {
			t.Fatal(status)
		}
		return strings.Contains(status, "push to http") && !strings.Contains(status, " 0 pushes")
	})
	command(t, "status", s.address).exits(1).logsOnce("STACKBEAT_LISTEN_TOKEN", "401")
	check(os.Remove(s.path("token")))
	if got := s.get("/metrics", "Authorization", "Bearer sesame"); got.StatusCode != 503 {
		t.Errorf("without the file: %s", got.Status)
	}
	s.wait().logsOnce("refusing all requests")
}

func TestARootsTokenFileOutlastsAChangeOfUser(t *testing.T) {
	t.Parallel()
	needRoot(t)
	s := newService(t)
	check(os.WriteFile(s.path("token"), []byte("sesame\n"), 0o600))
	s.with("STACKBEAT_LISTEN_TOKEN_FILE=token")
	s.begin().does("user 65534")
	for given, want := range map[string]int{"Bearer ": 401, "Bearer sesame": 200} {
		if got := s.get("/metrics", "Authorization", given); got.StatusCode != want {
			t.Errorf("%q gives %s", given, got.Status)
		}
	}
	s.wait()
}

func TestIdleConnectionsLeaveDescriptorsForFiles(t *testing.T) {
	t.Parallel()
	s := startService(t, "STACKBEAT_OUTPUT=cpu.pb.gz", "STACKBEAT_INTERVAL=100ms").does("files 64")
	for range 63 {
		defer must(net.Dial("tcp", s.address)).Close()
	}
	s.get("/metrics")
	server := slices.DeleteFunc(must(filepath.Glob("/proc/"+s.pid()+"/task/*")), func(task string) bool { return readSource(task+"/comm") != "stackbeat-http\n" })
	if held := len(must(os.ReadDir(server[0] + "/fd"))); held > 40 {
		t.Errorf("%d descriptors are held", held)
	}
	if s.does("work 400").wait().stderr.String() != "" {
		t.Error(s.stderr.String())
	}
}

// The program has a network of its own, in which nothing can reach it.
func TestAnOpenAddressDrawsAWarning(t *testing.T) {
	t.Parallel()
	needRoot(t)
	isolated := func(settings ...string) *process {
		return program(t, tool(t, "unshare"), "--net", hostPath("asked"), "obeys").with("STACKBEAT_PROGRAMS=asked", "STACKBEAT_LISTEN=:6060").with(settings...)
	}
	isolated().run().logsOnce("anyone who can reach 0.0.0.0:6060", "STACKBEAT_LISTEN_TOKEN")
	isolated("STACKBEAT_LISTEN_TOKEN=sesame").runQuietly()
	isolated("STACKBEAT_LISTEN_TOKEN=a\x01b").run().logsOnce("STACKBEAT_LISTEN_TOKEN", "not listening")
}

func TestOnlyTheUserAndRootMayUseAUnixSocket(t *testing.T) {
	t.Parallel()
	needRoot(t)
	s := newService(t)
	check(os.Chmod(s.dir, 0o755))
	socket := s.path("s.sock")
	s.with("STACKBEAT_LISTEN=unix:" + socket)
	s.begin()
	if mode := must(os.Stat(socket)).Mode().Perm(); mode != 0o600 {
		t.Errorf("the mode is %v", mode)
	}
	check(os.Chmod(socket, 0o666))
	for _, target := range []string{s.pid(), "unix:" + socket} {
		command(t, "status", target).runQuietly()
		stranger := command(t, "status", target).unprivileged().unprofiled()
		stranger.cmd.Path = copyFile(commandPath(), stranger.path("stackbeat"))
		stranger.exits(1).logsOnce("only root and the user")
	}
	if s.wait(); len(s.glob("s.sock")) > 0 {
		t.Error("the socket is left")
	}
}

func TestASocketsPlaceCannotBeTaken(t *testing.T) {
	t.Parallel()
	needRoot(t)
	dir := scratch(t)
	check(os.Chmod(dir, 0o755))
	shell(t, dir, "sh", "-c", "mkdir open sticky theirs ours; chmod 777 open; chmod 1777 sticky; chown 65534 theirs; ln -s ../ours sticky/link; "+
		"chown -h 65534 sticky/link; ln -s open way; echo precious >ours/file; touch sticky/taken; chown 65534 sticky/taken")
	listen := func(path string) *process {
		return host(t, "asked", "obeys").with("STACKBEAT_LISTEN=unix:" + dir + "/" + path)
	}
	for _, path := range []string{"open/s", "theirs/s", "sticky/link/s", "way/s", "sticky/taken"} {
		listen(path).run().logsOnce("cannot listen", "another user")
	}
	if listen("ours/file").run().logsOnce("cannot listen", "exists"); readSource(dir+"/ours/file") != "precious\n" {
		t.Error("a file was replaced")
	}
	leftOver := must(net.ListenUnix("unix", &net.UnixAddr{Name: dir + "/sticky/s"}))
	leftOver.SetUnlinkOnClose(false)
	leftOver.Close()
	listen("sticky/s").runQuietly()
}

func TestTheCommandIgnoresAnImpostor(t *testing.T) {
	t.Parallel()
	s := startService(t, "STACKBEAT_LISTEN=local")
	for i := range 20 {
		defer must(net.Listen("unix", fmt.Sprintf("@stackbeat.%s.%d", s.pid(), i))).Close()
	}
	if status := command(t, "status", s.pid()).runQuietly().stdout.String(); !strings.Contains(status, "standing by") {
		t.Error(status)
	}
}

func TestStressAThousandBadConnections(t *testing.T) {
	t.Parallel()
	s := startServiceWithHooks(t).does("keep 3")
	w := s.open("profile?")
	files, before := len(must(os.ReadDir("/proc/"+s.pid()+"/fd"))), residentKilobytes(s.pid())
	random := rand.New(rand.NewSource(seed(t)))
	var connections []net.Conn
	for i := range 1000 {
		connection := must(net.Dial("tcp", s.address))
		defer connection.Close()
		connections = append(connections, connection)
		junk := make([]byte, random.Intn(20000))
		random.Read(junk)
		io.WriteString(connection, []string{"", "GET /debug/pprof/heap HTTP/1.1\r\nHost: loc", string(junk), "GET /metrics HTTP/1.0\r\n\r\n",
			"POST /debug/pprof/symbol HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nfff\r\n"}[i%5])
		if i%50 == 0 {
			s.sees(valuesOf(s.profile("heap"), "inuse_space"), "keep")
		}
	}
	s.does("work 200", "brief 5")
	s.sees(fromPprof(w.end(), nil), "work")
	if now := residentKilobytes(s.pid()); now > before+2048 || len(must(os.ReadDir("/proc/"+s.pid()+"/fd"))) != files {
		t.Errorf("%d KB have become %d, or the host has our descriptors", before, now)
	}
	for place, want := range map[int]string{0: "over 64 connections", 996: "within 10 s"} {
		connections[place].SetDeadline(time.Now().Add(patience))
		if got, _ := io.ReadAll(connections[place]); !strings.Contains(string(got), want) {
			t.Errorf("connection %d got %q", place, got)
		}
	}
	defer must(net.Dial("tcp", s.address)).Close()
	if s.wait().stderr.String() != "" {
		t.Error(s.stderr.String())
	}
}
