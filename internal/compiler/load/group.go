package load

import (
	"slices"
	"strings"

	"github.com/weft-gpu/weft/internal/stale"
)

// Group names the files of a package that are always built together. Each
// group gets generated files of its own.
type Group struct {
	Variant Variant
	// Constraint is a //go:build expression, or empty.
	Constraint string
}

func (f *file) isTest() bool { return strings.HasSuffix(f.path, "_test.go") }

// buildConstraint joins what a file's //go:build line, name and imports demand.
func (f *file) buildConstraint() string {
	var lines []string
	for _, group := range f.syntax.Comments {
		for _, c := range group.List {
			if c.Pos() < f.syntax.Package {
				lines = append(lines, c.Text)
			}
		}
	}
	if x := stale.Constraint(f.path, lines, slices.Contains(f.importPaths(), "C")); x != nil {
		return x.String()
	}
	return ""
}
