package generate

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"github.com/weft-gpu/weft/internal/compiler/launcher"
	"github.com/weft-gpu/weft/internal/compiler/load"
	"github.com/weft-gpu/weft/internal/stale"
)

var tagWord = regexp.MustCompile(`[A-Za-z0-9]+`)

// baseName returns the name of a group's generated files, without extension.
func baseName(g load.Group) string {
	name := stale.Prefix
	if g.Constraint != "" {
		// The hash tells similar constraints apart, and keeps the name from ending
		// in a word that the go command takes for a system or an architecture.
		words := tagWord.FindAllString(strings.ToLower(strings.ReplaceAll(g.Constraint, "!", "not")), 3)
		sum := sha256.Sum256([]byte(g.Constraint))
		name = strings.Join(append([]string{name}, words...), "_") + fmt.Sprintf("_%x", sum[:3])
	}
	switch g.Variant {
	case load.InternalTest:
		return name + "_internal_test"
	case load.ExternalTest:
		return name + "_external_test"
	default:
		return name
	}
}

// stem returns the base name of the group that a generated file is of.
func stem(name string) string {
	base, _, _ := strings.Cut(name, ".")
	return base
}

// checkFile holds the test that fails if the other files are stale.
const checkFile = stale.Prefix + "_test.go"

func checkSource(pkgName string) []byte {
	return fmt.Appendf(nil, `%spackage %s_test

import (
	"testing"

	"%s/gentest"
)

func TestWeftGenIsUpToDate(t *testing.T) { gentest.Check(t, %q) }
`, launcher.Preamble(false, ""), strings.TrimSuffix(pkgName, "_test"), launcher.ImplPath, checkFile)
}
