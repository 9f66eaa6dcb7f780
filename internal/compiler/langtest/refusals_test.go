package langtest

import (
	"errors"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/internal/compiler"
	"github.com/weft-gpu/weft/internal/compiler/diag"
	"github.com/weft-gpu/weft/internal/compiler/load/loadtest"
	"github.com/weft-gpu/weft/internal/testing/testenv"
)

// wantComment gives a pattern for the message, and after "via" the functions
// that lead to it from the kernel, or * for any.
var wantComment = regexp.MustCompile(`// want ("(?:[^"\\]|\\.)*")(?: via (.*))?$`)

type place struct {
	file string
	line int
}

type expectation struct {
	message *regexp.Regexp
	via     []string
	met     bool
}

// refusals is a folder's source and what its comments expect.
type refusals struct {
	lines map[place]string
	wants map[place]*expectation
}

func readRefusals(t *testing.T, dir string) refusals {
	t.Helper()
	r := refusals{map[place]string{}, map[place]*expectation{}}
	names, err := filepath.Glob(filepath.Join(dir, "*.go"))
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range names {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		for i, line := range strings.Split(string(text), "\n") {
			at := place{filepath.Base(name), i + 1}
			r.lines[at] = line
			if m := wantComment.FindStringSubmatch(strings.TrimSpace(line)); m != nil {
				pattern, err := strconv.Unquote(m[1])
				if err != nil {
					t.Fatalf("%v: %v", at, err)
				}
				r.wants[at] = &expectation{message: regexp.MustCompile(pattern), via: strings.Fields(m[2])}
			}
		}
	}
	return r
}

// isCode reports whether a position is within a line's code.
func (r refusals) isCode(pos token.Position) bool {
	code, _, _ := strings.Cut(r.lines[place{filepath.Base(pos.Filename), pos.Line}], "//")
	return pos.Column >= 1 && pos.Column <= len(code) && !strings.ContainsRune(" \t", rune(code[pos.Column-1]))
}

func (r refusals) check(t *testing.T, d diag.Diagnostic) {
	t.Helper()
	want := r.wants[place{filepath.Base(d.Pos.Filename), d.Pos.Line}]
	if want == nil || !want.message.MatchString(d.Message) {
		t.Errorf("unexpected: %v", d)
		return
	}
	want.met = true
	if !r.isCode(d.Pos) || d.Hint == "" {
		t.Errorf("a wrong column, or no hint: %v", d)
	}
	if slices.Equal(want.via, []string{"*"}) {
		return
	}
	if !slices.EqualFunc(d.Chain, want.via, func(c diag.Call, name string) bool {
		return strings.Contains(c.Callee, name) && c.Caller != "" && r.isCode(c.Pos)
	}) {
		t.Errorf("want calls through %v: %v", want.via, d)
	}
}

func TestRefusalsSayWhereWhyAndWhatToDo(t *testing.T) {
	testenv.Go(t)
	for _, name := range []string{"refused", "assembly"} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join("testdata", name)
			r := readRefusals(t, dir)
			_, err := loadtest.Dir(t, dir).Compile(compiler.Config{Verify: true})
			var list diag.List
			if !errors.As(err, &list) {
				t.Fatalf("got the error %v, want a list of refusals", err)
			}
			for _, d := range list {
				r.check(t, d)
			}
			for at, want := range r.wants {
				if !want.met {
					t.Errorf("%s:%d: no message matches %q", at.file, at.line, want.message)
				}
			}
		})
	}
}
