//go:build cross

package e2e

import (
	"debug/pe"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// No machine here runs these DLLs, so their unwind tables are judged by following their instructions,
// as llvm-objdump prints them, from each function's entry.

// A value is what a register held on entry, or a constant if that register is "", plus an offset.
// The zero value is unknown.
type value struct {
	isKnown  bool
	register string
	offset   int64
}

func (v value) plus(amount int64) value {
	if v.isKnown {
		v.offset += amount
	}
	return v
}

type machine struct {
	registers map[string]value
	memory    map[value]value
}

func (m machine) store(at, what value) {
	if at.isKnown {
		m.memory[at] = what
	}
}

// read takes a register or a number.
func (m machine) read(operand string) value {
	if number, err := strconv.ParseInt(strings.TrimPrefix(operand, "#"), 0, 64); err == nil {
		return value{true, "", number}
	}
	return m.registers[operand]
}

func sum(left, right value, sign int64) value {
	if !right.isKnown || right.register != "" {
		return value{}
	}
	return left.plus(sign * right.offset)
}

type instruction struct {
	name     string
	operands []string
	target   int64 // of a direct jump or call
	next     int64
	pops     int64 // of a function's first: what it leaves added to its caller's sp
}

type cpuModel struct {
	names              map[int]string // by DWARF number
	preserved          []int
	sp                 string
	frame              int64 // above the sp on entry
	call, jump, branch *regexp.Regexp
	end                *regexp.Regexp
	run                func(machine, instruction)
}

var x64Model = cpuModel{
	map[int]string{3: "rbx", 4: "rsi", 5: "rdi", 6: "rbp", 7: "rsp", 12: "r12", 13: "r13", 14: "r14", 15: "r15"},
	[]int{3, 4, 5, 6, 12, 13, 14, 15}, "rsp", 8,
	regexp.MustCompile(`^call$`), regexp.MustCompile(`^jmp$`), regexp.MustCompile(`^j`), regexp.MustCompile(`^(ret|rep|int|ud2)$`), runX64,
}

var (
	x64Address  = regexp.MustCompile(`^(?:qword ptr )?\[(\w+)(?: ([-+]) (\w+))?\]$`)
	x64Narrower = regexp.MustCompile(`^(?:e(..)|(r\d+)d)$`)
)

func runX64(m machine, in instruction) {
	address := func(operand string) value {
		parts := x64Address.FindStringSubmatch(operand)
		if parts == nil {
			return value{}
		} else if parts[2] == "" {
			return m.read(parts[1])
		}
		return sum(m.read(parts[1]), m.read(parts[3]), map[string]int64{"+": 1, "-": -1}[parts[2]])
	}
	operands := append(slices.Clone(in.operands), "", "")
	to, from, result := operands[0], operands[1], value{}
	switch in.name {
	case "cmp", "test", "bt", "nop":
		return
	case "call": // A probe of the stack leaves the frame's size in rax.
		m.registers["rax"] = sum(value{isKnown: true}, m.registers["rax"], 1)
		return
	case "push":
		m.registers["rsp"] = m.registers["rsp"].plus(-8)
		m.store(m.registers["rsp"], m.read(to))
		return
	case "pop":
		result = m.memory[m.registers["rsp"]]
		m.registers["rsp"] = m.registers["rsp"].plus(8)
	case "add", "sub":
		result = sum(m.read(to), m.read(from), map[string]int64{"add": 1, "sub": -1}[in.name])
	case "lea":
		result = address(from)
	case "mov":
		if result = m.read(from); strings.Contains(from, "[") {
			result = m.memory[address(from)]
		}
	}
	if strings.Contains(to, "[") {
		m.store(address(to), result)
	} else if parts := x64Narrower.FindStringSubmatch(to); parts != nil {
		m.registers["r"+parts[1]+strings.TrimPrefix(parts[2], "r")] = sum(value{isKnown: true}, result, 1)
	} else {
		m.registers[to] = result
	}
}

var arm64Model = cpuModel{
	map[int]string{29: "x29", 30: "x30", 31: "sp"}, []int{29, 30}, "sp", 0,
	regexp.MustCompile(`^blr?$`), regexp.MustCompile(`^br?$`), regexp.MustCompile(`^(b\.|[ct]bn?z)`), regexp.MustCompile(`^(ret|udf)`), runArm64,
}

var arm64Address = regexp.MustCompile(`\[(\w+)(?:, #(-?\w+))?\](!|, #(-?\w+))?$`)

func runArm64(m machine, in instruction) {
	operands := append(slices.Clone(in.operands), "", "", "", "")
	if parts := arm64Address.FindStringSubmatch(strings.Join(in.operands, ", ")); parts != nil {
		at := m.read(parts[1]).plus(m.read(parts[2]).offset)
		for i, register := range operands[:1+strings.Count(in.name, "p")] {
			if in.name[0] == 'l' {
				m.registers[register] = m.memory[at.plus(8*int64(i))]
			} else if register[0] == 'x' {
				m.store(at.plus(8*int64(i)), m.read(register))
			}
		}
		if parts[3] != "" {
			m.registers[parts[1]] = at.plus(m.read(parts[4]).offset)
		}
		return
	}
	switch in.name {
	case "cmp", "tst", "cbz", "cbnz", "tbz", "tbnz", "br", "ret":
	case "bl", "blr":
		m.registers["x30"] = value{}
	case "mov":
		m.registers[operands[0]] = m.read(operands[1])
	case "add", "sub":
		scale := int64(1) << m.read(strings.TrimPrefix(operands[3], "lsl ")).offset
		m.registers[operands[0]] = sum(m.read(operands[1]), m.read(operands[2]), scale*map[string]int64{"add": 1, "sub": -1}[in.name])
	default:
		m.registers[operands[0]] = value{}
	}
}

var listedInstruction = regexp.MustCompile(`^\s*([0-9a-f]+):\s+(\S+)\s*(.*?)\s*(?:<.*|# .*|//.*)?$`)

// listing gives the instructions by their offset in the image.
func listing(t *testing.T, path string) map[int64]*instruction {
	file := must(pe.Open(path))
	defer file.Close()
	base := int64(file.OptionalHeader.(*pe.OptionalHeader64).ImageBase)
	code, last := map[int64]*instruction{}, &instruction{}
	for line := range strings.SplitSeq(shell(t, ".", "llvm-objdump", "-d", "--no-show-raw-insn", "--x86-asm-syntax=intel", path), "\n") {
		if parts := listedInstruction.FindStringSubmatch(line); parts != nil {
			last.next = int64(fromHex(parts[1])) - base
			in := &instruction{name: parts[2], operands: strings.Split(parts[3], ", ")}
			if target, isDirect := strings.CutPrefix(in.operands[len(in.operands)-1], "0x"); isDirect {
				in.target = int64(fromHex(target)) - base
			}
			code[last.next], last = in, in
		}
	}
	return code
}

func unwindRowsOf(reader, path string, offsets []int64) map[int64][]int64 {
	cmd := exec.Command(reader, "rows", path)
	cmd.Stdin = strings.NewReader(strings.Join(strings.Fields(strings.Trim(fmt.Sprint(offsets), "[]")), "\n") + "\n")
	rows := map[int64][]int64{}
	for i, line := range strings.Split(string(must(cmd.Output())), "\n")[:len(offsets)] {
		for _, word := range strings.Fields(line) {
			rows[offsets[i]] = append(rows[offsets[i]], must(strconv.ParseInt(word, 10, 64)))
		}
	}
	return rows
}

// holds says whether the row leads to the caller's frame and registers, unless the model cannot tell.
func (c cpuModel) holds(row []int64, m machine) (isTrue, canTell bool) {
	if row == nil {
		return false, true
	}
	frame := m.registers[c.names[int(row[0])]].plus(row[1])
	isTrue = frame == value{true, c.sp, c.frame}
	for _, number := range c.preserved {
		found := m.registers[c.names[number]]
		for i := 2; i < len(row); i += 2 {
			if row[i] == int64(number) {
				found = m.memory[frame.plus(row[i+1])]
			}
		}
		isTrue = isTrue && found == value{true, c.names[number], 0}
	}
	return isTrue, frame.isKnown
}

// follow visits each instruction that can be reached from an entry, once. A call may never return,
// so what comes after one waits until every other way there has been taken.
func (c cpuModel) follow(code map[int64]*instruction, entries map[int64]bool, entry int64, visit func(int64, machine)) {
	type path struct {
		at int64
		m  machine
	}
	first := machine{map[string]value{}, map[value]value{}}
	for _, name := range c.names {
		first.registers[name] = value{true, name, 0}
	}
	seen, paths := map[int64]bool{}, []path{{entry, first}}
	for len(paths) > 0 {
		now := paths[len(paths)-1]
		paths = paths[:len(paths)-1]
		in := code[now.at]
		if in == nil || in.name == "int3" || in.name == "brk" || seen[now.at] || now.at != entry && entries[now.at] {
			continue
		}
		seen[now.at] = true
		visit(now.at, now.m)
		c.run(now.m, *in)
		switch {
		case c.call.MatchString(in.name):
			if callee := code[in.target]; callee != nil {
				now.m.registers[c.sp] = now.m.registers[c.sp].plus(callee.pops)
			}
			paths = slices.Insert(paths, 0, path{in.next, now.m})
		case c.jump.MatchString(in.name):
			paths = append(paths, path{in.target, now.m})
		case c.branch.MatchString(in.name):
			paths = append(paths, path{in.target, machine{maps.Clone(now.m.registers), maps.Clone(now.m.memory)}}, path{in.next, now.m})
		case !c.end.MatchString(in.name):
			paths = append(paths, path{in.next, now.m})
		}
	}
}

func (c cpuModel) agreesWithTables(t *testing.T, reader, path string) {
	code, entries := listing(t, path), map[int64]bool{}
	for _, in := range code {
		if c.call.MatchString(in.name) && in.target != 0 {
			entries[in.target] = true
		}
	}
	// Microsoft's pair of helpers that push and pop a stack guard on arm64 return with another sp.
	for entry := range entries {
		length := 0
		c.follow(code, entries, entry, func(at int64, m machine) {
			if length++; length < 12 && code[at].name == "ret" && m.registers["sp"].offset != 0 {
				code[entry].pops = m.registers["sp"].offset
			}
		})
	}
	rows, judged, wrong := unwindRowsOf(reader, path, slices.Collect(maps.Keys(code))), 0, 0
	for _, entry := range slices.Sorted(maps.Keys(entries)) {
		told := false
		c.follow(code, entries, entry, func(at int64, m machine) {
			isTrue, canTell := c.holds(rows[at], m)
			// A return from anywhere else is a fault in the code, and ucrtbase has one.
			canTell = canTell && code[entry].pops == 0 && (code[at].name != "ret" || m.registers[c.sp].offset == 0)
			if canTell {
				judged++
			}
			if canTell && !isTrue {
				if wrong++; !told {
					t.Logf("%x in %x: %v has the row %v", at, entry, *code[at], rows[at])
				}
				told = true
			}
		})
	}
	if t.Logf("%s: %d functions, %d instructions, %d wrong", filepath.Base(path), len(entries), judged, wrong); judged < 5000 || wrong > 0 {
		t.Fail()
	}
}
