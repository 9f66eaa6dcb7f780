package cpu

import (
	"runtime"
	"sync/atomic"
	"unsafe"
)

// Worker is one goroutine's way through a series of threads.
type Worker struct {
	// global is the current thread's position. The threads up to rowEnd in X
	// follow it without a call. When the launch fails, that is lowered from another goroutine.
	global Dim
	rowEnd int64
	block  *block
	launch *launch
	// sharedTurn is the next call of gpu.Shared on each line that has several.
	sharedTurn map[*sharedLine]int

	cursor // in a plain loop
	member // otherwise

	_ [64]byte // keeps the next Worker's position off this one's cache lines
}

// cursor is the rest of a plain loop's work.
type cursor struct {
	row, rows            int
	nextBlock, endBlocks int
	chunk                int
}

// block is the state of one running block. It is used again for later ones.
type block struct {
	index, origin Dim
	shared        table[sharedKey, piece]
	barrier       barrier
	cluster       *barrier
	broadcast     unsafe.Pointer
}

func (b *block) moveTo(l *launch, n int) {
	b.index = l.blockAt(n)
	b.origin = Dim{b.index.X * l.block.X, b.index.Y * l.block.Y, b.index.Z * l.block.Z}
}

// Next ends the current thread, and reports whether there is another to run.
func (w *Worker) Next() bool {
	w.global.X++
	return int64(w.global.X) < atomic.LoadInt64(&w.rowEnd) || w.advance()
}

// Thread returns the current thread. It is valid until the next call of Next.
func (w *Worker) Thread() Thread { return Thread{w} }

func (w *Worker) advance() bool {
	if w.gang != nil {
		return w.nextInGang()
	}
	l := w.launch
	if w.row == w.rows {
		if w.nextBlock >= w.endBlocks {
			w.nextBlock, w.endBlocks = l.claim(w.chunk)
		}
		if w.nextBlock >= w.endBlocks {
			return false
		}
		w.block.moveTo(l, w.nextBlock)
		w.nextBlock++
		w.row = 0
	}
	w.place(l.block.at(w.row * l.block.X))
	w.row++
	atomic.StoreInt64(&w.rowEnd, int64(w.global.X+l.block.X))
	return !l.hasFailed()
}

// place makes a thread current, by its position in the block.
func (w *Worker) place(local Dim) {
	o := w.block.origin
	w.global = Dim{o.X + local.X, o.Y + local.Y, o.Z + local.Z}
}

// runLoop runs whole blocks, one thread after another, until none is left.
func (l *launch) runLoop() {
	rows := l.block.Y * l.block.Z
	chunk := max(l.blocks/(16*runtime.GOMAXPROCS(0)), 1)
	w := &Worker{launch: l, block: new(block), cursor: cursor{row: rows, rows: rows, chunk: chunk}}
	l.inLoops.Store(w, nil)
	w.run()
}

// endRows stops the plain loops of a launch that has failed, after their current threads.
func (l *launch) endRows() {
	for w := range l.inLoops.Range {
		atomic.StoreInt64(&w.(*Worker).rowEnd, 0)
	}
}

// Thread is the content of a gpu.Thread.
type Thread struct{ w *Worker }

// Global returns the thread's position in the grid.
func (t Thread) Global() Dim { return t.w.global }

// Local returns the thread's position in its block.
func (t Thread) Local() Dim {
	g, o := &t.w.global, &t.w.block.origin
	return Dim{g.X - o.X, g.Y - o.Y, g.Z - o.Z}
}

// Block returns the block's position.
func (t Thread) Block() Dim { return t.w.block.index }

// BlockSize is in threads.
func (t Thread) BlockSize() Dim { return t.w.launch.block }

// GridSize is in blocks.
func (t Thread) GridSize() Dim { return t.w.launch.grid }

// ClusterSize is in blocks.
func (t Thread) ClusterSize() Dim { return t.w.launch.cluster }

// Rank numbers the threads of a block, with X changing fastest.
func (t Thread) Rank() int { return t.BlockSize().index(t.Local()) }

// Share returns the thread's part of the indices below n. The parts are
// contiguous, so that a core runs through memory in order.
func (t Thread) Share(n int) (lo, hi int) {
	if n <= 0 {
		return 0, 0
	}
	l := t.w.launch
	id := l.grid.index(t.Block())*l.block.count() + t.Rank()
	each, extra := n/l.threads, n%l.threads
	return id*each + min(id, extra), (id+1)*each + min(id+1, extra)
}

// Poll ends the thread if its launch has failed.
func (t Thread) Poll() { t.w.stopIfFailed() }

// Var returns the context's value of a gpu.Constant or gpu.Global.
func (t Thread) Var(variable unsafe.Pointer, size uintptr) unsafe.Pointer {
	l := t.w.launch
	return l.vars.get(variable, func() unsafe.Pointer { return l.Var(variable, size) })
}
