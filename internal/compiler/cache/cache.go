// Package cache keeps on disk what one run of weft has worked out, for the next.
//
// An entry has a name, such as a kernel's, and holds one value with the hash of the input
// that it came from. A new value replaces the old, so editing doesn't grow the cache.
// Errors are ignored throughout: an entry that is missing or damaged only costs time.
package cache

import (
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// Cache is a folder of entries, which processes may share. A nil *Cache keeps nothing.
type Cache struct {
	dir string
	// program identifies the running executable. Another's values are never used.
	program string
	trimmed sync.Once
}

// New returns a cache in a folder, which is made at the first write. The result may be nil.
func New(dir string) *Cache {
	self, err := os.Executable()
	if err != nil {
		return nil
	}
	info, err := os.Stat(self)
	if err != nil {
		return nil
	}
	return &Cache{dir: dir, program: fmt.Sprintf("%q %d %d", self, info.Size(), info.ModTime().UnixNano())}
}

const nameBytes = 16

func (c *Cache) path(name string) string {
	sum := sha256.Sum256([]byte(name))
	return filepath.Join(c.dir, fmt.Sprintf("%x", sum[:nameBytes]))
}

// seal starts an entry's file. It fits only for the same input, and only if the value is whole.
func (c *Cache) seal(name string, input, value []byte) []byte {
	h := sha256.New()
	fmt.Fprintf(h, "%s %q %x\n", c.program, name, input)
	h.Write(value)
	return h.Sum(nil)
}

// Get returns the value that was last put under a name, if that came from the same input.
func Get[V any](c *Cache, name string, input []byte) (value V, ok bool) {
	if c == nil {
		return value, false
	}
	data, err := os.ReadFile(c.path(name))
	if err != nil || len(data) < sha256.Size || !bytes.Equal(data[:sha256.Size], c.seal(name, input, data[sha256.Size:])) {
		return value, false
	}
	err = gob.NewDecoder(bytes.NewReader(data[sha256.Size:])).Decode(&value)
	return value, err == nil
}

// Put stores a value that package gob can encode.
func Put[V any](c *Cache, name string, input []byte, value V) {
	var data bytes.Buffer
	if c == nil || gob.NewEncoder(&data).Encode(value) != nil || os.MkdirAll(c.dir, 0o700) != nil {
		return
	}
	c.trimmed.Do(c.trim)
	_ = os.WriteFile(c.path(name), append(c.seal(name, input, data.Bytes()), data.Bytes()...), 0o600)
}

const (
	trimEvery = 24 * time.Hour
	keepFor   = 7 * trimEvery
)

// trim removes old entries, such as those of kernels that are gone.
func (c *Cache) trim() {
	mark := filepath.Join(c.dir, "trimmed")
	if info, err := os.Stat(mark); err == nil && time.Since(info.ModTime()) < trimEvery {
		return
	}
	_ = os.WriteFile(mark, []byte("\n"), 0o600)
	entries, _ := os.ReadDir(c.dir)
	for _, e := range entries {
		if info, err := e.Info(); err == nil && isEntry(e.Name()) && time.Since(info.ModTime()) > keepFor {
			_ = os.Remove(filepath.Join(c.dir, e.Name()))
		}
	}
}

func isEntry(name string) bool {
	sum, err := hex.DecodeString(name)
	return err == nil && len(sum) == nameBytes
}
