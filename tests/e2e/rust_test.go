//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var (
	crateDir     = must(filepath.Abs("../../bindings/rust"))
	rustHostsDir = must(filepath.Abs("../hosts/rust"))
)

func rustTarget() string { return filepath.Join(buildDir, "rust") }

// cargo uses this build's library. Variables such as CARGO_PROFILE_DEV_LTO reach it.
func cargo(t *testing.T, dir string, arguments ...string) *process {
	if minor := must(strconv.Atoi(strings.Split(shell(t, dir, tool(t, "cargo"), "--version"), ".")[1])); minor < 85 {
		skip(t, "Rust 1.85")
	}
	p := program(t, append([]string{tool(t, "cargo")}, arguments...)...)
	p.dir, p.env = dir, os.Environ()
	return p.with("CARGO_TARGET_DIR="+rustTarget(), "LIBSTACKBEAT_DIR="+buildDir, "CARGO_TERM_COLOR=never")
}

func rustHostPath(t *testing.T, name string) string {
	t.Helper()
	cargo(t, rustHostsDir, "build", "--locked", "--bin", name).run()
	return filepath.Join(rustTarget(), "debug", name)
}

func withCrate(t *testing.T, profiles string, argv ...string) *process {
	return program(t, argv...).with("LD_PRELOAD=", "STACKBEAT_PROFILES="+profiles)
}

func leadsWith(t *testing.T, function string, arguments ...string) {
	t.Helper()
	if rows := rowsOf(t, arguments...); len(rows) == 0 || rows[0].Name != function {
		t.Errorf("want %s first in %+v", function, rows)
	}
}

// crateRepository commits the working tree's crate. The same files give the same commit, and so one build.
func crateRepository(t *testing.T) string {
	dir := filepath.Join(buildDir, "rust-origin")
	check(os.RemoveAll(dir))
	check(os.MkdirAll(dir, 0o755))
	shell(t, "../..", "sh", "-c", `tar -c --exclude=target --exclude='*.pb.gz' bindings CMakeLists.txt cmake include proto src docs/rust.md examples | tar -x -C "$0"`, dir)
	for _, words := range []string{"init", "add .", "-c user.name=test -c user.email=test@localhost commit -m crate"} {
		shell(t, dir, append([]string{"env", "GIT_CONFIG_GLOBAL=/dev/null", "GIT_AUTHOR_DATE=@1000000000 +0000", "GIT_COMMITTER_DATE=@1000000000 +0000", tool(t, "git")}, strings.Fields(words)...)...)
	}
	return "file://" + dir
}

func TestRealRustProjectFromGit(t *testing.T) {
	t.Parallel()
	dir, hosts := scratch(t), readSource(rustHostsDir+"/Cargo.toml")
	// The hosts' Tokio and profile, so that it is compiled once.
	manifest := "[package]\nname = 'service'\nedition = '2021'\n[dependencies]\nstackbeat = { git = '" + crateRepository(t) + "' }\n" +
		regexp.MustCompile(`(?m)^tokio.*\n`).FindString(hosts) + hosts[strings.Index(hosts, "[profile.dev]"):]
	check(os.WriteFile(dir+"/Cargo.toml", []byte(manifest), 0o644))
	check(os.Mkdir(dir+"/src", 0o755))
	copyFile(rustHostsDir+"/src/bin/service.rs", dir+"/src/main.rs")
	copyFile(rustHostsDir+"/Cargo.lock", dir+"/Cargo.lock")
	cargo(t, dir, "build").with("LIBSTACKBEAT_DIR=", "PKG_CONFIG=false").run()

	p := withCrate(t, "cpu,heap,lock", rustTarget()+"/debug/service").with("STACKBEAT_HEAP_RATE=16KB").runQuietly()
	cpu, waits := p.samples().under("service::computes"), readSamples(t, p.path("cpu.pb.gz.lock")).under("service::updates")
	heap := column(t, p.path("cpu.pb.gz.heap"), "alloc_space").under("service::remembers")
	for _, s := range []samples{cpu, heap, waits} {
		allWhole(t, s)
		allHave(t, s.under("service::as_search"), "route", "/search")
		allHave(t, s.under("service::as_checkout"), "route", "/checkout")
		allHave(t, s.under("service::as_nobody"), "route", "")
	}
	holds(t, heap, map[string]int64{"as_search": 2, "as_checkout": 2, "as_nobody": 2})
	leadsWith(t, "service::remembers", p.path("cpu.pb.gz.heap"))
	leadsWith(t, "service::updates", p.path("cpu.pb.gz.lock"))
}

// eachWayIntoRust gives a host with the lock and holder profiles.
func eachWayIntoRust(t *testing.T, test func(t *testing.T, host func(scenario string) *process)) {
	linked, plain := rustHostPath(t, "linked"), rustHostPath(t, "plain")
	if strings.Contains(readSource(plain), "stackbeat_start") {
		t.Fatal("the plain host has the crate")
	}
	t.Run("crate", func(t *testing.T) {
		test(t, func(scenario string) *process { return withCrate(t, "lock,holder", linked, scenario) })
	})
	for name, path := range map[string]string{"preloaded": plain, "both": linked} {
		t.Run(name, func(t *testing.T) {
			test(t, func(scenario string) *process { return program(t, path, scenario).withHooks("lock,holder") })
		})
	}
}

func TestAccuracyOfRustLocks(t *testing.T) {
	eachWayIntoRust(t, func(t *testing.T, host func(string) *process) {
		for _, lock := range strings.Fields("mutex readers writers parking_lot_mutex parking_lot_readers parking_lot_writers") {
			t.Log(lock)
			host(lock).runQuietly().blamesTheHolder("holds_briefly", "holds_long")
		}
	})
}

func TestRealRustIdleThreadsAreNoContention(t *testing.T) {
	t.Parallel()
	eachWayIntoRust(t, func(t *testing.T, host func(string) *process) {
		p := host("idles").with("STACKBEAT_LOCK_RATE=1us").runQuietly()
		if s := readSamples(t, p.glob("cpu.pb.gz*")...); len(s) > 0 {
			t.Error(s)
		}
	})
}

func TestRealRustOnJemalloc(t *testing.T) {
	t.Parallel()
	if len(must(filepath.Glob("/usr/lib/*/libjemalloc_pic.a"))) == 0 {
		skip(t, "libjemalloc-dev")
	}
	// Without decay it keeps what is freed, however slow the machine.
	p := withCrate(t, "heap,mmap", rustHostPath(t, "on_jemalloc")).with("STACKBEAT_HEAP_RATE=16KB", "MALLOC_CONF=dirty_decay_ms:-1").runQuietly()
	if sizes := p.account(); sizes["live_heap"] < 64 || sizes["live_heap"] > 65 || sizes["allocator"] < 24 || sizes["mappings"] > 0.1 {
		t.Errorf("want 64 MB live, and 24 more with the allocator: %v", sizes)
	}
	leadsWith(t, "rust_hosts::jemalloc::leaks_sessions", "--type", "inuse_space", p.path("cpu.pb.gz"))

	bare := withCrate(t, "heap,mmap", rustHostPath(t, "on_bare_jemalloc")).run().logsOnce("heap profile", "stackbeat::Allocator")
	if log := bare.stderr.String(); strings.Count(log, "\n") != 1 {
		t.Errorf("want one warning:\n%s", log)
	}
}

func TestRealRustAllocatorCountsOnce(t *testing.T) {
	t.Parallel()
	linked := rustHostPath(t, "linked")
	for _, p := range []*process{withCrate(t, "heap,mmap", linked, "allocates"), program(t, linked, "allocates").withHooks("heap,mmap"), program(t, linked, "allocates").with("STACKBEAT_PROFILES=heap")} {
		p.with("STACKBEAT_HEAP_RATE=16KB").runQuietly()
		holds(t, p.heapColumn("alloc_space"), map[string]int64{"keeps_ones": 4, "keeps_zeros": 2, "grows": 9, "frees": 5})
		holds(t, p.heapColumn("inuse_space"), map[string]int64{"keeps_ones": 4, "keeps_zeros": 2, "grows": 8, "frees": 0})
		allHave(t, p.heapColumn("alloc_space").under("linked::keeps_ones"), "route", "/keep")
	}
}

func TestRealRustCalls(t *testing.T) {
	t.Parallel()
	linked := rustHostPath(t, "linked")
	for _, scenario := range []string{"scopes", "traces"} {
		program(t, linked, scenario).unprofiled().runQuietly()
	}
	p := program(t, linked, "controls").unprofiled().with("STACKBEAT_HEAP_RATE=16KB").run()
	for file, zeros := range map[string]int64{"flushed.pb.gz": 0, "recent.pb.gz": 0, "cpu.pb.gz": 2} {
		holds(t, column(t, p.path(file), "alloc_space"), map[string]int64{"keeps_ones": 4, "keeps_zeros": zeros, "grows": 0})
	}
}

func TestRealRustDocumentation(t *testing.T) {
	t.Parallel()
	t.Cleanup(func() { os.Remove(crateDir + "/cpu.pb.gz") })
	p := cargo(t, rustHostsDir, "test", "--locked", "--doc", "--package", "stackbeat").run()
	if out := p.stdout.String(); !strings.Contains(out, "Manual") || !strings.Contains(out, " 0 ignored") {
		t.Errorf("want every example to run, with the manual's:\n%s", out)
	}
}

func TestRealRustPackage(t *testing.T) {
	t.Parallel()
	target := scratch(t)
	cargo(t, crateDir, "package", "--locked", "--no-verify", "--allow-dirty", "--target-dir", target).run()
	var parts []string
	for _, match := range regexp.MustCompile(`define STACKBEAT_VERSION_\w+ (\d+)`).FindAllStringSubmatch(readSource("../../include/stackbeat.h"), -1) {
		parts = append(parts, match[1])
	}
	name := "stackbeat-" + strings.Join(parts, ".")
	if _, err := os.Stat(target + "/package/" + name + ".crate"); err != nil {
		t.Fatalf("the crate's version must be the header's: %v", err)
	}
	shell(t, target, "tar", "-xf", "package/"+name+".crate")
	for _, source := range strings.Fields("CMakeLists.txt cmake include proto src") {
		shell(t, ".", "diff", "-r", "../../"+source, filepath.Join(target, name, "native", source))
	}
}

// The build script runs by itself here, as it would for each target and machine.
func TestRealRustBuildScript(t *testing.T) {
	t.Parallel()
	path := scratch(t) + "/build"
	shell(t, crateDir, tool(t, "rustc"), "--edition=2021", "-o", path, "build.rs")
	script := func(settings ...string) *process {
		return program(t, path).unprofiled().with("CARGO_CFG_TARGET_OS=linux", "CARGO_PKG_VERSION=1.2.3", "PKG_CONFIG=false").with(settings...)
	}
	for setting, advice := range map[string]string{
		"CARGO_CFG_TARGET_OS=macos":                "only for Linux",
		"CARGO_CFG_TARGET_FEATURE=crt-static,sse2": "-crt-static",
		"TARGET=another":                           "set LIBSTACKBEAT_DIR",
		"LIBSTACKBEAT_DIR=/nonexistent":            "/nonexistent is not",
		"PATH=/nonexistent":                        "apt-get install build-essential cmake",
	} {
		script(setting).exits(1).logsOnce(advice)
	}

	dir := scratch(t)
	check(os.WriteFile(dir+"/finds-nothing", []byte("#!/bin/sh\necho \"${1#*=}\"\n"), 0o755))
	script("LIBSTACKBEAT_DIR="+buildDir, "RUSTC_LINKER="+dir+"/finds-nothing").exits(1).logsOnce("apt-get install zlib1g-dev libprotobuf-c-dev libiberty-dev")

	check(os.WriteFile(dir+"/stackbeat.pc", []byte("libdir="+buildDir+"\nName: stackbeat\nDescription:\nVersion: 1.2.3\n"), 0o644))
	installed := []string{"PKG_CONFIG=" + tool(t, "pkg-config"), "PKG_CONFIG_PATH=" + dir, "PATH=/nonexistent"}
	if out := script(installed...).runQuietly().stdout.String(); !slices.Contains(strings.Fields(out), "cargo:rustc-link-search=native="+buildDir) {
		t.Errorf("the installation is not used:\n%s", out)
	}
	script(installed...).with("CARGO_PKG_VERSION=1.2.4").exits(1).logsOnce("cannot run cmake")
}
