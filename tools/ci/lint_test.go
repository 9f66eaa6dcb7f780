// Package ci tests the script .ci/run.
package ci

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
)

const ineffectual = `// Package %s has one thing to find.
package %[1]s

// One returns 1.
func One() int {
	n := 2
	n = 1
	return n
}
`

// checkout makes a small project with this one's scripts. Two files have the same
// fault, and the linter's configuration excuses one of them by its path.
func checkout(t *testing.T) string {
	t.Helper()
	files := map[string][]byte{
		"go.mod":                                []byte("module example.com/m\n\ngo 1.26\n"),
		"lib/lib.go":                            fmt.Appendf(nil, ineffectual, "lib"),
		"internal/compiler/langtest/control.go": fmt.Appendf(nil, ineffectual, "langtest"),
	}
	for _, name := range []string{".ci/run", ".golangci.yml", "scripts/install-tools", "tools/golangci-lint.version"} {
		var err error
		if files[name], err = os.ReadFile(filepath.Join("..", "..", name)); err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, text, 0o777)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestLintFindsTheSameInEveryCheckout(t *testing.T) {
	finding := regexp.MustCompile(`(?m)^.*\.go:\d+`)
	for _, dir := range []string{checkout(t), checkout(t)} {
		out, err := exec.CommandContext(t.Context(), filepath.Join(dir, ".ci/run"), "lint").CombinedOutput()
		got, want := slices.Compact(finding.FindAllString(string(out), -1)), []string{"lib/lib.go:6"}
		if err == nil || !slices.Equal(got, want) {
			t.Errorf("in %s, lint found %q and ended with %v; want %q and a failure\n%s", dir, got, err, want, out)
		}
	}
}
