package main

import (
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// A service is a real server and a batch of requests for it, which takes about a millisecond.
type service struct {
	title                   string
	argv                    []string
	setUp                   func(*process) // or nil
	socket                  string
	greeting, batch, ending string // the answers to both finish with the ending
}

func lines(count int, format string) (text string) {
	for i := range count {
		text += fmt.Sprintf(format, i*7919%10000)
	}
	return text
}

func redisWith(title, batch string) service {
	argv := []string{"redis-server", "--port", "0", "--unixsocket", "socket", "--save", "", "--logfile", "log"}
	return service{title, argv, nil, "socket", "PING\r\n", batch + "PING\r\n", "+PONG\r\n"}
}

func redisService() service {
	return redisWith("redis, SET and GET", lines(300, "SET key:%[1]d value\r\nGET key:%[1]d\r\n"))
}

func allocatingRedis() service {
	const script = "local t = {} for i = 1, 100 do t[i] = {id = i, name = 'user' .. i .. ARGV[1], tags = {i, i}} end " +
		"return #cjson.decode(cjson.encode(t))"
	return redisWith("redis, with a Lua script that builds and parses JSON", lines(4, "EVAL \""+script+"\" 0 %d\r\n"))
}

func memcached() service {
	argv := []string{"memcached", "-s", "socket", "-t", "2", "-u", must(user.Current()).Username}
	batch := lines(100, "set key:%[1]d 0 0 5 noreply\r\nvalue\r\nget key:%[1]d\r\n")
	return service{"memcached, whose locks one client leaves uncontended", argv, nil, "socket", "mn\r\n", batch + "mn\r\n", "MN\r\n"}
}

func tokio() service {
	argv := []string{filepath.Join(peersDir, "release", "tokio_server")}
	batch := lines(200, "GET /users/%d Host example.org Accept text/plain Agent bench Language en\n")
	return service{"a Tokio server", argv, nil, "socket", "end\n", batch + "end\n", "END\n"}
}

// PostgreSQL refuses to run as root.
func giveUpRoot(p *process) {
	if os.Geteuid() != 0 {
		return
	}
	id := must(strconv.Atoi(must(user.Lookup("nobody")).Uid))
	check(os.Chmod(workDir, 0o755))
	check(os.Chown(p.Dir, id, -1))
	p.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(id), Gid: uint32(id)}
}

func postgresProgram(name string) string {
	return filepath.Join(strings.TrimSpace(string(must(exec.Command("pg_config", "--bindir").Output()))), name)
}

var emptyDatabase = sync.OnceValue(func() string {
	p := nobody.prepare(postgresProgram("initdb"), "--no-sync", "-A", "trust", "-U", "bench", "data")
	giveUpRoot(p)
	return p.begin().wait().Dir + "/data"
})

func postgresMessage(kind, body string) string {
	return string(binary.BigEndian.AppendUint32([]byte(kind), uint32(4+len(body)))) + body
}

func postgres() service {
	argv := []string{postgresProgram("postgres"), "-D", "data", "-h", "", "-k", "..", "-c", "autovacuum=off", "-c", "fsync=off"}
	setUp := func(p *process) {
		giveUpRoot(p)
		check(exec.Command("cp", "-a", emptyDatabase(), p.Dir).Run())
	}
	query := func(text string) string { return postgresMessage("Q", text+"SELECT 'END';\x00") }
	greeting := postgresMessage("", "\x00\x03\x00\x00user\x00bench\x00database\x00postgres\x00\x00") +
		query("CREATE TABLE accounts AS SELECT id, md5(id::text) AS name FROM generate_series(0, 9999) id; "+
			"CREATE INDEX ON accounts (id); ANALYZE accounts;")
	return service{"PostgreSQL, SELECT by key", argv, setUp, ".s.PGSQL.5432", greeting,
		query(lines(40, "SELECT name FROM accounts WHERE id = %d;")),
		"END" + postgresMessage("C", "SELECT 1\x00") + postgresMessage("Z", "I")}
}
