package launch

import (
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/core/memory"
	"github.com/weft-gpu/weft/internal/core/order"
)

// library is what a context has for its Go kernels.
type library struct {
	ctx *order.Context

	byDescriptor sync.Map // *Descriptor → *loading
	unloaded     atomic.Bool

	loadedMu sync.Mutex
	loaded   []backend.Function

	varMu sync.Mutex
	vars  map[unsafe.Pointer]*order.Handle // the value of each gpu.Constant and gpu.Global

	heap   kept
	stacks keptSet
	locals keptSet // for graphs
}

var libraryKey = order.NewKey[library]()

// Attach readies a context that has yet to start for Go kernels.
func Attach(c *order.Context) {
	l := &library{ctx: c, vars: map[unsafe.Pointer]*order.Handle{}}
	libraryKey.Set(c, l)
	c.At(order.Finished, l.unload)
	memory.Of(c).OnTrim(l.trim)
}

// trim starts to release what no graph keeps, once its launches have finished.
func (l *library) trim() {
	l.heap.trim()
	l.stacks.trim()
	l.locals.trim()
}

func (l *library) keep(f backend.Function) {
	l.loadedMu.Lock()
	defer l.loadedMu.Unlock()
	l.loaded = append(l.loaded, f)
}

// remember spares d's next launch the search for b. Descriptors outlive the context, and
// would keep it from the collector, so they forget it when it ends.
func (l *library) remember(d *Descriptor, b *bound) {
	if d.last.Store(b); l.unloaded.Load() {
		d.last.CompareAndSwap(b, nil)
	}
}

func (l *library) unload() (err error) {
	l.unloaded.Store(true)
	for d, entry := range l.byDescriptor.Range {
		d.(*Descriptor).last.CompareAndSwap(entry.(*loading).ready.Load(), nil)
	}
	for _, f := range l.loaded {
		err = backend.Join(err, f.Unload())
	}
	return err
}
