//go:build linux

package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// service is the host "asked", listening on a port and with no other destination.
type service struct {
	*process
	address string
}

func newService(t *testing.T) service {
	address := reserveAddress(t)
	return service{host(t, "asked", "obeys").with("STACKBEAT_OUTPUT=", "STACKBEAT_LISTEN="+address), address}
}

func startService(t *testing.T, settings ...string) service {
	s := newService(t)
	s.with(settings...)
	return s.begin()
}

func startServiceWithHooks(t *testing.T, settings ...string) service {
	s := newService(t)
	s.withHooks("heap,lock").with("STACKBEAT_HEAP_RATE=1KB").with(settings...)
	return s.begin()
}

func (s service) begin() service {
	s.start()
	return s.does("nothing")
}

func (s service) orders() int { return strings.Count(s.stdout.String(), "fact done") }

func (s service) does(orders ...string) service {
	s.t.Helper()
	for _, order := range orders {
		before := s.orders()
		fmt.Fprintln(s.stdin, order)
		eventually(s.t, order, func() bool { return s.orders() > before })
	}
	return s
}

func (s service) pid() string { return fmt.Sprint(s.cmd.Process.Pid) }

type answer struct {
	*http.Response
	body []byte
}

// get takes the names and values of headers in turn.
func (s service) get(path string, headers ...string) answer {
	request := must(http.NewRequest(http.MethodGet, "http://"+s.address+path, nil))
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	request.Host = request.Header.Get("Host")
	response := must(http.DefaultClient.Do(request))
	defer response.Body.Close()
	return answer{response, must(io.ReadAll(response.Body))}
}

func (s service) profile(path string) *profile.Profile {
	s.t.Helper()
	got := s.get("/debug/pprof/" + path)
	if got.StatusCode != 200 || got.Header.Get("Content-Type") != "application/octet-stream" {
		s.t.Fatalf("%s: %s %v %s", path, got.Status, got.Header, got.body)
	}
	return must(parsePprof(got.body))
}

func (s service) status(row string) string {
	return regexp.MustCompile(`(?m)^  ` + row + ` +(.*)`).FindStringSubmatch(string(s.get("/debug/stackbeat/status").body))[1]
}

func (s service) awaitStatus(row, fragment string) {
	s.t.Helper()
	eventually(s.t, row+" "+fragment, func() bool { return strings.Contains(s.status(row), fragment) })
}

// window is a request that lasts until its end is called.
type window struct{ *net.TCPConn }

func (s service) open(path string) window {
	connection := must(net.Dial("tcp", s.address)).(*net.TCPConn)
	s.t.Cleanup(func() { connection.Close() })
	fmt.Fprintf(connection, "GET /debug/pprof/%s&seconds=3600 HTTP/1.0\r\n\r\n", path)
	s.get("/metrics")      // The server has read the request by then,
	s.profile("goroutine") // and the collector has begun the window.
	return window{connection}
}

func (w window) read() *profile.Profile {
	_, body, _ := bytes.Cut(must(io.ReadAll(w)), []byte("\r\n\r\n"))
	return must(parsePprof(body))
}

func (w window) end() *profile.Profile {
	check(w.CloseWrite())
	return w.read()
}

func valuesOf(parsed *profile.Profile, name string) samples {
	parsed = parsed.Copy()
	index := must(parsed.SampleIndexByName(name))
	for _, each := range parsed.Sample {
		each.Value = each.Value[:index+1]
	}
	return fromPprof(parsed, nil)
}

func TestRealPprofReadsEveryPath(t *testing.T) {
	t.Parallel()
	s := newService(t)
	// It asks for the names that a stripped program lacks.
	shell(t, s.dir, tool(t, "objcopy"), "--strip-symbol=nap", "--strip-debug", hostPath("asked"), "asked")
	s.cmd.Path = s.path("asked")
	s.withHooks("heap,lock").with("STACKBEAT_HEAP_RATE=1KB", "STACKBEAT_LISTEN_TOKEN=sesame")
	s.begin().does("busy", "nap", "keep 3", "contend")
	for path, want := range map[string]string{
		"profile?seconds=1": `(?s)Type: cpu.*keep_busy`, "wall?seconds=1": `(?s)Type: wall.*asked\+0x`, "heap": `(?s)Type: inuse_space.* keep`,
		"allocs": `(?s)Type: alloc_space.* keep`, "block": `(?s)Type: delay.*wait_for_lock`, "mutex": `(?s)no holder profile.*Type: delay`,
		"goroutine": `(?s)Type: goroutine.*of 3 total`, "heap?seconds=1": `Duration: 1`, "stall?seconds=1": `Type: stall`,
	} {
		got := shell(t, s.dir, "env", "PPROF_TMPDIR="+s.dir, "go", "tool", "pprof", "-top", "http://anyone:sesame@"+s.address+"/debug/pprof/"+path)
		if !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("%s:\n%s", path, got)
		}
	}
	s.wait()
}

func TestAccuracyOfOverlappingWindows(t *testing.T) {
	for name, settings := range map[string][]string{
		"standing by": nil, "suspending": {"STACKBEAT_ENGINE=suspend"},
		"beside a file": {"STACKBEAT_OUTPUT=cpu.pb.gz", "STACKBEAT_INTERVAL=300ms"},
	} {
		t.Run(name, func(t *testing.T) {
			s := startService(t, settings...).does("nap", "work 300")
			first := s.open("profile?")
			s.does("work 600")
			second, wall := s.open("profile?hz=250"), s.open("wall?")
			s.does("other_work 600")
			early := fromPprof(first.end(), nil)
			s.does("work 400")
			late, waits := fromPprof(second.end(), nil), wall.end()
			works, chance := s.facts("work"), stretches(2, s.gap)
			judge(t, "the first", early.under("work").total(), exactly(works[1]), chance, early)
			judge(t, "the second", late.under("work").total(), exactly(works[2]), chance, late)
			for _, each := range []samples{early, late, fromPprof(waits, nil).labelled("state", "running")} {
				s.hasTimeOf("other_work", each.under("other_work"))
			}
			judge(t, "nap", fromPprof(waits, nil).under("nap").total(), exactly(waits.DurationNanos), chance, fromPprof(waits, nil))
			if s.wait(); len(s.glob("cpu.pb.gz")) > 0 {
				s.charges(s.samples(), "work", "other_work")
			}
		})
	}
}

func TestAccuracyOfAFamilysWindow(t *testing.T) {
	for name, settings := range map[string][]string{"standing by": nil, "beside a file": {"STACKBEAT_OUTPUT=cpu.pb.gz", "STACKBEAT_INTERVAL=200ms"}} {
		t.Run(name, func(t *testing.T) {
			s := startService(t, settings...).does("worker", "child_work 300")
			w := s.open("profile?details=1")
			s.does("child_work 700", "brief 300")
			got := fromPprof(w.end(), nil)
			judge(t, "child_work", got.under("child_work").total(), exactly(s.facts("child_work")[1]), stretches(1, s.gap), got)
			allHave(t, got.under("child_work"), "child_pid", fmt.Sprint(s.fact("worker")))
			judge(t, "brief_work", got.under("brief_work").total(), exactly(s.fact("brief_work")), divided(2*s.fact("brief_work"), s.fact("brief_work"), tick), got)
			if s.wait(); len(s.glob("cpu.pb.gz")) > 0 {
				s.charges(readSamples(t, s.glob("cpu.pb.gz*")...), "child_work")
			}
		})
	}
}

func TestScrapersCanSubtract(t *testing.T) {
	t.Parallel()
	s := startServiceWithHooks(t, "STACKBEAT_INTERVAL=30ms").does("keep 4", "contend")
	kept := func(parsed *profile.Profile, name string) int64 {
		return valuesOf(parsed, name).under("keep").total() >> 20
	}
	first, change, end := s.profile("allocs"), s.open("heap?"), s.open("heap?inuse=end")
	s.does("worker", "child_work 100", "free 3", "keep 1", "contend")
	eventually(t, "the worker's block", func() bool { return kept(s.profile("allocs"), "alloc_space") == 6 })
	second := s.profile("allocs")
	for name, each := range map[string]struct {
		*profile.Profile
		allocated, held int64
	}{"first": {first, 4, 4}, "second": {second, 6, 3}, "change": {change.end(), 2, -1}, "end": {end.end(), 2, 3}} {
		isWindow := each.allocated == 2
		if kept(each.Profile, "alloc_space") != each.allocated || kept(each.Profile, "inuse_space") != each.held || (each.DurationNanos != 0) != isWindow {
			t.Errorf("%s:\n%v", name, each.Profile)
		}
	}
	if second.TimeNanos <= first.TimeNanos || second.DefaultSampleType != "alloc_space" {
		t.Errorf("%d and then %d, of %s", first.TimeNanos, second.TimeNanos, second.DefaultSampleType)
	}
	allHave(t, fromPprof(second, nil), "child_pid", "")
	if waits := valuesOf(s.profile("block"), "contentions").under("wait_for_lock"); waits.total() != 2 {
		t.Errorf("waits:%v", waits)
	}
}

func TestWhatIsOffGivesAnEmptyProfileThatSaysWhy(t *testing.T) {
	t.Parallel()
	s := startService(t)
	for path, reason := range map[string]string{"heap": "STACKBEAT_PROFILES", "allocs": "STACKBEAT_PROFILES", "block": "no lock profile", "mutex": "no holder profile"} {
		if got := s.profile(path); len(got.Sample) > 0 || !strings.Contains(got.Comments[0], reason) {
			t.Errorf("%s:\n%v", path, got)
		}
	}
}

func TestGoroutineHasEachThreadOnce(t *testing.T) {
	t.Parallel()
	s := startService(t).does("nap", "nap", "worker", "child_work 100", "busy")
	// On a crowded machine the busy one may get no CPU meanwhile.
	eventually(t, "a stack of each", func() bool {
		parsed := s.profile("goroutine")
		got := fromPprof(parsed, nil)
		if got.total() > 5 || parsed.DurationNanos != 0 || slices.ContainsFunc(parsed.Location, func(l *profile.Location) bool { return l.Address == 0 }) {
			t.Fatalf("%v", parsed)
		}
		return got.total() == 5 && got.under("nap").labelled("state", "waiting").total() == 2 &&
			got.under("keep_busy").labelled("state", "running").total() == 1 && got.under("obeys").labelled("child_name", "asked").total() == 1
	})
	if text := string(s.get("/debug/pprof/goroutine?debug=1").body); !strings.Contains(text, "thread_name=napper\n    ") || strings.Contains(text, "\033") {
		t.Error(text)
	}
}

func TestPrometheusReadsTheMetrics(t *testing.T) {
	t.Parallel()
	s := startService(t, "STACKBEAT_OUTPUT=cpu.pb.gz").does("work 200")
	parser := expfmt.NewTextParser(model.LegacyValidation)
	metrics := must(parser.TextToMetricFamilies(bytes.NewReader(s.get("/metrics").body)))
	if metrics["stackbeat_samples_taken_total"].Metric[0].Counter.GetValue() == 0 || metrics["stackbeat_sampling_hertz"].Metric[0].Gauge.GetValue() != 99 {
		t.Errorf("%v", metrics)
	}
	for _, counter := range regexp.MustCompile(`STACKBEAT_(\w+) = \d+,? +/\*`).FindAllStringSubmatch(strings.SplitN(readSource("../../include/stackbeat.h"), "stackbeat_counter_id {", 2)[1], -1) {
		if name := "stackbeat_" + strings.ToLower(strings.Replace(counter[1], "NANO", "", 1)) + "_total"; metrics[name] == nil {
			t.Errorf("there is no %s", name)
		}
	}
}

func TestTheIndexListsEveryPathAsText(t *testing.T) {
	t.Parallel()
	s := startService(t, "STACKBEAT_SERVICE=<script>&x")
	page := string(s.get("/").body)
	if strings.Contains(page, "<script") || !strings.Contains(page, "&#60;script&#62;&#38;x") {
		t.Error(page)
	}
	commands := regexp.MustCompile(`go tool pprof [^<]*http://`+s.address+`/debug/pprof/(\w+)<`).FindAllStringSubmatch(page, -1)
	for _, each := range commands {
		s.profile(each[1] + "?seconds=0.01")
	}
	if len(commands) != 12 {
		t.Error(page)
	}
}

// switches counts the times that the profiler's threads, in this process, have left a CPU.
func switches(pid string) (total int) {
	for _, path := range must(filepath.Glob("/proc/" + pid + "/task/*/status")) {
		status := readSource(path)
		var count int
		must(fmt.Sscan(strings.SplitN(status, "\nvoluntary_ctxt_switches:", 2)[1], &count))
		if strings.HasPrefix(status, "Name:\tstackbeat") {
			total += count
		}
	}
	return total
}

func TestStandingByTakesNoSampleAndNeverWakes(t *testing.T) {
	t.Parallel()
	s := startService(t, "STACKBEAT_INTERVAL=100ms").does("worker", "nap")
	worker := fmt.Sprint(s.fact("worker"))
	for _, path := range []string{"heap", "wall?seconds=0.2"} {
		s.profile(path)
		taken := s.status("samples_taken")
		// Its threads may still be on their way to sleep. Any beat of ours is shorter than this.
		eventually(t, "a quiet time", func() bool {
			before := switches(s.pid()) + switches(worker)
			s.does("work 50", "child_work 50")
			time.Sleep(1200 * time.Millisecond)
			return switches(s.pid())+switches(worker) == before
		})
		if s.status("samples_taken") != taken || readSource("/proc/"+s.pid()+"/timers")+readSource("/proc/"+worker+"/timers") != "" {
			t.Errorf("it samples after %s", path)
		}
	}
	fmt.Fprintln(s.stdin, "exit")
	s.wait()
}

func TestAHostThatStandsByEndsWithItsLastThread(t *testing.T) {
	t.Parallel()
	s := startService(t)
	fmt.Fprintln(s.stdin, "thread_exit")
	s.wait()
}

func TestARequestedRateKeepsToTheBudget(t *testing.T) {
	t.Parallel()
	s := startService(t, "STACKBEAT_BUDGET=0.001%").does("busy")
	w := s.open("profile?hz=1000")
	s.awaitStatus("rate", "STACKBEAT_BUDGET")
	// At the lowered rate, the next sample may be a long way off.
	taken := s.status("samples_taken")
	eventually(t, "a sample", func() bool { return s.status("samples_taken") != taken })
	s.sees(fromPprof(w.end(), nil), "keep_busy")
	s.awaitStatus("rate", "0 Hz, until")
}

func TestCostlyRequestsKeepToTheBudget(t *testing.T) {
	t.Parallel()
	s := startService(t, "STACKBEAT_BUDGET=0.01%").does("nap 2000")
	eventually(t, "a refusal", func() bool {
		got := s.get("/debug/pprof/goroutine")
		return got.StatusCode == 429 && strings.Contains(string(got.body), "STACKBEAT_BUDGET")
	})
	eventually(t, "an answer", func() bool { return s.get("/debug/pprof/goroutine").StatusCode == 200 })
	s.wait()
}

func TestAccuracyOfTheRateAchieved(t *testing.T) {
	s := startService(t, "STACKBEAT_OUTPUT=cpu.pb.gz", "STACKBEAT_HZ=50").does("work 2200")
	var rate int
	// A second has 50 periods, and can cut one at each end. One more is for our own cost.
	if must(fmt.Sscan(s.status("rate achieved"), &rate)); rate < 47 || rate > 53 {
		t.Errorf("%d Hz", rate)
	}
	s.wait()
}

func TestAWindowOutlastsAPauseAndEndsWithTheHost(t *testing.T) {
	t.Parallel()
	s := startService(t)
	w := s.open("profile?")
	s.does("work 200", "unshare", "other_work 200").wait()
	s.sees(fromPprof(w.read(), nil), "work", "other_work")
}

func TestTheDocumentedSystemCallsAreEnoughToListen(t *testing.T) {
	t.Parallel()
	s := newService(t)
	calls := documentedCalls(t, false, "The signal handler", "The host's", "Starting", "Our threads", "The wall", "With STACKBEAT_LISTEN")
	calls = append(calls, "execve", "arch_prctl", "set_tid_address", "access", "getrandom", "pipe2", "exit_group") // the host's own
	s.cmd.Path = hostPath("filtered")
	s.cmd.Args = slices.Concat([]string{"filtered", "allowing"}, numbersOf(t, calls), []string{"--"}, s.cmd.Args)
	s.with("STACKBEAT_PROGRAMS=asked")
	s.begin().does("worker", "busy")
	s.sees(fromPprof(s.profile("wall?seconds=0.5"), nil), "keep_busy", "start_worker")
	command(t, "status", s.pid()).runQuietly()
	s.wait()
}

func residentKilobytes(pid string) (size int) {
	must(fmt.Sscan(strings.SplitN(readSource("/proc/"+pid+"/status"), "RssAnon:", 2)[1], &size))
	return size
}

func TestStressScraping(t *testing.T) {
	t.Parallel()
	s := startServiceWithHooks(t, "STACKBEAT_INTERVAL=50ms").does("busy", "nap", "worker", "keep 3", "contend")
	scrape := func(rounds int) int {
		for range rounds {
			for _, path := range []string{"profile?seconds=0.1", "wall?seconds=0.1", "allocs", "block", "goroutine"} {
				s.profile(path)
			}
			s.does("keep 1", "free 1", "brief 2")
			time.Sleep(300 * time.Millisecond) // to stay within the limit on requests
		}
		return residentKilobytes(s.pid())
	}
	if before, after := scrape(5), scrape(shortOrLong(10, 1000)); after > before+1024 {
		t.Errorf("%d KB have become %d", before, after)
	}
	if s.wait().stderr.String() != "" || len(must(os.ReadDir(s.dir))) > 0 {
		t.Error(s.stderr.String())
	}
}
