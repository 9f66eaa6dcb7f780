package compiler

import (
	"cmp"
	"fmt"
	"go/token"
	"reflect"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/cache"
	"github.com/weft-gpu/weft/internal/compiler/ir"
	"github.com/weft-gpu/weft/internal/compiler/ptx"
)

// cacheEntry is where the cache has a kernel. The passes and all that follows them read
// nothing but the lowered program, so its hash is the entry's input.
type cacheEntry struct {
	cache  *cache.Cache
	name   string
	input  []byte
	places []ir.Place
}

// cachedKernel is a Kernel, with the places that its program had when it was compiled.
type cachedKernel struct {
	Kernel  abi.Kernel
	Modules []ptx.Module
	Foreign []ptx.Foreign
	Checks  []Check
	Places  []ir.Place
}

// newCacheEntry takes a program that no pass has run on. The entry may keep nothing.
func newCacheEntry(p *ir.Program, spec Spec, cfg Config) cacheEntry {
	if cfg.Cache == nil || !reflect.DeepEqual(cfg, Config{Cache: cfg.Cache}) {
		return cacheEntry{}
	}
	e := cacheEntry{cache: cfg.Cache, name: fmt.Sprintf("kernel %q %v", p.Fset.Position(spec.Fn.Pos()).Filename, spec.Fn)}
	e.input, e.places = p.Hash()
	return e
}

func (e cacheEntry) put(k *Kernel) {
	if len(k.Warnings) == 0 { // Their text has line numbers.
		cache.Put(e.cache, e.name, e.input, cachedKernel{k.Kernel, k.Modules, k.Foreign, k.Checks, e.places})
	}
}

// get returns the kernel with the lines that its source has now, or nil.
func (e cacheEntry) get() *Kernel {
	c, ok := cache.Get[cachedKernel](e.cache, e.name, e.input)
	if !ok {
		return nil
	}
	lines, positions := map[ptx.Line]int{}, map[token.Position]token.Position{}
	for i, old := range c.Places {
		lines[ptx.Line{File: old.File, Number: old.Line}], positions[old.Position] = e.places[i].Line, e.places[i].Position
	}
	for i, site := range c.Kernel.Sites {
		c.Kernel.Sites[i].Line = cmp.Or(lines[ptx.Line{File: site.File, Number: site.Line}], site.Line)
	}
	for i, check := range c.Checks {
		c.Checks[i].Pos = positions[check.Pos]
	}
	for i, m := range c.Modules {
		if c.Modules[i], ok = m.Moved(lines); !ok {
			return nil
		}
	}
	return &Kernel{Kernel: c.Kernel, Modules: c.Modules, Foreign: c.Foreign, Checks: c.Checks}
}
