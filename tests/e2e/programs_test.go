//go:build linux

package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// reserveAddress gives one that refuses connections until a server takes it, and that the kernel
// will not hand to another test meanwhile.
func reserveAddress(t *testing.T) string {
	socket := must(syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0))
	t.Cleanup(func() { syscall.Close(socket) })
	check(syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1))
	check(syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	return fmt.Sprint("127.0.0.1:", must(syscall.Getsockname(socket)).(*syscall.SockaddrInet4).Port)
}

func awaitListener(t *testing.T, network, address string) {
	t.Helper()
	eventually(t, address, func() bool {
		connection, err := net.Dial(network, address)
		if err == nil {
			connection.Close()
		}
		return err == nil
	})
}

// reachRoots requires that stacks end where threads begin, and do so without a marker.
func reachRoots(t *testing.T, s samples, expected string) {
	t.Helper()
	real := s.withStacks()
	whole := real.where(func(one sample) bool {
		root := one.stack[len(one.stack)-1]
		return slices.Contains(one.stack, "__libc_start_main") && root != "[truncated]" ||
			strings.HasPrefix(root, "libc.so.6+") || strings.HasPrefix(root, "clone")
	})
	share := float64(whole.total()) / float64(real.total())
	t.Logf("%.2f%% of %.1f s reach their root", 100*share, float64(real.total())/1e9)
	if share < 0.995 || real.total() < 1e9 {
		t.Errorf("only %.2f%% reach their root:%v", 100*share, real.under("[truncated]"))
	}
	if len(s.under(expected)) == 0 {
		t.Errorf("no sample under %s:%v", expected, s)
	}
}

func TestRealRedis(t *testing.T) {
	benchmark := tool(t, "redis-benchmark")
	p := program(t, tool(t, "redis-server"), "--port", "0", "--unixsocket", "redis.sock", "--save", "")
	p.unprivileged().with("STACKBEAT_HZ=250").start()
	awaitListener(t, "unix", p.path("redis.sock"))
	shell(t, p.dir, benchmark, "-s", "redis.sock", "-n", "400000", "-P", "8", "-r", "100000", "-q",
		"-t", "set,get,lpush,sadd,zadd,hset")
	check(p.cmd.Process.Signal(syscall.SIGTERM))
	reachRoots(t, p.wait().samples(), "processCommand")
}

// Debian's redis-server uses a dynamically linked jemalloc, and knows how much it holds.
func TestAccuracyOfRedisHeap(t *testing.T) {
	client := tool(t, "redis-cli")
	p := program(t, tool(t, "redis-server"), "--port", "0", "--unixsocket", "redis.sock", "--save", "", "--enable-debug-command", "yes")
	p.withHooks("heap,cpu,wall,lock").with("STACKBEAT_HEAP_RATE=16KB").start()
	awaitListener(t, "unix", p.path("redis.sock"))
	shell(t, p.dir, client, "-s", "redis.sock", "debug", "populate", "100000", "key", "1000")
	_, report, _ := strings.Cut(shell(t, p.dir, client, "-s", "redis.sock", "info", "memory"), "used_memory:")
	var used int64
	must(fmt.Sscan(report, &used))
	check(p.cmd.Process.Signal(syscall.SIGTERM))
	live := column(t, p.wait().path("cpu.pb.gz.heap"), "inuse_space")
	// It counts what jemalloc rounded each block up to: for these sizes, under 3% more.
	const value = 1000
	judge(t, "live bytes", live.total(), truth{used * 97 / 100, used}, blocks(float64(used)/value, value, 16<<10, value), live)
	allWhole(t, readSamples(t, p.path("cpu.pb.gz.wall")).labelled("state", "waiting").under("aeMain"))
}

func TestRealSQLite(t *testing.T) {
	t.Parallel()
	p := program(t, tool(t, "sqlite3"), ":memory:", `
		create table t as with recursive n(i) as (select 1 union all select i + 1 from n limit 1500000)
			select i, hex(randomblob(8)) as word from n;
		create index by_word on t(word);
		select count(distinct substr(word, 1, 5)) > 0 from t;`)
	p.unprivileged().with("STACKBEAT_HZ=250").runQuietly()
	reachRoots(t, p.samples(), "sqlite3_step")
}

// The modules are loaded with dlopen, and hashlib brings OpenSSL's hand-written assembly.
func TestRealPython(t *testing.T) {
	t.Parallel()
	p := program(t, tool(t, "/usr/bin/python3"), "-c", `
import decimal, hashlib, json, re, threading, time, zlib
def work():
    while time.thread_time() < 1.5:
        text = json.dumps([{"n": str(decimal.Decimal(i).sqrt())} for i in range(500)])
        re.findall(r"\d+\.\d", text)
        hashlib.sha256(zlib.compress(text.encode()) * 100).digest()
other = threading.Thread(target=work)
other.start()
work()
other.join()`)
	p.unprivileged().with("STACKBEAT_HZ=250").runQuietly()
	reachRoots(t, p.samples(), "_PyEval_EvalFrameDefault")
}

func TestAccuracyOfNginxWorkers(t *testing.T) {
	nginx := tool(t, "nginx")
	address := reserveAddress(t)
	p := program(t, nginx, "-p", ".", "-c", "nginx.conf", "-e", "error.log").unprivileged()
	page := strings.Repeat(readSource("programs_test.go"), 100)
	check(os.WriteFile(p.path("page.txt"), []byte(page), 0o644))
	check(os.WriteFile(p.path("nginx.conf"), []byte(`
		worker_processes 2; pid nginx.pid; events {}
		http {
			access_log off; gzip on; gzip_types *; gzip_comp_level 9;
			client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
			server { listen `+address+` reuseport; root .; keepalive_timeout 0; }
		}`), 0o644))
	p.with("STACKBEAT_OUTPUT=cpu.%p.pb.gz", "STACKBEAT_INTERVAL=200ms").start()
	var master int
	eventually(t, "the pid file", func() bool {
		text, _ := os.ReadFile(p.path("nginx.pid"))
		_, err := fmt.Sscan(string(text), &master)
		return err == nil
	})
	defer syscall.Kill(master, syscall.SIGTERM)
	awaitListener(t, "tcp", address)
	for range 200 {
		if body := fetch("http://" + address + "/page.txt"); body != page {
			t.Fatalf("nginx answered %.80q", body)
		}
	}
	workers := strings.Fields(readSource(fmt.Sprintf("/proc/%d/task/%d/children", master, master)))
	kernel := map[string]int64{}
	for _, worker := range workers {
		var cpu int64
		must(fmt.Sscan(readSource("/proc/"+worker+"/schedstat"), &cpu))
		kernel[worker] = cpu
	}
	check(syscall.Kill(master, syscall.SIGQUIT))
	eventually(t, "nginx to end", func() bool { return len(p.glob("nginx.pid")) == 0 })
	p.wait()
	if len(workers) != 2 {
		t.Fatalf("workers: %v", workers)
	}
	for _, worker := range workers {
		s := readSamples(t, p.path("cpu."+worker+".pb.gz"))
		judge(t, "worker "+worker, s.withStacks().labelled("thread_name", "nginx").total(), exactly(kernel[worker]), stretches(1, p.gap), s)
		allWhole(t, s.under("deflate"))
	}
}

func readSource(path string) string { return string(must(os.ReadFile(path))) }

func TestRealRust(t *testing.T) {
	rustc := tool(t, "rustc")
	for _, mangling := range [][]string{{}, {"-C", "symbol-mangling-version=v0"}} {
		t.Run(fmt.Sprint(mangling), func(t *testing.T) {
			t.Parallel()
			binary := filepath.Join(scratch(t), "rust_host")
			shell(t, "../hosts", append([]string{rustc, "--edition=2021", "-O", "-g", "-o", binary, "rust_host.rs"}, mangling...)...)
			p := program(t, binary).withHooks("cpu,heap").with("STACKBEAT_HEAP_RATE=64KB").runQuietly()
			leaked := column(t, p.path("cpu.pb.gz.heap"), "inuse_space")
			// Blocks this large are all sampled, and each stands only for itself.
			if got := leaked.under("rust_host::leak_buffers").total(); got != 1000<<20 {
				t.Errorf("%d bytes leaked:%v", got, leaked)
			}
			if first := rowsOf(t, p.path("cpu.pb.gz.heap"))[0]; first.Name != "rust_host::leak_buffers" {
				t.Errorf("the table leads with %+v", first)
			}
			s := p.samples()
			allWhole(t, s.labelled("thread_name", "rust-worker").where(func(one sample) bool {
				return slices.ContainsFunc(one.stack, func(name string) bool {
					return name == "rust_host::shop::Cart<T>::add_up" || name == "<rust_host::shop::Cart<u32>>::add_up"
				})
			}))
		})
	}
}

// The Go runtime installs its own SIGPROF handler, and here also profiles itself with it.
func TestAccuracyOfAGoHost(t *testing.T) {
	binary := filepath.Join(scratch(t), "go_host")
	shell(t, ".", "env", "CGO_ENABLED=1", "GOFLAGS=", "go", "build", "-o", binary, "./gohost") // as users build
	p := program(t, binary).runQuietly()
	p.chargesOwnFile("c_work", "main.goWork")
	own := readSamples(t, p.path("go.pb.gz"))
	// Go has a timer of its own, and an overrun of that is lost.
	judge(t, "Go's own profile", own.under("main.goWork").total(), exactly(p.fact("main.goWork")), stretches(1, 3*p.gap), own)
}
