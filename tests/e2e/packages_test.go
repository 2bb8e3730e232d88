//go:build packages

// What a user gets, tried from outside the checkout. "scripts/test packages" runs these.
package e2e

import (
	"debug/elf"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var checkout = must(filepath.Abs("../.."))

// installed returns an installation that has been moved since.
func installed(t *testing.T, name string) string {
	dir := scratch(t)
	shell(t, dir, "cmake", "--install", buildDir, "--prefix", dir+"/first")
	check(os.Rename(dir+"/first", filepath.Join(dir, name)))
	return filepath.Join(dir, name)
}

func libraryDirectory(prefix string) string {
	return filepath.Dir(must(filepath.Glob(prefix + "/lib*/libstackbeat.a"))[0])
}

func consumer(t *testing.T) string {
	dir := scratch(t)
	shell(t, checkout, "cp", "tests/consumer/CMakeLists.txt", "examples/word_service.c", "examples/scoped_labels.cc", dir)
	return dir
}

// The word service names nothing of ours, so linking alone must start the profiler.
func isProfiled(t *testing.T, path string, env ...string) {
	t.Run(filepath.Base(path), func(t *testing.T) {
		t.Parallel()
		p := program(t, path, "2").with("LD_PRELOAD=").with(env...)
		if strings.HasSuffix(path, "hooks") {
			p.with("STACKBEAT_PROFILES=cpu,heap")
		}
		allWhole(t, p.runQuietly().samples().under("sign_reply").under("serve"))
		if strings.HasSuffix(path, "hooks") && len(column(t, p.path("cpu.pb.gz.heap"), "alloc_space").under("handle_request")) == 0 {
			t.Error("the hooks saw no allocation")
		}
	})
}

func TestPackageThroughPkgConfig(t *testing.T) {
	libraries, dir := libraryDirectory(installed(t, "moved")), consumer(t)
	for name, flags := range map[string]string{
		"shared": "$(pkg-config --cflags --libs stackbeat)", "hooks": "$(pkg-config --libs stackbeat-hooks)",
		"by_lld": "-fuse-ld=lld $(pkg-config --libs stackbeat)", "by_mold": "-fuse-ld=mold $(pkg-config --libs stackbeat)",
		"archive": "$(pkg-config --libs stackbeat-static)", "static": "-static $(pkg-config --static --libs stackbeat)",
	} {
		shell(t, dir, "env", "PKG_CONFIG_PATH="+libraries+"/pkgconfig", "sh", "-c", "cc -O2 -Wl,--as-needed -o "+name+" word_service.c "+flags)
		if name == "archive" || name == "static" {
			isProfiled(t, dir+"/"+name, "STACKBEAT_SYMBOLS=names")
		} else {
			isProfiled(t, dir+"/"+name, "LD_LIBRARY_PATH="+libraries)
		}
	}
}

// In strict ISO C, signal is another function.
func TestPackageGuardsItsSignalInAStaticProgram(t *testing.T) {
	dir := scratch(t)
	check(os.WriteFile(dir+"/resets.c", []byte(`#include <signal.h>
		#include <time.h>
		int main(void) {
			if (signal(SIGPROF, SIG_DFL) != SIG_DFL || signal(SIGTERM, SIG_DFL) != SIG_DFL) return 1;
			while (clock() < CLOCKS_PER_SEC / 4)
				for (volatile int i = 0; i < 30000000; i++) continue;
		}`), 0o644))
	shell(t, dir, "env", "PKG_CONFIG_PATH="+libraryDirectory(installed(t, "moved"))+"/pkgconfig",
		"sh", "-c", "cc -std=c11 -static resets.c $(pkg-config --libs stackbeat-static)")
	p := program(t, dir+"/a.out").with("LD_PRELOAD=", "STACKBEAT_FLUSH_ON_SIGNAL=on", "STACKBEAT_SYMBOLS=names")
	allWhole(t, p.runQuietly().samples().under("main"))
}

func buildsWithCMake(t *testing.T, options ...string) string {
	dir := consumer(t)
	shell(t, dir, append([]string{"cmake", "-G", "Ninja", "-S", ".", "-B", "build"}, options...)...)
	shell(t, dir, "cmake", "--build", "build")
	for _, library := range []string{"stackbeat", "static", "hooks"} {
		isProfiled(t, dir+"/build/with_"+library)
	}
	isProfiled(t, dir+"/build/fully_static", "STACKBEAT_SYMBOLS=names")
	hasScopedLabels(t, dir+"/build/scoped_labels")
	return dir
}

func TestPackageThroughFindPackage(t *testing.T) {
	buildsWithCMake(t, "-DCMAKE_PREFIX_PATH="+installed(t, "moved here"))
}

func TestPackageThroughFetchContent(t *testing.T) {
	// A repository of the files as they are now, committed or not.
	repository := scratch(t)
	shell(t, checkout, "cp", "-r", "CMakeLists.txt", "cmake", "include", "proto", "src", repository)
	shell(t, repository, "sh", "-c", "git init -q -b main && git add . && git -c user.name=test -c user.email=test@example.com commit -qm all")
	dir := buildsWithCMake(t, "-DREPOSITORY=file://"+repository, "-DSTACKBEAT_SELF_CONTAINED=ON")

	needed := must(must(elf.Open(dir + "/build/_deps/stackbeat-build/libstackbeat.so")).ImportedLibraries())
	if slices.ContainsFunc(needed, regexp.MustCompile(`^lib(z|protobuf-c)\.`).MatchString) || !slices.Contains(needed, "libc.so.6") {
		t.Errorf("a self-contained library needs %v", needed)
	}
}

func runsTheCommand(t *testing.T, path string) {
	t.Helper()
	p := program(t, path, "run", "-o", "cpu.pb.gz", "--profiles", "cpu,lock", hostPath("threads"), "one_thread").unprofiled()
	p.run().seesInOwnFile("work")
}

func TestPackageIsRelocatable(t *testing.T) {
	prefix := installed(t, "moved here")
	link := scratch(t) + "/stackbeat"
	check(os.Symlink(prefix+"/bin/stackbeat", link))
	runsTheCommand(t, link)
	for _, text := range slices.Concat(must(filepath.Glob(prefix+"/lib*/pkgconfig/*")), must(filepath.Glob(prefix+"/lib*/cmake/*/*"))) {
		if found := regexp.MustCompile(regexp.QuoteMeta(checkout) + `|/first|/usr/lib/`).FindString(readSource(text)); found != "" {
			t.Errorf("%s names %s", text, found)
		}
	}
	manual := program(t, "man", "--warnings", "-l", prefix+"/share/man/man1/stackbeat.1").unprofiled().runQuietly()
	manual.prints(regexp.MustCompile(`--[a-z]+`).FindAllString(command(t, "report", "--help").run().stdout.String(), -1)...)
}

func TestPackageCompletesInEachShell(t *testing.T) {
	prefix := installed(t, "moved")
	for name, start := range map[string][]string{
		"bash": {"bash --norc", ". " + prefix + "/share/bash-completion/completions/stackbeat"},
		"zsh":  {"zsh -f", "fpath+=" + prefix + "/share/zsh/site-functions; autoload compinit; compinit -uD"},
	} {
		t.Run(name, func(t *testing.T) {
			tool(t, name)
			dir := scratch(t)
			check(os.WriteFile(dir+"/yesterday.pb.gz", nil, 0o644))
			_, press := terminalWith(t, dir, "PS1=ready: "+start[0])
			press("ready:")
			press("(?m)^ready:$", "PATH="+prefix+"/bin:$PATH; "+start[1]+"; clear", "Enter")
			press("report --fail-above 5% yesterday.pb.gz", "stackbeat rep", "Tab", "--fa", "Tab", "5% yes", "Tab")
			press("run --protocol parca -- cat yesterday.pb.gz", "C-u", "stackbeat ru", "Tab", "--prot", "Tab", "pa", "Tab", "-- cat yes", "Tab")
		})
	}
}

func TestPackageExportsOnlyWhatIsMeant(t *testing.T) {
	const wrapped = `pthread_create pthread_sigmask sigprocmask sigaction signal bsd_signal sigset sysv_signal __sysv_signal sigaltstack
		_exit _Exit daemon chroot unshare setns close_range setuid seteuid setreuid setresuid setgid setegid setregid setresgid setgroups initgroups prctl
		execl execle execlp execv execve execveat execvp execvpe fexecve
		__register_frame __deregister_frame Agent_OnLoad `
	const hooked = `malloc calloc realloc free posix_memalign aligned_alloc memalign valloc pvalloc
		pthread_mutex_lock pthread_mutex_timedlock pthread_mutex_clocklock pthread_rwlock_rdlock pthread_rwlock_wrlock
		pthread_rwlock_timedrdlock pthread_rwlock_timedwrlock pthread_rwlock_clockrdlock pthread_rwlock_clockwrlock
		epoll_wait epoll_pwait epoll_pwait2 poll ppoll select pselect __poll_chk __ppoll_chk
		pthread_mutex_unlock pthread_rwlock_unlock mtx_lock mtx_timedlock mtx_unlock sem_wait sem_timedwait sem_trywait sem_post
		syscall mmap mmap64 munmap mremap dlopen __gmon_start__`
	var api []string
	for _, found := range regexp.MustCompile(`(?m)^STACKBEAT_API .*?(stackbeat_\w+)\(`).FindAllStringSubmatch(readSource(checkout+"/include/stackbeat.h"), -1) {
		api = append(api, found[1])
	}
	libraries := libraryDirectory(installed(t, "moved"))
	for name, others := range map[string]string{"libstackbeat.so": wrapped, "libstackbeat-hooks.so": wrapped + hooked} {
		file := must(elf.Open(filepath.Join(libraries, name)))
		var exported []string
		for _, symbol := range must(file.DynamicSymbols()) {
			if symbol.Section != elf.SHN_UNDEF {
				exported = append(exported, symbol.Name)
			}
		}
		slices.Sort(exported)
		if want := slices.Sorted(slices.Values(slices.Concat(api, strings.Fields(others)))); !slices.Equal(exported, want) {
			t.Errorf("%s exports\n%v, want\n%v", name, exported, want)
		}
		if soname := must(file.DynString(elf.DT_SONAME)); soname[0] != name+".1" {
			t.Errorf("%s has the soname %v", name, soname)
		}
	}
}

func TestPackageAsADeb(t *testing.T) {
	needRoot(t)
	if _, err := os.Stat("/usr/bin/stackbeat"); err == nil {
		skip(t, "a machine without stackbeat installed")
	}
	dir := consumer(t)
	shell(t, dir, "cpack", "--config", buildDir+"/CPackConfig.cmake")
	deb := must(filepath.Glob(dir + "/stackbeat_*.deb"))[0]
	depends := shell(t, dir, "dpkg-deb", "--field", deb, "Depends")
	for _, name := range []string{"libc6 (>=", "libprotobuf-c1", "zlib1g", "libcurl4", "libdw1"} {
		if !strings.Contains(depends, name) {
			t.Errorf("%s is not among %s", name, depends)
		}
	}
	defer shell(t, dir, "dpkg", "--purge", "stackbeat")
	shell(t, dir, "dpkg", "--install", deb)
	runsTheCommand(t, "/usr/bin/stackbeat")

	shell(t, dir, "sh", "-c", "cc -o linked word_service.c $(pkg-config --cflags --libs stackbeat)")
	allWhole(t, example(t, dir+"/linked", "2").under("sign_reply"))
	// By its bare name, as in deploy/systemd.conf.
	host(t, "threads", "one_thread").with("LD_PRELOAD=libstackbeat.so.1").runQuietly().seesInOwnFile("work")
}
