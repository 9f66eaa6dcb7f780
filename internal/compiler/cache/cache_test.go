package cache

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/weft-gpu/weft/internal/testing/checktest"
)

func TestAValueIsFoundOnlyWholeAndForItsInput(t *testing.T) {
	c := New(t.TempDir())
	get := func(c *Cache, name, input string) string {
		value, _ := Get[string](c, name, []byte(input))
		return value
	}
	Put(c, "k", []byte("old"), "first")
	Put(c, "k", []byte("new"), "second")
	Equal(t, "the same input", get(New(c.dir), "k", "new"), "second")
	Equal(t, "the input before", get(c, "k", "old"), "")
	Equal(t, "another name", get(c, "j", "new"), "")
	Equal(t, "another program", get(&Cache{dir: c.dir}, "k", "new"), "")
	Equal(t, "no cache", get(nil, "k", "new"), "")

	data := Try(os.ReadFile(c.path("k"))).Must(t)
	data[len(data)-1]++
	OK(t, os.WriteFile(c.path("k"), data, 0o600))
	Equal(t, "damaged", get(c, "k", "new"), "")
}

func TestOnlyOldEntriesAreTrimmed(t *testing.T) {
	c := New(t.TempDir())
	Put(c, "old", nil, 1)
	Put(c, "recent", nil, 2)
	other := filepath.Join(c.dir, "notes.txt")
	OK(t, os.WriteFile(other, nil, 0o600))
	for _, path := range []string{c.path("old"), other, filepath.Join(c.dir, "trimmed")} {
		OK(t, os.Chtimes(path, time.Time{}, time.Now().Add(-2*keepFor)))
	}
	Put(New(c.dir), "new", nil, 3)
	for path, want := range map[string]bool{c.path("old"): false, c.path("recent"): true, other: true} {
		_, err := os.Stat(path)
		Equal(t, path, err == nil, want)
	}
}
