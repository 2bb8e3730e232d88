//go:build cross

package e2e

import (
	"debug/macho"
	"fmt"
	"maps"
	"math/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const darwinTests = "../cross/darwin/"

type macCPU struct {
	name, zig string
	kind      macho.Cpu
	compiler  string   // for Linux
	runner    []string // of what that builds
	modes     []uint64 // of compact unwinding
	// generate writes one function, and returns the row that holds at its label.
	generate func(*rand.Rand, *strings.Builder) string
}

var macCPUs = []macCPU{
	{"x86_64", "x86_64", macho.CpuAmd64, "cc", nil, []uint64{1, 2, 3, 4}, generateX86Frame},
	{"arm64", "aarch64", macho.CpuArm64, "aarch64-linux-gnu-gcc", []string{"qemu-aarch64"}, []uint64{2, 3, 4}, generateArm64Frame},
}

func (cpu macCPU) zigCC(t *testing.T, arguments ...string) {
	t.Helper()
	shell(t, ".", append([]string{zigFile("zig"), "cc", "-target", cpu.zig + "-macos.12.0"}, arguments...)...)
}

// lld lists the functions' starts, as Apple's linker does; zig's linker does not.
func (cpu macCPU) lld(t *testing.T, arguments ...string) {
	t.Helper()
	shell(t, ".", append([]string{"lld", "-flavor", "darwin", "-arch", cpu.name, "-platform_version", "macos", "12.0", "12.0",
		"-dylib", "-undefined", "dynamic_lookup"}, arguments...)...)
}

func formatRow(base, size int, saved map[int]int) string {
	row := fmt.Sprintf("r%d+%d", base, size)
	for _, register := range slices.Sorted(maps.Keys(saved)) {
		row += fmt.Sprintf(",r%d@%d", register, saved[register])
	}
	return row
}

func generateX86Frame(random *rand.Rand, out *strings.Builder) string {
	names := map[int]string{3: "rbx", 12: "r12", 13: "r13", 14: "r14", 15: "r15", 6: "rbp"}
	registers, saved, size, shape := []int{3, 12, 13, 14, 15, 6}, map[int]int{16: -8}, 8, random.Intn(10)
	if shape == 0 {
		out.WriteString("push %rbp\n.cfi_def_cfa_offset 16\n.cfi_offset %rbp, -16\nmov %rsp, %rbp\n.cfi_def_cfa_register %rbp\n")
		registers, saved[6], size = registers[:5], -16, 16
	}
	random.Shuffle(len(registers), func(i, j int) { registers[i], registers[j] = registers[j], registers[i] })
	registers = registers[:random.Intn(len(registers)+1)]
	for _, register := range registers {
		size += 8
		saved[register] = -size
		fmt.Fprintf(out, "push %%%s\n", names[register])
	}
	if shape != 0 {
		reserved := 16 + 8*random.Intn(200) + shape/9*(4096+8*random.Intn(100000))
		size += reserved
		fmt.Fprintf(out, "sub $%d, %%rsp\n.cfi_def_cfa_offset %d\n", reserved, size)
	}
	for _, register := range slices.Backward(registers) {
		fmt.Fprintf(out, ".cfi_offset %%%s, %d\n", names[register], saved[register])
	}
	if shape == 0 {
		return formatRow(6, 16, saved)
	}
	if shape == 1 {
		out.WriteString(".cfi_escape 0\n") // has no compact form
	}
	return formatRow(7, size, saved)
}

func generateArm64Frame(random *rand.Rand, out *strings.Builder) string {
	base, size, offset, saved, shape := 31, 96+16*random.Intn(3000), 0, map[int]int{}, random.Intn(10)
	save := func(register int) {
		offset -= 8
		saved[register] = offset
		fmt.Fprintf(out, ".cfi_offset w%d, %d\n", register, offset)
	}
	if out.WriteString("nop\n"); shape == 0 {
		base, size = 29, 16
		out.WriteString(".cfi_def_cfa w29, 16\n")
		save(30)
		save(29)
	} else {
		fmt.Fprintf(out, ".cfi_def_cfa_offset %d\n", size)
	}
	for register := 19; register < 29; register += 2 {
		if random.Intn(2) == 0 {
			save(register)
			save(register + 1)
		}
	}
	if shape == 1 {
		out.WriteString(".cfi_escape 0\n") // has no compact form
	}
	return formatRow(base, size, saved)
}

// The assembler and the linkers encode frames that the test has made up, and the reader must get
// them back.
func (cpu macCPU) checkGeneratedFrames(t *testing.T, reader string) {
	var source strings.Builder
	random, rows, at := rand.New(rand.NewSource(seed(t))), map[string]string{}, t.TempDir()+"/"
	body := map[string]string{"x86_64": "nop\nnop\nint3\n", "arm64": "nop\nbrk #1\n"}[cpu.name]
	repeated := random.Int63()
	for i := range 3000 {
		if i < 1500 && i%180 == 0 {
			random.Seed(repeated) // few enough encodings for a compressed page
		}
		fmt.Fprintf(&source, ".globl _f%d\n.p2align 2\n_f%[1]d:\n.cfi_startproc\n", i)
		rows[fmt.Sprint("f", i)] = cpu.generate(random, &source)
		source.WriteString(strings.Repeat(body, 16) + ".cfi_endproc\n")
	}
	check(os.WriteFile(at+"frames.s", []byte(source.String()+".subsections_via_symbols\n"), 0o644))
	cpu.zigCC(t, "-c", at+"frames.s", "-o", at+"frames.o")
	cpu.zigCC(t, "-shared", at+"frames.o", "-o", at+"zig")
	cpu.lld(t, at+"frames.o", "-o", at+"lld")

	image := openMachO(t, at+"zig")
	kinds := image.checkEncodings(t, reader)
	if maps.Copy(kinds, openMachO(t, at+"lld").checkEncodings(t, reader)); len(kinds) != 3 {
		t.Errorf("only these kinds of entry were tested: %v", kinds)
	}
	const pastPrologue = 40
	var offsets []uint64
	for name := range rows {
		offsets = append(offsets, image.offsets[name]+pastPrologue)
	}
	modes, answers := map[uint64]int{}, image.describe(t, reader, offsets)
	for name, row := range rows {
		answer := answers[image.offsets[name]+pastPrologue]
		if modes[answer.encoding>>24&15]++; answer.row != row {
			t.Fatalf("%s: %+v, not %s", name, answer, row)
		}
	}
	if t.Logf("frames by mode: %v", modes); !slices.Equal(slices.Sorted(maps.Keys(modes)), cpu.modes) {
		t.Errorf("want modes %v", cpu.modes)
	}
	shell(t, ".", append([]string{reader, "mutate", openMachO(t, at+"lld").mapped}, toHex(offsets[:20]...)...)...)
}

// buildLibrary returns it as linked by zig and by lld.
func (cpu macCPU) buildLibrary(t *testing.T, options ...string) (machImage, machImage) {
	at := t.TempDir() + "/"
	for _, source := range []string{"library.c", "library.S"} {
		cpu.zigCC(t, append([]string{"-c", "-O2", "-g0", "-fno-sanitize=undefined", "-fno-stack-protector", "-fno-stack-check",
			darwinTests + source, "-o", at + source + ".o"}, options...)...)
	}
	cpu.zigCC(t, "-shared", "-undefined", "dynamic_lookup", at+"library.c.o", at+"library.S.o", "-o", at+"zig")
	cpu.lld(t, at+"library.c.o", at+"library.S.o", "-o", at+"lld")
	return openMachO(t, at+"zig"), openMachO(t, at+"lld")
}

func (cpu macCPU) trueStack(function string) string {
	callers := map[string]string{"under_saves": "saves", "under_large": "large", "under_varying": "varying",
		"under_early_exit": "early_exit", "under_tail_call": "tail_call", "under_switch": "switches", "under_hand": "by_hand"}
	if cpu.name == "arm64" {
		callers["under_signed"] = "signs_return"
	}
	if caller, ok := callers[function]; ok {
		function += " " + caller
	}
	return strings.Replace(function+" exported thread_start [root]", "exported exported", "exported", 1)
}

// The library really runs, and is unwound from each of its instructions.
func (cpu macCPU) checkEveryInstruction(t *testing.T, stepper string, image machImage) {
	var offsets []uint64
	for _, line := range submatches(`(?m)^ +(\w+):\s`, image.dump(t, "-d", "--section=__text", "--section=__stubs")) {
		if offset := fromHex(line[1]) - image.base; !image.isData(offset) {
			offsets = append(offsets, offset)
		}
	}
	slot := image.Section("__la_symbol_ptr").Addr - image.base
	arguments := toHex(append([]uint64{image.offsets["thread_start"], slot, image.offsets["behind_stub"]}, offsets...)...)
	output := shell(t, ".", slices.Concat(cpu.runner, []string{stepper, image.mapped}, arguments)...)
	reached, count := map[string]bool{}, 0
	for i, stack := range strings.Split(output, "\n") {
		function, _, _ := strings.Cut(stack, " ")
		if reached[function] = true; function == "" || function == "thread_start" {
			continue
		}
		if count++; stack != cpu.trueStack(function) {
			t.Errorf("at %x: %s", offsets[i], stack)
		}
	}
	for _, function := range append(slices.Collect(maps.Keys(image.offsets)), "imported@plt") {
		if !reached[function] && !strings.HasSuffix(function, "__thunk") { // zig adds those, needed or not
			t.Errorf("%s was not reached", function)
		}
	}
	t.Logf("%d instructions", count)
}

func (cpu macCPU) buildTool(t *testing.T, arguments ...string) string {
	output := filepath.Join(t.TempDir(), "tool")
	shell(t, ".", append([]string{darwinTests + "build", output, cpu.name}, arguments...)...)
	return output
}

func (cpu macCPU) checkBuild(t *testing.T, reader string) {
	directory := crossBuild(t, "macos-"+cpu.name)
	library, host := openMachO(t, directory+"/libstackbeat.dylib"), openMachO(t, directory+"/portable")
	if library.Cpu != cpu.kind || library.Type != macho.TypeDylib || host.Type != macho.TypeExec {
		t.Errorf("wrong kinds of file: %+v, %+v", library.FileHeader, host.FileHeader)
	}
	for _, name := range strings.Fields(shell(t, ".", "llvm-nm", "-gUj", library.path)) {
		if !strings.HasPrefix(name, "_stackbeat_") && name != "___dso_handle" && !strings.HasPrefix(name, "__mh_") {
			t.Errorf("%s is exported", name)
		}
	}
	if command := openMachO(t, directory+"/stackbeat"); command.offsets["sb_command_run"] == 0 || library.offsets["sb_dsym_read_units"] == 0 {
		t.Error("the command or the reader of dSYMs is missing")
	}
	static := filepath.Join(t.TempDir(), "static")
	cpu.zigCC(t, slices.Concat([]string{"-I../../include", "-fno-sanitize=undefined", "../portable/host.c", "../portable/system_posix.c", "-o", static,
		directory + "/libstackbeat.a"}, must(filepath.Glob(directory+"/dependencies/lib/*.a")))...)
	if _, ok := openMachO(t, static).offsets["on_load"]; !ok {
		t.Error("the static library's constructor was not linked")
	}
	for _, image := range []machImage{library, host} {
		image.checkNames(t, reader)
		image.checkEncodings(t, reader)
	}
}

func TestCrossMacOS(t *testing.T) {
	for _, cpu := range macCPUs {
		t.Run(cpu.name, func(t *testing.T) {
			t.Parallel()
			reader := cpu.buildTool(t, "cc", "-fsanitize=address,undefined", "-fno-sanitize-recover=all", "tests/cross/darwin/reader.c")
			t.Run("build", func(t *testing.T) { cpu.checkBuild(t, reader) })
			t.Run("dsym", func(t *testing.T) { cpu.checkDSYM(t, reader) })
			t.Run("frames", func(t *testing.T) { cpu.checkGeneratedFrames(t, reader) })
			t.Run("library", func(t *testing.T) {
				byZig, byLLD := cpu.buildLibrary(t, "-fno-omit-frame-pointer", "-funwind-tables")
				for _, image := range []machImage{byZig, byLLD} {
					image.checkNames(t, reader)
					image.checkStripped(t, reader, image.path == byLLD.path)
					offsets := toHex(slices.Sorted(maps.Values(image.offsets))...)
					shell(t, ".", append([]string{reader, "mutate", image.mapped}, offsets...)...)
				}
				shell(t, ".", reader, "list", byLLD.mapped, toHex(byLLD.offsets["under_saves"])[0])
			})
			t.Run("steps", func(t *testing.T) {
				stepper := cpu.buildTool(t, cpu.compiler, "-static", "tests/cross/darwin/stepper.c", "src/os/darwin/registers.c")
				for name, options := range map[string][]string{
					"frames":      {"-fno-omit-frame-pointer", "-funwind-tables"},
					"frameless":   {"-fomit-frame-pointer", "-funwind-tables"},
					"async":       {"-fno-omit-frame-pointer", "-fasynchronous-unwind-tables"},
					"unoptimised": {"-O0", "-funwind-tables"}} {
					image, _ := cpu.buildLibrary(t, options...)
					t.Run(name, func(t *testing.T) { cpu.checkEveryInstruction(t, stepper, image) })
				}
			})
		})
	}
}

func TestCrossMacOSBackend(t *testing.T) {
	program := filepath.Join(t.TempDir(), "backend")
	arguments := []string{"../cross/double/build", program, "-Itests/cross/darwin/include"}
	for _, name := range []string{"backend_test", "kernel", "threads"} {
		arguments = append(arguments, "tests/cross/darwin/"+name+".c")
	}
	for _, name := range []string{"memory", "registers", "suspend", "threads", "wait"} {
		arguments = append(arguments, "src/os/darwin/"+name+".c")
	}
	shell(t, ".", arguments...)
	shell(t, ".", program)
}
