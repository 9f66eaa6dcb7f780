package ptxsim

import (
	"fmt"
	"strings"
)

// A lexer splits PTX into words, quoted strings and single marks. An opcode with
// its modifiers is one word.
type lexer struct {
	text string
	// token is the next token, or empty at the end. It starts at start, on line.
	token       string
	start, line int
}

// parseError is what the parser panics with, and Parse returns.
type parseError struct{ error }

func (l *lexer) fail(format string, args ...any) {
	panic(parseError{fmt.Errorf("PTX line %d: "+format, append([]any{l.line}, args...)...)})
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func inWord(c byte) bool {
	return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c == '$' || c == '%' || c == '.'
}

// next returns the next token, and moves past it.
func (l *lexer) next() string {
	token := l.token
	l.start += len(token)
	l.skipSpace()
	l.token = l.text[l.start : l.start+l.tokenLength()]
	return token
}

func (l *lexer) skipSpace() {
	for l.start < len(l.text) {
		rest, n := l.text[l.start:], 1
		switch {
		case rest[0] == '\n':
			l.line++
		case rest[0] <= ' ':
		case strings.HasPrefix(rest, "//"):
			comment, _, _ := strings.Cut(rest, "\n")
			n = len(comment)
		case strings.HasPrefix(rest, "/*"):
			comment, _, closed := strings.Cut(rest[2:], "*/")
			if !closed {
				l.fail("the comment has no end")
			}
			l.line += strings.Count(comment, "\n")
			n = len(comment) + 4
		default:
			return
		}
		l.start += n
	}
}

func (l *lexer) tokenLength() int {
	s, n := l.text[l.start:], 1
	switch {
	case s == "":
		return 0
	case s[0] == '"':
		for ; n < len(s); n++ {
			switch s[n] {
			case '"':
				return n + 1
			case '\\':
				n++
			}
		}
		l.fail("the string has no end")
	case inWord(s[0]):
		for n < len(s) {
			switch {
			case s[0] == '.' && s[n] == '.': // two directives, as in .reg.b32
				return n
			case inWord(s[n]):
				n++
			case strings.HasPrefix(s[n:], "::"):
				n += 2
			default:
				return n
			}
		}
	}
	return n
}

func (l *lexer) accept(token string) bool {
	if l.token != token {
		return false
	}
	l.next()
	return true
}

func (l *lexer) expect(token string) {
	if !l.accept(token) {
		l.fail("found %q, want %q", l.token, token)
	}
}

func (l *lexer) word() string {
	if l.token == "" || !inWord(l.token[0]) {
		l.fail("found %q, want a name or a number", l.token)
	}
	return l.next()
}

// skipLine drops the tokens that are left on a line.
func (l *lexer) skipLine(line int) {
	for l.token != "" && l.line == line {
		l.next()
	}
}

// list calls item for each of the items between commas, up to the closing mark.
func (l *lexer) list(closing string, item func()) {
	for first := true; !l.accept(closing); first = false {
		if !first {
			l.expect(",")
		}
		item()
	}
}
