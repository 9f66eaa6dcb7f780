package doctest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/testenv"
)

// page is a Markdown file.
type page struct {
	// path has slashes, and starts at the module's root.
	path string
	// prose has each line of the file, with those of code blocks empty.
	prose []string
	// blocks are those of Go.
	blocks []passage
}

// passage is some lines of a file.
type passage struct {
	file string
	line int
	text string
}

var (
	fence = regexp.MustCompile("^[ \t>]*(```+|~~~+)[ \t]*(.*)")
	// otherLanguages are listed, so that a misspelt "go" can't take a block out of the tests.
	otherLanguages = []string{"sh", "text", "c", "cpp", "python", "json", "yaml"}
	looksLikeGo    = regexp.MustCompile(`\w := |^\s*(func |//weft:)|\berr = `)
)

func parsePage(path, text string) (page, error) {
	p := page{path: path}
	var (
		errs           []error
		open, language string
		indented       bool
	)
	for i, line := range strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n") {
		m, prose := fence.FindStringSubmatch(line), ""
		indented = (strings.HasPrefix(line, "    ") || strings.HasPrefix(line, "\t")) && (indented || i == 0 || p.prose[i-1] == "")
		switch {
		case open == "" && m != nil:
			open, language = m[1], strings.TrimSpace(m[2])
			if language == "go" {
				p.blocks = append(p.blocks, passage{file: path, line: i + 2})
			} else if !slices.Contains(otherLanguages, language) {
				errs = append(errs, fmt.Errorf("%s:%d: the block's language is %q, and must be go or one of %v", path, i+1, language, otherLanguages))
			}
		case m != nil && strings.HasPrefix(m[1], open):
			open = ""
		case open != "" && language == "go":
			p.blocks[len(p.blocks)-1].text += line + "\n"
		case open == "" && !indented:
			prose = line
		case looksLikeGo.MatchString(line):
			errs = append(errs, fmt.Errorf("%s:%d: this looks like Go, which is tested only in a block marked go", path, i+1))
		}
		p.prose = append(p.prose, prose)
	}
	if open != "" {
		errs = append(errs, fmt.Errorf("%s: a block is not closed", path))
	}
	return p, errors.Join(errs...)
}

// manual returns the pages at the module's root, and all under docs.
func manual(t *testing.T) (pages []page) {
	t.Helper()
	root := os.DirFS(testenv.Root(t))
	paths := Try(fs.Glob(root, "*.md")).Must(t)
	OK(t, fs.WalkDir(root, "docs", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".md") {
			paths = append(paths, path)
		}
		return err
	}))
	for _, path := range paths {
		pages = append(pages, Try(parsePage(path, string(Try(fs.ReadFile(root, path)).Must(t)))).Must(t))
	}
	return pages
}

func TestGoCannotHideFromTheTests(t *testing.T) {
	for text, want := range map[string]string{
		"```\nf()\n```":           `x.md:1: the block's language is ""`,
		"```golang\nf()\n```":     `"golang"`,
		"- a\n  ~~~Go\nf()\n~~~":  `x.md:2: the block's language is "Go"`,
		"```text\nx := f()\n```":  "x.md:2: this looks like Go",
		"So:\n\n    x := f()\n":   "x.md:3: this looks like Go",
		"```go\nf()\n":            "not closed",
		"````go\nf()\n```\nMore.": "not closed",
	} {
		Says(t, Try(parsePage("x.md", text)).Err, want)
	}
	p := Try(parsePage("x.md", "A\r\n  ~~~go\r\nf()\r\n  ~~~\r\nB")).Must(t)
	Same(t, "blocks", p.blocks, []passage{{"x.md", 3, "f()\n"}})
	Same(t, "prose", p.prose, []string{"A", "", "", "", "B"})
}
