package ir

import (
	"fmt"
	"go/token"
	"regexp"
	"strconv"
	"strings"
)

// line is the tokens of a line of text that have not been read yet. A method
// that finds something wrong panics with a syntaxError, which Parse returns.
type line struct {
	file   *token.File
	pos    token.Pos
	tokens []string
}

type syntaxError struct{ error }

// A token is a comment, a quoted name, a word, or any other character.
var tokenPattern = regexp.MustCompile(`;.*|@?"(?:[^"\\]|\\.)*"(?:#\d+)?|[^\s()\[\]{},=:;"]+|\S`)

// scan returns the lines that have more than a comment.
func scan(file *token.File, text string) []line {
	var lines []line
	offset := 0
	for s := range strings.Lines(text) {
		tokens := tokenPattern.FindAllString(s, -1)
		if n := len(tokens); n > 0 && tokens[n-1][0] == ';' {
			tokens = tokens[:n-1]
		}
		if len(tokens) > 0 {
			lines = append(lines, line{file, file.Pos(offset), tokens})
		}
		offset += len(s)
	}
	return lines
}

func (l *line) fail(format string, args ...any) {
	panic(syntaxError{fmt.Errorf("%s:%d: %s", l.file.Name(), l.file.Line(l.pos), fmt.Sprintf(format, args...))})
}

// ahead returns the token that follows n others, or "" if the line ends before it.
func (l *line) ahead(n int) string {
	if n >= len(l.tokens) {
		return ""
	}
	return l.tokens[n]
}

func (l *line) peek() string { return l.ahead(0) }

func (l *line) next() string {
	next := l.peek()
	if next == "" {
		l.fail("the line ends too soon")
	}
	l.tokens = l.tokens[1:]
	return next
}

func (l *line) accept(want string) bool { return l.peek() == want && l.expect(want) }

func (l *line) expect(want string) bool {
	if got := l.next(); got != want {
		l.fail("got %s, want %s", got, want)
	}
	return true
}

func (l *line) end() {
	if l.peek() != "" {
		l.fail("%s is out of place", l.peek())
	}
}

func (l *line) integer() int64 {
	word := l.next()
	n, err := strconv.ParseInt(word, 0, 64)
	if err != nil {
		l.fail("%s is no integer", word)
	}
	return n
}

func (l *line) quoted() string {
	word := l.next()
	text, err := strconv.Unquote(word)
	if err != nil {
		l.fail("%s is no quoted string", word)
	}
	return text
}

func (l *line) typ() Type {
	word := l.next()
	for t := range typeInfo {
		if typeInfo[t].name == word {
			return Type(t)
		}
	}
	l.fail("%s is no type", word)
	return Void
}
