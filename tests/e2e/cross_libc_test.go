//go:build cross

package e2e

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	onlyNames       = []string{"STACKBEAT_SYMBOLS=names"}
	stressSources   = []string{"-O2", "-g", "-D_GNU_SOURCE", "-pthread", "../hosts/stress.c", "../hosts/host.c"}
	portableSources = []string{"-O2", "-g", "-D_GNU_SOURCE", "-I../../include", "../portable/host.c", "../portable/system_posix.c"}
)

func survivesStress(t *testing.T, p *process, functions ...string) {
	s := p.with("STACKBEAT_INTERVAL=200ms", "STACKBEAT_LOG=error", "STACKBEAT_HZ=1000", "STACKBEAT_PROFILES=cpu,wall").runQuietly().samples()
	p.sees(s, append(functions, "walk_loader", "allocate", "spin_briefly")...)
	cut := 100 * float64(s.under("[truncated]").total()) / float64(s.total())
	if t.Logf("%.2f%% cut short", cut); cut > 10 {
		t.Errorf("too many stacks are cut short:%v", s.under("[truncated]"))
	}
}

func muslLibraries() string { return filepath.Join(crossRoot(), "libraries/musl") }

func muslPlatform(t *testing.T) platform {
	return platform{crossPlatform(t, "linux-musl").command, []string{"LD_LIBRARY_PATH=" + muslLibraries()}}
}

func TestCrossMusl(t *testing.T) {
	archive := unpackedArchive(t, "x86_64-musl")
	shell(t, ".", "../cross/musl-libraries")
	on := muslPlatform(t)
	on.passes(t, withLibraries...)
	image{[]string{compilerOf("linux-musl")}, natively}.isProfiledBy(t, archive)
	image{[]string{compilerOf("linux-musl"), "-fno-pie", "-no-pie"}, natively}.isProfiledBy(t, archive)
	build, dir := filepath.Dir(on.command[0]), scratch(t)
	compile := func(name string, options ...string) string {
		shell(t, ".", slices.Concat([]string{build + "/dependencies/bin/cc", "-o", filepath.Join(dir, name)}, options)...)
		return filepath.Join(dir, name)
	}
	plugin := func(name string) string {
		return compile(name+".so", "-O2", "-shared", "-fPIC", "-DPLUGIN_NAME="+name, "../hosts/plugin.c")
	}
	t.Run("stress", func(t *testing.T) {
		p := program(t, compile("stress", stressSources...), "everything", "4", plugin("work_a"), plugin("work_b"))
		survivesStress(t, p.with("LD_PRELOAD="+build+"/libstackbeat-hooks.so").with(on.env...), "work_a", "work_b")
	})
	t.Run("brief_program_pushes", func(t *testing.T) {
		server := newReceiver(t, nil)
		host := compile("brief", "-O2", "-D_GNU_SOURCE", "-fno-builtin", "-I../../include", "-DUNAWARE", "../cross/cpus/features.c")
		natively(host, build+"/libstackbeat-hooks.so").host(t, "allocate").with(on.env...).
			with("STACKBEAT_PROFILES=heap", "STACKBEAT_ENDPOINT="+server.URL).runQuietly()
		if len(server.stored()) == 0 {
			t.Error("nothing was pushed")
		}
	})
	t.Run("tracer", func(t *testing.T) {
		api := compile("api", "-O2", "-D_GNU_SOURCE", "-I../../include", "../hosts/api.c", "../hosts/host.c", "-L"+build, "-lstackbeat", "-Wl,-rpath,"+build+":"+muslLibraries())
		readsSpansHoweverLoaded(t, api, compile("tracer.so", "-O2", "-shared", "-fPIC", "../hosts/tracer.c"))
	})
	t.Run("static_with_curl", func(t *testing.T) {
		host := compile("pushing", append(slices.Clone(portableSources), "-static", "-I../../src", "-I"+build+"/dependencies/include", "-DSB_LINK_CURL",
			"../../src/export/push/libcurl.c", build+"/libstackbeat.a", "-Wl,-u,stackbeat_start", muslLibraries()+"/libcurl.a",
			"-L"+build+"/dependencies/lib", "-lz", "-lprotobuf-c", "-liberty")...)
		platform{[]string{host}, onlyNames}.passes(t, pushOverHTTP)
	})
	// As a build system that knows none of our link options would do it.
	t.Run("static_without_wrappers", func(t *testing.T) {
		host := compile("portable", append(slices.Clone(portableSources), "-static",
			build+"/libstackbeat.a", "-Wl,-u,stackbeat_start", "-L"+build+"/dependencies/lib", "-lz", "-lprotobuf-c", "-liberty")...)
		platform{[]string{copyFile(host, build+"/without_wrappers")}, onlyNames}.passes(t, wholeStacks)
	})
}

func TestCrossAccuracyMusl(t *testing.T) {
	muslPlatform(t).passes(t, rightShares, wallShares, restarts)
	platform{[]string{crossBuild(t, "linux-musl") + "/without_wrappers"}, onlyNames}.passes(t, restarts)
}

// linkStatically uses this machine's own archive, with the options that CMake gives it.
func linkStatically(t *testing.T, name string, sources ...string) string {
	path := filepath.Join(buildDir, "tests", name)
	if builds(t) {
		commands := strings.Split(strings.TrimSpace(shell(t, buildDir, "ninja", "-t", "commands", "host_api_static")), "\n")
		options := regexp.MustCompile(`-Wl,-u\S+`).FindString(commands[len(commands)-1])
		shell(t, ".", slices.Concat([]string{"cc", "-static", "-o", path, options}, sources,
			[]string{buildDir + "/libstackbeat.a", "-lz", "-lprotobuf-c", "-liberty", "-lm"})...)
	}
	return path
}

func staticPlatform(t *testing.T) platform {
	return platform{[]string{linkStatically(t, "portable_static", portableSources...)}, onlyNames}
}

func TestCrossAccuracyStatic(t *testing.T) {
	staticPlatform(t).passes(t, rightShares, wallShares, restarts)
}

func TestCrossStatic(t *testing.T) {
	on := staticPlatform(t)
	if strings.Contains(shell(t, ".", "readelf", "-l", on.command[0]), "INTERP") {
		t.Fatal("the host is not static")
	}
	on.passes(t, wholeStacks)
	t.Run("push_is_refused", func(t *testing.T) {
		p := on.host(t, "deep").with("STACKBEAT_ENDPOINT=" + newReceiver(t, nil).URL).run()
		p.logsOnce("static program", "STACKBEAT_LINK_CURL").seesInOwnFile("compare")
	})
	t.Run("stress", func(t *testing.T) {
		host := linkStatically(t, "stress_static", append(slices.Clone(stressSources), "../hosts/exceptions.cc", "-lstdc++")...)
		survivesStress(t, program(t, host, "everything", "4").with("LD_PRELOAD=", "STACKBEAT_SYMBOLS=names"), "throw_exceptions")
	})
}
