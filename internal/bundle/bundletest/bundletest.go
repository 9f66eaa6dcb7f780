// Package bundletest reads generated bundles from disk, for tests.
package bundletest

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/internal/bundle"
	"github.com/weft-gpu/weft/internal/testing/checktest"
)

// Read returns the kernels of a zweft*.bin, whose key is in the Go file beside it.
func Read(tb testing.TB, path string) []bundle.Kernel {
	tb.Helper()
	dir, name := filepath.Split(path)
	base, _, _ := strings.Cut(name, ".")
	_, source, _ := strings.Cut(string(checktest.Try(os.ReadFile(dir+base+".go")).Must(tb)), "//go:embed "+name)
	_, call, _ := strings.Cut(source, ".Bundle(")
	_, rest, _ := strings.Cut(call, ",")
	var args []string
	for {
		rest = strings.TrimLeft(rest, ", \t\r\n")
		quoted, err := strconv.QuotedPrefix(rest)
		if err != nil {
			break
		}
		args, rest = append(args, checktest.Try(strconv.Unquote(quoted)).Must(tb)), rest[len(quoted):]
	}
	if len(args) == 0 {
		tb.Fatalf("no Go file has the key of %s", path)
	}
	return checktest.Try(bundle.Unpack(checktest.Try(os.ReadFile(path)).Must(tb), bundle.Key{Sum: args[0], Lines: args[1:]})).Must(tb)
}
