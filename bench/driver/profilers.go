package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
)

// A profiler is a library to preload and its settings. All sample at 99 Hz.
type profiler struct {
	name, library string
	env           []string
	wrapper       []string // a command that runs the host
}

func (p profiler) as(name string, env ...string) profiler {
	return profiler{name, p.library, slices.Concat(p.env, env), p.wrapper}
}

func (p profiler) unconfigured() profiler { return profiler{name: p.name, library: p.library} }

func built(name string) string { return filepath.Join(buildDir, "bench", name) }

var nobody = profiler{name: "none"}

func stackbeat() profiler {
	return profiler{"stackbeat", filepath.Join(buildDir, "libstackbeat.so"), []string{"STACKBEAT_OUTPUT=cpu.pb.gz"}, nil}
}

// The copy is for servers that give up root, and may not reach the build directory.
var hooksLibrary = sync.OnceValue(func() string {
	path := filepath.Join(workDir, "libstackbeat-hooks.so")
	check(os.WriteFile(path, must(os.ReadFile(filepath.Join(buildDir, "libstackbeat-hooks.so"))), 0o755))
	return path
})

func hooks() profiler {
	return profiler{"stackbeat", hooksLibrary(), []string{"STACKBEAT_OUTPUT=profiles/"}, nil}
}

const everyType = "cpu,wall,heap,lock,stall,holder,mmap,resident,peak,leak"

func everything() profiler {
	return hooks().as("stackbeat, everything on", "STACKBEAT_PROFILES="+everyType,
		"STACKBEAT_TIMELINE=on", "STACKBEAT_JOURNAL=journals")
}

var backend = sync.OnceValue(func() string {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		must(io.Copy(io.Discard, request.Body))
		w.Header().Set("Content-Type", "application/proto")
	})).URL
})

func pushing() profiler {
	return stackbeat().as("stackbeat, pushing", "STACKBEAT_OUTPUT=", "STACKBEAT_ENDPOINT="+backend())
}

func gperftools() profiler {
	return profiler{"gperftools", "libprofiler.so.0", []string{"CPUPROFILE=cpu.prof", "CPUPROFILE_FREQUENCY=99"}, nil}
}

func asyncProfiler() profiler {
	return profiler{"async-profiler", filepath.Join(peersDir, "linux-x64", "libasyncProfiler.so"),
		[]string{"ASPROF_COMMAND=start,event=ctimer,interval=10101us,cstack=dwarf,file=cpu.collapsed"}, nil}
}

func asyncProfilerOf(mode string) profiler {
	return asyncProfiler().unconfigured().as("async-profiler, "+mode, "ASPROF_COMMAND=start,"+mode+",cstack=dwarf,file=out.jfr")
}

// Its default rate is ours: a sample for each 512 KB.
func jemallocProfiler() profiler {
	return nobody.as("jemalloc's own", "MALLOC_CONF=prof:true,abort_conf:true")
}

func perfRecord() profiler {
	return profiler{name: "perf record", wrapper: []string{must(exec.LookPath("perf")), "record", "-q", "-e", "cpu-clock", "-F", "99",
		"--call-graph", "dwarf", "--no-buildid-cache", "--"}}
}

func pprofRs() profiler {
	return profiler{"pprof-rs", filepath.Join(peersDir, "release", "libpprof_rs_peer.so"), nil, nil}
}

func floor() profiler { return profiler{name: "floor", library: built("libfloor.so")} }
