package cpu

import (
	"path"
	"reflect"
	"runtime"
	"slices"
	"unsafe" // shared memory is bytes, and holds no pointers
)

type sourceLine struct {
	file string
	line int
}

// sharedLine is a line that calls gpu.Shared. Inlining can copy it to several
// addresses, which must all give the same memory.
type sharedLine struct {
	// calls is how many calls to tell apart by their order, or 1 where their
	// types do that.
	calls int
}

// sharedKey names a piece of shared memory. The zero key is the dynamic one.
type sharedKey struct {
	line *sharedLine
	call int
	typ  reflect.Type
}

// Shared returns the block's memory for the call of gpu.Shared at pc.
func (t Thread) Shared(pc uintptr, typ reflect.Type) unsafe.Pointer {
	w := t.w
	line := w.launch.sharedCalls.get(pc, func() *sharedLine { return w.launch.sharedLineAt(pc) })
	key := sharedKey{line: line, typ: typ}
	if line.calls > 1 {
		if w.sharedTurn == nil {
			w.sharedTurn = map[*sharedLine]int{}
		}
		key.call = w.sharedTurn[line]
		w.sharedTurn[line] = (key.call + 1) % line.calls
	}
	return w.block.shared.get(key, func() piece { return newPiece(int(typ.Size()), typ) }).memory
}

func (l *launch) sharedLineAt(pc uintptr) *sharedLine {
	file, line := runtime.FuncForPC(pc - 1).FileLine(pc - 1)
	return l.sharedLines.get(sourceLine{file, line}, func() *sharedLine {
		for _, s := range l.Kernel.SharedLines {
			if s.Line == line && path.Base(s.File) == path.Base(file) {
				return &sharedLine{s.Calls}
			}
		}
		return &sharedLine{1}
	})
}

// DynamicShared returns the block's dynamic shared memory and its size. The compiler
// sees that all calls name one type, if any of them holds a bool.
func (t Thread) DynamicShared(elem reflect.Type) (memory unsafe.Pointer, size int) {
	size = t.w.launch.SharedBytes
	return t.w.block.shared.get(sharedKey{}, func() piece { return newPiece(size, elem) }).memory, size
}

// piece is shared memory, and the type that was first asked of it.
type piece struct {
	memory unsafe.Pointer
	elem   reflect.Type
}

// newPiece returns pointer-free memory, aligned as on a GPU. All its bits are
// set and its bools true, so that a kernel that counts on zeros fails here too.
func newPiece(size int, elem reflect.Type) piece {
	const align = 16
	memory := slices.Repeat([]byte{0xff}, size+align)
	skip := -uintptr(unsafe.Pointer(&memory[0])) % align
	BoolsOf(elem).Normalize(memory[skip:])
	return piece{unsafe.Pointer(&memory[skip]), elem}
}
