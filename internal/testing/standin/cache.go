package standin

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/weft-gpu/weft/internal/testing/testenv"
)

// buildOnce is BuildLibrary for source that needs no files but the system's. Many packages
// ask for the same few drivers, so the user's cache folder keeps one for each set of flags.
// An entry that is missing, damaged or of other source only costs time.
func buildOnce(tb testing.TB, name, source string, flags ...string) string {
	tb.Helper()
	needLinux(tb)
	root, err := os.UserCacheDir()
	if err != nil {
		return BuildLibrary(tb, name, source, flags...)
	}
	gcc := testenv.Tool(tb, "gcc")
	entry := filepath.Join(root, "weft-standin", fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q", gcc, flags))))
	seal := func(library []byte) []byte {
		sum := sha256.Sum256(slices.Concat([]byte(source), library))
		return sum[:]
	}

	path := filepath.Join(tb.TempDir(), name)
	if kept, _ := os.ReadFile(entry); len(kept) > sha256.Size && bytes.HasPrefix(kept, seal(kept[sha256.Size:])) {
		if err := os.WriteFile(path, kept[sha256.Size:], 0o777); err != nil {
			tb.Fatal(err)
		}
		return path
	}
	path = BuildLibrary(tb, name, source, flags...)
	if library, err := os.ReadFile(path); err == nil && os.MkdirAll(filepath.Dir(entry), 0o700) == nil {
		_ = os.WriteFile(entry, append(seal(library), library...), 0o600)
	}
	return path
}
