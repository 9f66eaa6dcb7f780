package generate

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/cache"
	"github.com/weft-gpu/weft/internal/compiler/load"
	"github.com/weft-gpu/weft/nvrtc"
)

// CacheIn returns the part of the user's cache that is for load.Config, or nil for none.
func CacheIn(c *nvrtc.Cache) *cache.Cache {
	if c == nil {
		return nil
	}
	return cache.New(filepath.Join(c.Dir, "gen"))
}

// stamp is a note in the user's cache that a package was up to date, which saves
// loading it again. It is for one set of options, and of source and generated files.
// The zero stamp never matches.
type stamp struct {
	cache  *cache.Cache
	name   string
	source []byte
}

func newStamp(pkg *load.Package, opts Options) stamp {
	if pkg.Cache() == nil {
		return stamp{}
	}
	mode := opts.PTX
	if mode == Require {
		mode = Auto // They differ only in what they make of missing PTX.
	}
	return stamp{pkg.Cache(), fmt.Sprintf("stamp %q %d %t", pkg.Dir, mode, opts.Tests), pkg.Fingerprint()}
}

func (s stamp) input(f *folder) []byte {
	h := sha256.New()
	h.Write(s.source)
	for _, name := range slices.Sorted(maps.Keys(f.files)) {
		fmt.Fprintf(h, "%q %d\n%s", name, len(f.files[name]), f.files[name])
	}
	return h.Sum(nil)
}

func (s stamp) get(f *folder) (lacksPTX, ok bool) {
	return cache.Get[bool](s.cache, s.name, s.input(f))
}

func (s stamp) set(f *folder, lacksPTX bool) { cache.Put(s.cache, s.name, s.input(f), lacksPTX) }
