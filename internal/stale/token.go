package stale

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"unicode/utf8"
)

// token is a word, a literal, one character of punctuation, or a comment that is a directive.
type token struct {
	text   string
	offset int
}

func (t token) isDirective() bool { return strings.HasPrefix(t.text, "//") }
func (t token) isString() bool    { return t.text[0] == '"' || t.text[0] == '`' }
func (t token) isWord() bool      { return inWord(t.text[0]) }
func (t token) opens() bool       { return t.text == "(" || t.text == "[" || t.text == "{" }
func (t token) closes() bool      { return t.text == ")" || t.text == "]" || t.text == "}" }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func inWord(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || isDigit(c) || c == '_' || c >= utf8.RuneSelf
}

// tokenize inserts semicolons as Go does. It accepts any text, and keeps those of
// the comments that are Weft's directives or build constraints.
func tokenize(src string) []token {
	tokens := make([]token, 0, len(src)/4)
	mayEnd := false
	for i := len(src) - len(strings.TrimPrefix(src, "\uFEFF")); i < len(src); {
		rest := src[i:]
		text := rest[:tokenLength(rest)]
		switch c := text[0]; {
		case c == ' ' || c == '\t' || c == '\r':
		case c == '\n' || c == '/' && len(text) > 1:
			if mayEnd && (strings.HasPrefix(text, "//") || strings.Contains(text, "\n")) {
				tokens, mayEnd = append(tokens, token{";", i}), false
			}
			if strings.HasPrefix(text, "//weft:") || strings.HasPrefix(text, "//go:build") || strings.HasPrefix(text, "// +build") {
				words, _, _ := strings.Cut(text, " //")
				tokens = append(tokens, token{strings.Join(strings.Fields(words), " "), i})
			}
		default:
			t := token{text, i}
			tokens = append(tokens, t)
			mayEnd = t.isWord() && !continues(text) || t.isString() || t.closes() || c == '\'' || (c == '+' || c == '-') && i > 0 && src[i-1] == c
		}
		i += len(text)
	}
	return tokens
}

// continues reports whether a word is a keyword that no statement ends with.
func continues(word string) bool {
	switch word {
	case "case", "chan", "const", "default", "defer", "else", "for", "func", "go", "goto", "if", "import",
		"interface", "map", "package", "range", "select", "struct", "switch", "type", "var":
		return true
	}
	return false
}

// tokenLength returns the length of the token, comment or blank that starts s.
func tokenLength(s string) int {
	through := func(start int, end string) int {
		if i := strings.Index(s[start:], end); i >= 0 {
			return start + i + len(end)
		}
		return len(s)
	}
	n := 1
	switch c := s[0]; {
	case inWord(c):
		for n < len(s) && (inWord(s[n]) || s[n] == '.' && isDigit(c)) {
			n++
		}
	case c == '"' || c == '\'':
		for ; n < len(s) && s[n] != c; n++ {
			if s[n] == '\\' {
				n++
			}
		}
		n = min(n+1, len(s))
	case c == '`':
		n = through(1, "`")
	case strings.HasPrefix(s, "//"):
		n = through(2, "\n")
	case strings.HasPrefix(s, "/*"):
		n = through(2, "*/")
	}
	return n
}

// index returns the place of the first of the texts that is outside brackets, or
// else of the bracket or end that comes first.
func index(tokens []token, text string) int {
	depth := 0
	for i, t := range tokens {
		switch {
		case depth == 0 && (t.text == text || t.closes()):
			return i
		case t.opens():
			depth++
		case t.closes():
			depth--
		}
	}
	return len(tokens)
}

// statements splits tokens at the semicolons outside brackets.
func statements(tokens []token) [][]token {
	var list [][]token
	for len(tokens) > 0 {
		n := index(tokens, ";")
		if n > 0 {
			list = append(list, tokens[:n])
		}
		tokens = tokens[min(n+1, len(tokens)):]
	}
	return list
}

// hashTokens leaves out what depends on where lines break, and the tags of fields.
func hashTokens(keyword string, tokens []token) string {
	text, isType := []byte(keyword+" "), keyword == "type"
	for i, t := range tokens {
		last := i+1 == len(tokens) || tokens[i+1].closes()
		if last && (t.text == ";" || t.text == ",") || isType && t.isString() && (last || tokens[i+1].text == ";") {
			continue
		}
		text = append(append(text, t.text...), ' ')
	}
	return HashText(string(text))
}

// HashText ignores a byte-order mark and carriage returns, which a checkout may add.
func HashText(text string) string {
	sum := sha256.Sum256([]byte(strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r", "")))
	return hex.EncodeToString(sum[:8])
}
