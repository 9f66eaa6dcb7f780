package stale

import (
	"go/build/constraint"
	"slices"
	"strconv"
	"strings"
)

// File is an outline of a Go source file.
type File struct {
	Path string
	// Package is the name in its package clause.
	Package string
	Decls   []Decl

	imports []string
	// breaks are the offsets of the ends of lines.
	breaks []int
	// constraint joins what the file's comments, name and imports demand. It may be nil.
	constraint constraint.Expr
}

// Decl declares one name.
type Decl struct {
	// Name is as in a Fact, and Offset is where the identifier is in the file.
	Name   string
	Offset int

	// These are the hashes for facts of each kind. Only a function has a head.
	whole, head, lines string
}

// Sum returns the hash of the declaration for a fact of the kind Whole, Head or Lines.
func (d *Decl) Sum(kind Kind) string {
	switch kind {
	case Head:
		return d.head
	case Lines:
		return d.lines
	default:
		return d.whole
	}
}

// Scan outlines a file. What it makes of one that doesn't compile is of no consequence.
func Scan(path, src string) *File {
	f := &File{Path: path}
	for i := range len(src) {
		if src[i] == '\n' {
			f.breaks = append(f.breaks, i)
		}
	}
	var lines []string
	for _, stmt := range statements(tokenize(src)) {
		start := slices.IndexFunc(stmt, func(t token) bool { return !t.isDirective() })
		if start < 0 || start+1 == len(stmt) {
			continue
		}
		switch keyword, rest := stmt[start].text, stmt[start+1:]; keyword {
		case "package":
			f.Package = rest[0].text
			for _, t := range stmt[:start] {
				lines = append(lines, t.text)
			}
		case "import":
			f.addImports(rest)
		case "func":
			f.addFunc(stmt, rest)
		case "type", "const", "var":
			f.addSpecs("", keyword, rest)
		}
	}
	f.constraint = Constraint(path, lines, slices.Contains(f.imports, "C"))
	return f
}

// specs returns the one spec that follows a keyword, or those of a group.
func specs(tokens []token) [][]token {
	if len(tokens) > 1 && tokens[0].text == "(" {
		tokens = tokens[1 : len(tokens)-1]
	}
	return statements(tokens)
}

func (f *File) addImports(tokens []token) {
	for _, spec := range specs(tokens) {
		path, _ := strconv.Unquote(spec[len(spec)-1].text)
		name := ""
		if len(spec) > 1 {
			name = spec[0].text
		}
		f.imports = append(f.imports, Import(name, path))
	}
}

// Import spells an import for Fact.Imports. The name is empty if the file gives none.
func Import(name, path string) string {
	if name == "" || strings.HasSuffix("/"+path, "/"+name) {
		return path
	}
	return name + " " + path
}

// addFunc takes the declaration with its directives, and the part after the keyword.
func (f *File) addFunc(whole, rest []token) {
	prefix := ""
	if rest[0].text == "(" {
		receiver := rest[1:][:index(rest[1:], ")")]
		for _, t := range receiver[:index(receiver, "[")] {
			if t.isWord() {
				prefix = t.text + "."
			}
		}
		if rest = rest[min(len(receiver)+2, len(rest)):]; len(rest) == 0 {
			return
		}
	}
	body := rest
	for {
		n := index(body, "{")
		isType := 0 < n && n < len(body) && (body[n-1].text == "struct" || body[n-1].text == "interface")
		if body = body[n:]; !isType {
			break
		}
		body = body[min(index(body[1:], "}")+2, len(body)):]
	}
	name := prefix + rest[0].text
	f.Decls = append(f.Decls, Decl{name, rest[0].offset, hashTokens("func", whole), hashTokens("func", whole[:len(whole)-len(body)]), f.hashLines(body)})
	f.addLocals(name, body)
}

// hashLines is empty unless the tokens hold a function literal or type.
func (f *File) hashLines(tokens []token) string {
	var lines []token
	for _, t := range tokens {
		if t.text == "func" {
			line, _ := slices.BinarySearch(f.breaks, t.offset)
			lines = append(lines, token{text: strconv.Itoa(line)})
		}
	}
	if lines == nil {
		return ""
	}
	return hashTokens("lines", append(lines, tokens...))
}

// addLocals finds the types and constants that functions declare. Host code can
// give those to a generic kernel.
func (f *File) addLocals(owner string, body []token) {
	for i, t := range body {
		if t.text == "const" || t.text == "type" && i > 0 && body[i-1].text != "(" {
			rest := body[i+1:]
			f.addSpecs(owner+"/", t.text, rest[:index(rest, ";")])
		}
	}
}

func (f *File) addSpecs(prefix, keyword string, tokens []token) {
	var values []token // what follows the names, which a constant may take from the one before
	for place, spec := range specs(tokens) {
		names := 1
		for keyword != "type" && names+1 < len(spec) && spec[names].text == "," {
			names += 2
		}
		if len(spec) > names || keyword != "const" {
			values = spec[names:]
		}
		whole := slices.Concat(spec[:names], values)
		if slices.ContainsFunc(values, func(t token) bool { return t.text == "iota" }) {
			whole = append(whole, token{text: strconv.Itoa(place)})
		}
		sum, lines := hashTokens(keyword, whole), f.hashLines(values)
		for i := 0; i < names; i += 2 {
			f.Decls = append(f.Decls, Decl{Name: prefix + spec[i].text, Offset: spec[i].offset, whole: sum, lines: lines})
		}
		if keyword == "var" {
			f.addLocals(spec[0].text, values)
		}
	}
}

// hasImports reports whether the file has each of a fact's imports.
func (f *File) hasImports(imports string) bool {
	for spec := range strings.SplitSeq(imports, ",") {
		if spec != "" && !slices.Contains(f.imports, spec) {
			return false
		}
	}
	return true
}
