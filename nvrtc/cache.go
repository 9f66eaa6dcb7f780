package nvrtc

import (
	"cmp"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// defaultCacheBytes is the size of a [Cache] that sets no other.
const defaultCacheBytes = 1 << 30

// Cache keeps compiled code in a folder, which any number of processes may
// share. A damaged entry is rebuilt, and a folder that can't be written only
// costs time. A nil *Cache keeps nothing.
//
// Whoever can write to the folder decides what runs on the GPU.
type Cache struct {
	// Dir is the folder, which is made at the first write.
	Dir string
	// MaxBytes bounds the entries' total size. Those unused for longest go
	// first. Zero means 1 GiB.
	MaxBytes int64
}

// DefaultCache returns the cache in the folder that WEFT_CACHE names, or else in
// weft under [os.UserCacheDir]. It returns nil if WEFT_CACHE is "off" or the
// user has no cache folder.
func DefaultCache() *Cache {
	switch dir := os.Getenv("WEFT_CACHE"); dir {
	case "off":
		return nil
	case "":
		base, err := os.UserCacheDir()
		if err != nil {
			return nil
		}
		return &Cache{Dir: filepath.Join(base, "weft")}
	default:
		return &Cache{Dir: dir}
	}
}

// Compile is like the function [Compile], but reuses the result of an earlier
// call with the same source, headers (those on disk too), options, target and
// NVRTC. Source that includes a file named by a macro, or that uses __DATE__ or
// __TIME__, is compiled every time.
func (c *Cache) Compile(src Source, target Target) (*Output, error) {
	if c == nil || c.Dir == "" {
		return Compile(src, target)
	}
	key, ok := keyOf(src, target)
	if !ok {
		return Compile(src, target)
	}
	if out := c.load(key); out != nil {
		out.Name, out.Target = src.name(), target
		return out, nil
	}
	out, err := Compile(src, target)
	if err != nil {
		return nil, err
	}
	// A header edited meanwhile would file this output under the wrong key.
	if after, _ := keyOf(src, target); after == key {
		_ = c.store(key, out) // failing to keep it only costs time
	}
	return out, nil
}

// Usage returns the number of entries and their total size.
func (c *Cache) Usage() (entries int, bytes int64, err error) {
	files, err := c.files()
	for _, f := range files {
		bytes += f.Size()
	}
	return len(files), bytes, err
}

// Clear removes the entries, and leaves any other files alone.
func (c *Cache) Clear() error { return c.trim(0) }

const entrySuffix = ".nvrtc"

func (c *Cache) path(key cacheKey) string {
	return filepath.Join(c.Dir, hex.EncodeToString(key[:])+entrySuffix)
}

func (c *Cache) load(key cacheKey) *Output {
	path := c.path(key)
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxEntryBytes {
		return nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil
	}
	out, err := decodeEntry(key, data)
	if err != nil {
		return nil
	}
	_ = os.Chtimes(path, time.Time{}, time.Now()) // at worst the entry goes early
	return out
}

func (c *Cache) store(key cacheKey, out *Output) error {
	limit := cmp.Or(c.MaxBytes, defaultCacheBytes)
	data := encodeEntry(key, out)
	if int64(len(data)) > min(limit, maxEntryBytes) {
		return nil
	}
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return err
	}
	// Renaming shows other processes the whole entry or none of it.
	path := c.path(key)
	tmp, err := os.CreateTemp(c.Dir, filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	_, err = tmp.Write(data)
	if err = errors.Join(err, tmp.Close()); err == nil {
		err = os.Rename(tmp.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(tmp.Name()))
	}
	return c.trim(limit)
}

// files lists the entries, and the temporary files that a crash left behind.
func (c *Cache) files() ([]fs.FileInfo, error) {
	if c == nil {
		return nil, nil
	}
	entries, err := os.ReadDir(c.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var files []fs.FileInfo
	for _, e := range entries {
		stem, _, found := strings.Cut(e.Name(), entrySuffix)
		if key, err := hex.DecodeString(stem); !found || err != nil || len(key) != len(cacheKey{}) {
			continue
		}
		if info, err := e.Info(); err == nil { // or another process has just removed it
			files = append(files, info)
		}
	}
	return files, err
}

func (c *Cache) trim(limit int64) error {
	files, err := c.files()
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, f := range files {
		if total += f.Size(); total <= limit && limit > 0 {
			continue
		}
		if rmErr := os.Remove(filepath.Join(c.Dir, f.Name())); !errors.Is(rmErr, fs.ErrNotExist) {
			err = errors.Join(err, rmErr)
		}
	}
	return err
}
