package main

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"math/rand"
	"net"
	"path/filepath"
	"slices"
	"time"
)

// A server is a running service. All share one core, and so whatever else slows it down.
type server struct {
	*process
	service
	connection net.Conn
	answer     []byte
}

// prepareServer leaves taskset and env unprofiled.
func prepareServer(what service, p profiler) *server {
	argv := slices.Concat([]string{"taskset", "-c", "0", "env", "LD_PRELOAD=" + p.library}, p.env, p.wrapper, what.argv)
	s := &server{process: nobody.as("", "PATH=/usr/bin", "STACKBEAT_DEBUG_DIRS=/nonexistent").prepare(argv...), service: what}
	if what.setUp != nil {
		what.setUp(s.process)
	}
	return s
}

func (s *server) connect() *server {
	s.begin()
	for s.answer = make([]byte, 1<<20); ; time.Sleep(20 * time.Millisecond) {
		var err error
		if s.connection, err = net.Dial("unix", filepath.Join(s.Dir, s.socket)); err == nil {
			if err = s.exchange(s.greeting); err == nil {
				return s
			}
			s.connection.Close()
		}
		if time.Since(s.began) > 10*time.Second {
			panic(fmt.Sprintf("%v: %v\n%s", s.Args, err, s.log.String()))
		}
	}
}

func (s *server) exchange(requests string) error {
	_, err := io.WriteString(s.connection, requests)
	for size, more := 0, 0; err == nil && !bytes.HasSuffix(s.answer[:size], []byte(s.ending)); size += more {
		more, err = s.connection.Read(s.answer[size:])
	}
	return err
}

func (s *server) stop() {
	check(s.connection.Close())
	s.kill()
}

// serveInTurns gives all the same batches, one each in a random order, again and again. It returns the
// CPU time that each has used.
func serveInTurns(servers []*server, duration time.Duration) (used []float64) {
	for _, s := range servers {
		used = append(used, -s.usage("").seconds)
	}
	for began := time.Now(); time.Since(began) < duration; {
		for _, i := range rand.Perm(len(servers)) {
			check(servers[i].exchange(servers[i].batch))
		}
	}
	for i, s := range servers {
		used[i] += s.usage("").seconds
	}
	return used
}

// A little more, so that it always holds one profile's export.
const oneInterval = 10200 * time.Millisecond

// compareServers starts fresh servers for each round, since two differ for good by where their memory
// happens to lie.
func compareServers(what service, profilers ...profiler) {
	excess := newTable(what.title + ": % more CPU time for the same requests, in all threads and the kernel")
	for range 10 {
		all := append([]profiler{nobody}, profilers...)
		servers := make([]*server, len(all))
		for _, i := range rand.Perm(len(all)) {
			servers[i] = prepareServer(what, all[i]).connect()
		}
		serveInTurns(servers, 300*time.Millisecond)
		var before []usage
		for _, s := range servers[1:] {
			before = append(before, s.usage("stackbeat"))
		}
		used := serveInTurns(servers, oneInterval)
		for i, p := range profilers {
			excess.add(p.name, 100*(used[i+1]/used[0]-1))
			if own := servers[i+1].usage("stackbeat"); own.threads > 0 {
				excess.add("  of that, in its own threads", 100*(own.seconds-before[i].seconds)/used[0])
			}
		}
		for _, s := range servers {
			s.stop()
		}
	}
	excess.printMeans()
}

// switchable returns a function that starts or stops the server's profiler; see bench/switch.c.
func switchable(what service) (*server, func(order string)) {
	s := prepareServer(what, profiler{library: stackbeat().library + " " + built("libswitch.so")})
	orders, answers := must(s.StdinPipe()), must(s.StdoutPipe())
	return s.connect(), func(order string) {
		must(io.WriteString(orders, order))
		must(answers.Read(make([]byte, 1)))
	}
}

// Here each of two servers has its turn under the profiler, so that their difference cancels out.
func redisCPU() {
	excess := newTable(redisService().title + ", CPU profile: % more CPU time for the same requests")
	for range 10 {
		first, orderFirst := switchable(redisService())
		second, orderSecond := switchable(redisService())
		servers, product := []*server{first, second}, 1.0
		serveInTurns(servers, 300*time.Millisecond)
		for i, order := range []func(string){orderFirst, orderSecond} {
			order("1")
			used := serveInTurns(servers, oneInterval)
			order("0")
			product *= used[i] / used[1-i]
		}
		excess.add("stackbeat", 100*(math.Sqrt(product)-1))
		first.stop()
		second.stop()
	}
	excess.printMeans()
}

func cpuPeers() {
	compareServers(redisService(), stackbeat(), gperftools(), asyncProfiler(), perfRecord())
}

func everyKind() {
	for _, what := range []service{redisService(), postgres(), tokio()} {
		compareServers(what, everything())
	}
}

func heapPeers() {
	compareServers(allocatingRedis(), hooks().as("stackbeat, heap", "STACKBEAT_PROFILES=heap"), jemallocProfiler(),
		asyncProfilerOf("nativemem=512k"))
}

func lockPeers() {
	compareServers(memcached(), hooks().as("stackbeat, lock", "STACKBEAT_PROFILES=lock"), asyncProfilerOf("nativelock=1ms"))
}
