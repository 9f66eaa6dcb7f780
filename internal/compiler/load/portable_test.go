package load_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/weft-gpu/weft/internal/compiler/load"
	"github.com/weft-gpu/weft/internal/compiler/load/loadtest"
)

func TestFingerprintCoversWhatOnlyPureGoImports(t *testing.T) {
	loadtest.NeedGo(t)
	dir := t.TempDir()
	text := func(s string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(s)} }
	if err := os.CopyFS(dir, fstest.MapFS{
		"go.mod":    text("module m"),
		"fast.s":    text("//go:build !purego\n"),
		"fast.go":   text("//go:build !purego\n\npackage m\nfunc F() int"),
		"plain.go":  text("//go:build purego\n\npackage m\nimport \"m/only\"\nfunc F() int { return only.N }"),
		"only/n.go": text("package only\nconst N = 1"),
	}); err != nil {
		t.Fatal(err)
	}
	fingerprint := func() []byte {
		pkgs, err := load.New(load.Config{Dir: dir}).List(".")
		if err != nil {
			t.Fatal(err)
		}
		return pkgs[0].Fingerprint()
	}
	before := fingerprint()
	if err := os.WriteFile(filepath.Join(dir, "only/n.go"), []byte("package only\nconst N = 2"), 0o666); err != nil {
		t.Fatal(err)
	}
	if bytes.Equal(before, fingerprint()) {
		t.Error("the fingerprint missed the edit, so gen would keep the old kernel")
	}
}
