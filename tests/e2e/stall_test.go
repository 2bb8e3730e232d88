//go:build linux

package e2e

import (
	"fmt"
	"net"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

func stalling(t *testing.T, scenario string, settings ...string) *process {
	return host(t, "stalls", scenario).withHooks("stall").with(settings...)
}

// A stall is one entry of "report --stalls".
type stall struct {
	began, length int64
	text          string
}

func stallsIn(t *testing.T, path string) (all []stall) {
	entries := strings.Split(command(t, "report", "--stalls", "--limit", "0", path).with("TZ=UTC").runQuietly().stdout.String(), "\n\n")
	for _, text := range entries[1:] {
		head := regexp.MustCompile(`^([\d.]+) (\w+) at (\S+ \S+)`).FindStringSubmatch(text)
		all = append(all, stall{must(time.Parse(time.DateTime, head[3])).UnixNano(), int64(must(time.ParseDuration(head[1] + head[2]))), text})
	}
	return all
}

// hasStall requires one in this function, with both ends within 20 ms of the truth.
func hasStall(t *testing.T, path, function string, began, ended int64) stall {
	t.Helper()
	all := stallsIn(t, path)
	for _, each := range all {
		misses := []int64{each.began - began, each.began + each.length - ended}
		if strings.Contains(each.text, function) && max(misses[0], -misses[0], misses[1], -misses[1]) <= int64(20*time.Millisecond) {
			t.Logf("%s begins %+.1f ms and ends %+.1f ms from the truth", function, float64(misses[0])/1e6, float64(misses[1])/1e6)
			return each
		}
	}
	t.Fatalf("no stall in %s from %d to %d: %v", function, began, ended, all)
	return stall{}
}

func TestEveryWayOfWaitingHasTurns(t *testing.T) {
	t.Parallel()
	for _, call := range []string{"epoll_wait", "epoll_pwait", "poll", "ppoll", "select", "pselect"} {
		t.Run(call, func(t *testing.T) {
			t.Parallel()
			p := stalling(t, "has_slow_turns", "HOST_CALL="+call).runQuietly()
			p.sees(p.samples().labelled("state", "running"), "slow_work")
		})
	}
}

func TestALoopMayWaitInTwoPlaces(t *testing.T) {
	t.Parallel()
	p := stalling(t, "turns_between_two_places").runQuietly()
	p.sees(p.samples(), "slow_work")
}

func TestAccuracyOfSlowTurns(t *testing.T) {
	for name, settings := range map[string][]string{"in one interval": nil, "across many": {"STACKBEAT_INTERVAL=70ms"}, "in OTLP": {"STACKBEAT_OUTPUT_FORMAT=otlp"}} {
		t.Run(name, func(t *testing.T) {
			p := stalling(t, "has_slow_turns", settings...).runQuietly()
			for i, function := range []string{"slow_wait", "slow_work"} {
				hasStall(t, p.path("cpu.pb.gz"), function, p.facts("began")[i], p.facts("ended")[i])
			}
			waits := folded(t, "--label", "state=waiting", p.path("cpu.pb.gz"))
			judge(t, "slow_wait", waits.under("slow_wait").total(), exactly(p.facts("ended")[0]-p.facts("began")[0]), stretches(1, p.gap), waits)
			p.charges(folded(t, "--label", "state=running", p.path("cpu.pb.gz")), "slow_work")
		})
	}
}

func TestAccuracyOfSlowSpans(t *testing.T) {
	for name, libraries := range map[string][]string{"our own": nil, "a tracer's": {hostPath("libtracer.so")}} {
		t.Run(name, func(t *testing.T) {
			p := host(t, "stalls", "has_slow_spans").withHooks("stall", libraries...).runQuietly()
			found := hasStall(t, p.path("cpu.pb.gz"), "span 0707070707070707", p.fact("began"), p.fact("ended"))
			if s := p.seesInOwnFile("slow_wait", "slow_work"); len(s.under("late_work")) > 0 {
				t.Errorf("%s%v", found.text, s)
			}
			allHave(t, p.samples(), "span_id", "0707070707070707")
			if rows := rowsOf(t, "--stalls", p.path("cpu.pb.gz")); max(rows[0].Total-found.length, found.length-rows[0].Total) > int64(10*time.Millisecond) {
				t.Errorf("%+v is not %s", rows, found.text)
			}
		})
	}
}

func TestAccuracyOfWhatIsNoStall(t *testing.T) {
	p := stalling(t, "is_innocent", "STACKBEAT_STALL_THRESHOLD=150ms").start().awaitFact("stopping")
	eventually(t, "its stop", func() bool { return strings.Contains(readSource("/proc/"+pidOf(p)+"/status"), "(stopped)") })
	time.Sleep(500 * time.Millisecond)
	check(p.cmd.Process.Signal(syscall.SIGCONT))
	if s := readSamples(t, p.wait().glob("cpu.pb.gz*")...); len(s) > 0 {
		t.Error(s)
	}
	command(t, "report", "--stalls", p.path("cpu.pb.gz")).runQuietly().prints("no stalls")
}

func TestAStallIsReportedWhileItLasts(t *testing.T) {
	t.Parallel()
	address := reserveAddress(t)
	p := stalling(t, "never_turns_again", "STACKBEAT_INTERVAL=100ms", "STACKBEAT_LISTEN="+address).start()
	awaitListener(t, "tcp", address)
	eventually(t, "the stall", func() bool {
		return len(fromPprof(service{p, address}.profile("stall?seconds=0.2"), nil).under("slow_wait")) > 0 &&
			len(p.glob("cpu.pb.gz")) > 0 && len(p.samples().under("slow_wait").labelled("state", "waiting")) > 0
	})
	check(p.cmd.Process.Kill())
	p.end()
}

func TestStallsSayWhatTheyLack(t *testing.T) {
	t.Parallel()
	host(t, "stalls", "has_slow_turns").with("STACKBEAT_PROFILES=stall").run().logsOnce("cannot see epoll_wait", "libstackbeat-hooks.so")
	p := host(t, "stalls", "has_slow_turns").runQuietly()
	command(t, "report", "--stalls", p.path("cpu.pb.gz")).exits(1).logsOnce("STACKBEAT_PROFILES=stall")
}

// ask gives the times between which a server has answered.
func ask(server *process, request string) (began, ended int64) {
	connection := must(net.Dial("unix", server.path("s.sock")))
	defer connection.Close()
	time.Sleep(200 * time.Millisecond)
	began = time.Now().UnixNano()
	fmt.Fprint(connection, request)
	// A pipe stands for a slow disk: it keeps whoever opens it waiting for the other end.
	if strings.Contains(request, "/slow") {
		time.Sleep(100 * time.Millisecond)
		must(os.OpenFile(server.path("slow.pipe"), os.O_WRONLY, 0)).Close()
	}
	must(connection.Read(make([]byte, 4096)))
	return began, time.Now().UnixNano()
}

func TestAccuracyOfStallsInRealServers(t *testing.T) {
	const script = `require("net").createServer(c => c.on("data", d => {
		for (const until = Date.now() + (d[0] == 83 ? 100 : 0); Date.now() < until;) JSON.stringify(process.versions);
		c.write("done") })).listen("s.sock")`
	const nginxSettings = `daemon off; master_process off; pid nginx.pid; events {} http { access_log off;
		client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
		server { listen unix:s.sock; location /slow { auth_basic on; auth_basic_user_file slow.pipe; } } }`
	for name, each := range map[string]struct {
		argv  []string
		quick string
		slow  map[string]string // by a function that it is spent in
	}{
		"redis": {[]string{"redis-server", "--port", "0", "--unixsocket", "s.sock", "--save", "", "--enable-debug-command", "yes"}, "ping\r\n", map[string]string{
			"debugCommand": "debug sleep 0.1\r\n",
			"lua":          "eval \"local function now() local t = redis.call('time') return t[1] * 1e6 + t[2] end local e = now() + 1e5 while now() < e do for i = 1, 1e5 do end end\" 0\r\n"}},
		"node": {[]string{"node", "-e", script}, "quick", map[string]string{"running": "Slow"}},
		"nginx": {[]string{"nginx", "-p", ".", "-c", "nginx.conf", "-e", "error.log"}, "GET / HTTP/1.1\r\nHost: a\r\n\r\n", map[string]string{
			"ngx_http_core_access_phase": "GET /slow HTTP/1.1\r\nHost: a\r\nAuthorization: Basic YTpi\r\n\r\n"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := program(t, append([]string{tool(t, each.argv[0])}, each.argv[1:]...)...).withHooks("stall").with("STACKBEAT_FLUSH_ON_SIGNAL=on", "STACKBEAT_INTERVAL=200ms")
			check(os.WriteFile(p.path("nginx.conf"), []byte(nginxSettings), 0o644))
			check(syscall.Mkfifo(p.path("slow.pipe"), 0o666))
			p.start()
			awaitListener(t, "unix", p.path("s.sock"))
			ready, _ := ask(p, each.quick)
			times := map[string][2]int64{}
			for function, request := range each.slow {
				began, ended := ask(p, request)
				times[function] = [2]int64{began, ended}
			}
			_, done := ask(p, each.quick)
			eventually(t, "a later profile", func() bool {
				if _, err := os.Stat(p.path("cpu.pb.gz")); err != nil {
					return false
				}
				parsed := readPprof(t, p.path("cpu.pb.gz"))
				return parsed.TimeNanos+parsed.DurationNanos > done
			})
			check(p.cmd.Process.Kill())
			p.end()
			for function, ends := range times {
				hasStall(t, p.path("cpu.pb.gz"), function, ends[0], ends[1])
			}
			later := 0
			for _, found := range stallsIn(t, p.path("cpu.pb.gz")) {
				if found.began > ready {
					later++
				}
			}
			if later != len(times) {
				t.Errorf("%v", stallsIn(t, p.path("cpu.pb.gz")))
			}
		})
	}
}
