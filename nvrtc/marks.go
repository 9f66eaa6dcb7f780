package nvrtc

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/weft-gpu/weft/internal/bom"
)

// NVRTC takes a byte-order mark for a stray token, so a header on disk that has one
// is handed over in memory without it. NVRTC knows such headers only by the text of
// the directive, and "config.h" may mean two files. So each goes by its absolute
// path, and the files that lead to it go too, with their directives rewritten.

// trimMarks drops the marks of the texts in memory, and refuses wider encodings.
func (s Source) trimMarks() (_ Source, err error) {
	if s.Text, err = bom.Trim(s.Text); err != nil {
		return s, fmt.Errorf("the source %w", err)
	}
	s.Headers = maps.Clone(s.Headers)
	for name, text := range s.Headers {
		if s.Headers[name], err = bom.Trim(text); err != nil {
			return s, fmt.Errorf("header %q %w", name, err)
		}
	}
	return s, nil
}

// encodingFault explains a failure whose log complains of a file's first line,
// if the file's encoding is the cause.
func (s Source) encodingFault(log string) error {
	for _, m := range regexp.MustCompile(`(?m)^(.+)\(1\): (?:catastrophic )?error`).FindAllStringSubmatch(log, -1) {
		if _, inMemory := s.Headers[m[1]]; inMemory || m[1] == s.name() {
			continue
		}
		text, _ := readRegular(m[1])
		if trimmed, err := bom.Trim(text); err != nil {
			return fmt.Errorf("header %s %w", m[1], err)
		} else if len(trimmed) < len(text) {
			return fmt.Errorf("header %s starts with a byte-order mark: save it without one, or name it in a plain #include", m[1])
		}
	}
	return nil
}

func readRegular(path string) (string, bool) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return "", false
	}
	data, err := os.ReadFile(path)
	return string(data), err == nil
}

// headerTree is the files on disk that a source's directives lead to.
type headerTree struct {
	given     map[string]string // Source.Headers
	dirs      []string
	ownFolder bool // whether a quoted name is first sought beside the file that has it
	directive *regexp.Regexp

	// These are keyed by absolute path.
	texts     map[string]string
	includers map[string][]string
	marked    []string
	moved     map[string]bool
}

// withoutMarkedFiles returns a source and options that mean the same, and make
// NVRTC read no file with a mark. It reports false if it can't.
func (s Source) withoutMarkedFiles(options []string) (Source, []string, bool) {
	t := &headerTree{
		given: s.Headers, dirs: includeDirs(options), ownFolder: !hasOption(options, "no-source-include"),
		directive: regexp.MustCompile(`(?m)^(` + directiveStart + `include` + gap + `)("[^"\n]+"|<[^>\n]+>)`),
		texts:     map[string]string{}, includers: map[string][]string{}, moved: map[string]bool{},
	}
	t.follow(s.name(), s.Text)
	for name, text := range s.Headers {
		t.follow(name, text)
	}
	for _, name := range preIncludes(options) {
		t.find(`"`+name+`"`, "")
	}
	for _, path := range t.marked {
		t.move(path)
	}

	headers := map[string]string{}
	for name, text := range s.Headers {
		headers[name] = t.rewrite(name, text)
	}
	for path := range t.moved {
		if strings.Contains(t.texts[path], "include_next") { // which depends on where the file was found
			return s, nil, false
		}
		headers[path] = t.rewrite(path, t.texts[path])
	}
	options = slices.Clone(options)
	for i, name := range preIncludes(options) {
		if path := t.find(`"`+name+`"`, ""); t.moved[path] {
			at := strings.LastIndex(options[i], name)
			options[i] = options[i][:at] + path + options[i][at+len(name):]
		}
	}
	s.Text, s.Headers = t.rewrite(s.name(), s.Text), headers
	return s, options, len(t.marked) > 0
}

// follow reads all that a file includes.
func (t *headerTree) follow(file, text string) {
	for _, m := range t.directive.FindAllStringSubmatch(text, -1) {
		if path := t.find(m[2], folderOf(file)); path != "" {
			t.includers[path] = append(t.includers[path], file)
		}
	}
}

// find reads the file that a directive's operand means in a folder, and returns
// its path. That is empty if there is none on disk.
func (t *headerTree) find(operand, from string) string {
	name, dirs := operand[1:len(operand)-1], t.dirs
	if _, given := t.given[name]; given {
		return ""
	}
	if operand[0] == '"' && t.ownFolder || filepath.IsAbs(name) {
		dirs = append([]string{from}, dirs...)
	}
	cwd, _ := os.Getwd() // Without it, paths stay relative.
	for _, dir := range dirs {
		path := filepath.ToSlash(locate(cwd, locate(dir, name)))
		if _, known := t.texts[path]; known {
			return path
		}
		if text, ok := readRegular(path); ok && len(t.texts) < maxIncludes {
			t.texts[path], _ = bom.Trim(text) // encodingFault reports another encoding, if NVRTC reads the file.
			if len(t.texts[path]) < len(text) {
				t.marked = append(t.marked, path)
			}
			t.follow(path, t.texts[path])
			return path
		}
	}
	return ""
}

// move notes that a file must be in memory, and so must those that include it.
func (t *headerTree) move(path string) {
	if _, onDisk := t.texts[path]; onDisk && !t.moved[path] {
		t.moved[path] = true
		for _, includer := range t.includers[path] {
			t.move(includer)
		}
	}
}

func (t *headerTree) rewrite(file, text string) string {
	return t.directive.ReplaceAllStringFunc(text, func(directive string) string {
		m := t.directive.FindStringSubmatch(directive)
		if path := t.find(m[2], folderOf(file)); t.moved[path] {
			return m[1] + `"` + path + `"`
		}
		return directive
	})
}
