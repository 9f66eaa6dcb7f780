package directive

import (
	"fmt"
	"go/token"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A user's instructions go into the kernel as they are. So they are read just far enough
// to show that they stay within their braces, and name nothing of the compiler's.

// word is a name with its modifiers, a number, or one other character.
type word struct {
	pos  token.Pos
	text string
}

func (w word) isSame(other word) bool { return w.text == other.text }

func (w word) problem(hint, format string, args ...any) *Problem {
	return &Problem{w.pos, fmt.Sprintf(format, args...), hint}
}

var (
	words           = regexp.MustCompile(`[%$.]?\w(?:[\w$.]|::)*|\S`)
	plainName       = regexp.MustCompile(`^(?:[A-Za-z]|_\w)\w*$`)
	opcode          = regexp.MustCompile(`^[a-z]\w*(?:\.[\w:]+)*$`)
	specialRegister = regexp.MustCompile(`^%(?:n?(?:tid|ctaid|clusterid|warpid|smid)|laneid|gridid|is_explicit_cluster|pm\d\w*|envreg\d+|` +
		`(?:cluster|lanemask|reserved_smem|current_graph)_\w+|(?:clock|globaltimer)\w*|\w+_smem_size)(?:\.[xyz])?$`)
)

// refused says what to do in place of the instructions that the compiler has to know of.
var refused = map[string]string{
	"bar": "call t.Sync or Warp.Sync", "barrier": "call t.Sync or t.SyncCluster",
	"exit": "return or panic in Go", "ret": "return in Go", "trap": "panic in Go",
	"call": "call the function in Go, or bind it with //weft:extern", "brx": "use a switch in Go",
	"griddepcontrol": "give the kernel the option dependent", "alloca": "pass a pointer to an array",
}

// reading and writing are the instructions that certainly do so to memory.
var (
	reading = []string{"ld", "ldu", "ldmatrix", "tex", "tld4", "suld"}
	writing = []string{"st", "stmatrix", "atom", "red", "cp", "sust", "sured", "mbarrier", "fence", "membar"}
)

// maxRange bounds the registers of a declaration such as t<4>.
const maxRange = 256

func (p *PTX) readText() *Problem {
	var rest []word
	depth := 0
	for _, line := range p.Lines {
		for _, at := range words.FindAllStringIndex(line.Text, -1) {
			w := word{line.Pos + token.Pos(at[0]), line.Text[at[0]:at[1]]}
			switch {
			case w.text == "{":
				depth++
			case w.text == "}":
				if depth--; depth < 0 {
					return w.problem("", "this brace closes nothing")
				}
			case w.text == "%" || w.text == "$" || !strings.ContainsAny(w.text[:1], wordStarts):
				return w.problem("write instructions, labels and .reg declarations, and put a space before a comment's //", "%q can't be in //weft:ptx", w.text)
			}
			rest = append(rest, w)
		}
	}
	if depth > 0 {
		return rest[len(rest)-1].problem("", "a brace is not closed")
	}
	for len(rest) > 0 {
		end := slices.IndexFunc(rest, word{text: ";"}.isSame)
		var problem *Problem
		switch {
		case rest[0].text == "{" || rest[0].text == "}":
			end = 0
		case len(rest) > 1 && rest[1].text == ":":
			end, problem = 1, p.declare(rest[0])
		case end < 0:
			problem = rest[0].problem("end each instruction with one", "this instruction has no semicolon")
		case rest[0].text == ".reg":
			problem = p.readRegisters(rest[1:end])
		default:
			problem = p.readInstruction(rest[:end+1])
		}
		if problem != nil {
			return problem
		}
		rest = rest[end+1:]
	}
	return nil
}

const wordStarts = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_%$.,;:@!|&^+-*~<>[]()"

func (p *PTX) declare(name word) *Problem {
	if p.declared = append(p.declared, name); !plainName.MatchString(name.text) {
		return name.problem("use letters and digits, without % or $", "%q can't name a register or a label in //weft:ptx", name.text)
	}
	return nil
}

func (p *PTX) readRegisters(list []word) *Problem {
	for i := 0; i < len(list); i++ {
		w, suffixes := list[i], []string{""}
		if w.text == "," || w.text[0] == '.' {
			continue
		}
		if i+3 < len(list) && list[i+1].text == "<" {
			n, err := strconv.Atoi(list[i+2].text)
			if err != nil || n > maxRange {
				return list[i+2].problem("", "want a number of registers up to %d", maxRange)
			}
			for suffixes, i = nil, i+3; len(suffixes) < n; {
				suffixes = append(suffixes, strconv.Itoa(len(suffixes)))
			}
		}
		for _, suffix := range suffixes {
			if problem := p.declare(word{w.pos, w.text + suffix}); problem != nil {
				return problem
			}
		}
	}
	return nil
}

// readInstruction takes its words with the semicolon.
func (p *PTX) readInstruction(list []word) *Problem {
	at := 0
	if list[0].text == "@" {
		if at = 2; list[1].text == "!" {
			at++
		}
	}
	op := list[min(at, len(list)-1)]
	parts := strings.Split(op.text, ".")
	p.Warp, p.AllLanes = p.Warp || slices.Contains(parts, "sync"), p.AllLanes || slices.Contains(parts, "aligned")
	switch name := parts[0]; {
	case !opcode.MatchString(op.text):
		return op.problem("write instructions, labels and .reg declarations", "%q is not an instruction", op.text)
	case refused[name] != "":
		return op.problem(refused[name], "%s can't be in //weft:ptx", name)
	case p.Pure && (slices.Contains(reading, name) || name == "activemask"), (p.Pure || p.ReadOnly) && slices.Contains(writing, name):
		return op.problem(withoutOption, "%s does more than %s allows", name, p.option())
	}
	for _, w := range slices.Delete(slices.Clone(list), at, at+1) {
		if problem := p.readOperand(w); problem != nil {
			return problem
		}
	}
	return nil
}

const withoutOption = "leave the option out"

func (p *PTX) option() string {
	if p.Pure {
		return "pure"
	}
	return "readonly"
}

func (p *PTX) readOperand(w word) *Problem {
	switch name, _, _ := strings.Cut(w.text, "."); {
	case specialRegister.MatchString(w.text):
		if p.Pure {
			return w.problem(withoutOption, "a pure function can't read %s", w.text)
		}
	case w.text[0] == '%' || w.text[0] == '$':
		return w.problem("call parameters and results by their Go names, with nothing before them", "%s is not a special register", w.text)
	case plainName.MatchString(name) && name != "WARP_SZ":
		p.used = append(p.used, word{w.pos, name})
	}
	return nil
}
