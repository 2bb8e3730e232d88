//go:build linux

package e2e

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// All are async-signal-safe, and none takes a lock or allocates. What goes through syscall is
// checked by TestHandlerMakesOnlyItsDocumentedSystemCalls.
var allowedInHandler = []string{
	"__errno_location", "__stack_chk_fail", "clock_gettime", "getpid", "kill", "memcpy", "memmove", "memset", "__memcpy_chk",
	"raise", "sigaddset", "sigismember", "syscall",
}

// These call through pointers: to the host's own handler, sigaction and pthread_sigmask, and to clock_gettime.
var mayCallIndirectly = []string{"sb_signal_pass_to_host", "run_host_handler", "sb_read_clock"}

var (
	functionHeader = regexp.MustCompile(`^([0-9a-f]+) <(.+)>:$`)
	branch         = regexp.MustCompile(`^\s*([0-9a-f]+):\s+(?:bnd |notrack |addr32 |data16 |rex\.W )*(?:call|j[a-z]+)q?\s+(.*)$`)
	directTarget   = regexp.MustCompile(`^([0-9a-f]+) <`)
	importedTarget = regexp.MustCompile(`<([^@>]+)@`)
)

type function struct {
	name     string
	start    string
	operands []string
}

// disassemble returns functions by address. Addresses, not names, since static functions share names.
func disassemble(t *testing.T, path string) (functions []function) {
	for line := range strings.Lines(shell(t, ".", tool(t, "objdump"), "-d", "--no-show-raw-insn", path)) {
		line = strings.TrimRight(line, "\n")
		if header := functionHeader.FindStringSubmatch(line); header != nil {
			functions = append(functions, function{name: header[2], start: header[1]})
		} else if jump := branch.FindStringSubmatch(line); jump != nil {
			last := &functions[len(functions)-1]
			last.operands = append(last.operands, jump[2])
		}
	}
	return functions
}

// reachedImports maps each library function or indirect call that the root can reach to a path to it.
func reachedImports(functions []function, root string) map[string]string {
	found := map[string]string{}
	visited := map[int]bool{}
	var visit func(index int, path string)
	visit = func(index int, path string) {
		if visited[index] {
			return
		}
		visited[index] = true
		path += " > " + functions[index].name
		for _, operand := range functions[index].operands {
			if imported := importedTarget.FindStringSubmatch(operand); imported != nil {
				found[imported[1]] = path
			} else if direct := directTarget.FindStringSubmatch(operand); direct != nil {
				address := strings.Repeat("0", 16-len(direct[1])) + direct[1]
				next, exact := slices.BinarySearchFunc(functions, address, func(f function, a string) int { return strings.Compare(f.start, a) })
				if !exact {
					next--
				}
				visit(next, path)
			} else if !slices.ContainsFunc(mayCallIndirectly, func(name string) bool { return strings.Contains(path, name) }) {
				found[operand] = path
			}
		}
	}
	visit(slices.IndexFunc(functions, func(f function) bool { return f.name == root }), "")
	return found
}

func callsOnly(t *testing.T, allowed []string, roots ...string) {
	functions := disassemble(t, library())
	for _, root := range roots {
		for callee, path := range reachedImports(functions, root) {
			if !slices.Contains(allowed, callee) {
				t.Errorf("%s calls %s", path, callee)
			}
		}
	}
	if found := reachedImports(functions, "stackbeat_configure"); found["calloc"] == "" {
		t.Errorf("the check is blind: from stackbeat_configure it finds only %v", slices.Collect(maps.Keys(found)))
	}
}

func TestHandlerCallsOnlyWhatIsSafe(t *testing.T) {
	t.Parallel()
	callsOnly(t, allowedInHandler, "sb_on_signal", "stackbeat_counter")
}

// These run inside the host's allocator, and under its locks.
func TestHookSamplingCallsOnlyWhatIsSafe(t *testing.T) {
	t.Parallel()
	callsOnly(t, append([]string{"log", "expm1", "feholdexcept", "fesetenv", "prctl"}, allowedInHandler...),
		"stackbeat_heap_allocated", "stackbeat_heap_freed", "stackbeat_heap_end", "sb_wait_finish", "sb_release_finish", "sb_mappings_tell", "sb_frames_here")
}

func TestLabelCallsTakeNoLockAndMakeNoSystemCall(t *testing.T) {
	t.Parallel()
	callsOnly(t, []string{"strlen", "memcmp", "bcmp", "memcpy", "__memcpy_chk", "__stack_chk_fail"},
		"stackbeat_label_set", "stackbeat_labels_attach", "stackbeat_span_set")
}
