// Package irtest tests a change to IR by its text before and after.
//
// A txtar archive holds the cases. Each is a file of IR that someone wrote, and
// one of two kinds:
//
//	-- a check that has passed goes --
//	(IR)
//	-- after --
//	(what has changed, which `go test -update` writes)
//	-- keeps a check that can fail --
//	(IR, which must stay as it is)
//
// A file named "declarations" is added to each case that follows it.
package irtest

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

var update = flag.Bool("update", false, "rewrite what IR tests expect")

// Change is what is tested. It returns any messages about the program, each a line.
type Change func(*ir.Program) (messages []string)

// Run tests the cases in an archive, which must have some of each kind.
func Run(t *testing.T, path string, change Change) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatalf("each pass needs tests: %v", err)
	}
	archive := txtar.Parse([]byte(strings.ReplaceAll(string(data), "\r\n", "\n")))
	updated := &txtar.Archive{Comment: archive.Comment}
	var declarations string
	kinds := map[bool]bool{}
	for i, file := range archive.Files {
		if file.Name == "after" {
			continue
		}
		updated.Files = append(updated.Files, file)
		if file.Name == "declarations" {
			declarations = string(file.Data)
			continue
		}
		var after string
		if i+1 < len(archive.Files) && archive.Files[i+1].Name == "after" {
			after = string(archive.Files[i+1].Data)
		}
		keeps := strings.HasPrefix(file.Name, "keeps ")
		kinds[keeps] = true
		t.Run(file.Name, func(t *testing.T) {
			switch got := difference(t, string(file.Data)+declarations, change); {
			case keeps && got != "":
				t.Errorf("it has changed:\n%s", got)
			case !keeps && got == "":
				t.Error("nothing has changed")
			case *update:
				after = got
			case got != after:
				t.Errorf("got this, which -update would write:\n%swant:\n%s", got, after)
			}
		})
		if after != "" {
			updated.Files = append(updated.Files, txtar.File{Name: "after", Data: []byte(after)})
		}
	}
	if len(kinds) < 2 {
		t.Errorf("%s needs a case that changes, and one that keeps its IR", path)
	}
	if *update {
		if err := os.WriteFile(path, txtar.Format(updated), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// difference returns the messages, and the declarations and functions that are new.
func difference(t *testing.T, text string, change Change) string {
	p, err := ir.Parse("case", text)
	if err != nil {
		t.Fatal(err)
	}
	before := pieces(t, p)
	var s strings.Builder
	for _, m := range change(p) {
		s.WriteString("; " + m + "\n")
	}
	for _, piece := range pieces(t, p) {
		if !slices.Contains(before, piece) {
			s.WriteString(piece)
		}
	}
	return s.String()
}

// pieces verifies p, and returns the text of each declaration and function.
func pieces(t *testing.T, p *ir.Program) []string {
	for _, f := range p.Funcs() {
		if err := f.Verify(); err != nil {
			t.Fatalf("%v\n%s", err, f.Text(nil))
		}
	}
	var list []string
	for paragraph := range strings.SplitSeq(strings.TrimSuffix(p.Format(), "\n"), "\n\n") {
		if strings.HasPrefix(paragraph, "func ") {
			list = append(list, paragraph+"\n")
		} else {
			list = slices.AppendSeq(list, strings.Lines(paragraph+"\n"))
		}
	}
	return list
}
