package tile

import (
	"unsafe" // a tensor is read as a struct with the same fields

	"github.com/weft-gpu/weft/gpu"
)

// The compiler knows the functions of this file by name. Their bodies are for the CPU device.

// It answers these, or acts on them, while it compiles.

func onHost() bool     { return true }
func onHopper() bool   { return false }
func isFastMath() bool { return false }

// need refuses the kernel unless ok is the constant true. The format gets x, y, y.rows and y.cols.
func need(ok bool, format string, x, y shape) {}

// needConstant refuses it unless a factor's flags are known.
func needConstant(transposed, inRegisters bool) {}

// together refuses it unless all threads come to the call, and agree unless they also bring the same values.
func together()                                      {}
func agree[T Element](m matrix[T], top, left, n int) {}

// warpsAcross returns how many warps share each row of the kernel's tiles, of which one has the given shape.
// That makes for fewer loads from shared memory, and is 1 if the kernel calls needWholeRows.
func warpsAcross(shape) int { return 1 }
func needWholeRows()        {}

// rolled marks the test of a loop that is not to be unrolled, as the package's others are.
func rolled(test bool) bool { return test }

// seldom marks a test whose code is to lie out of the way.
func seldom(test bool) bool { return test }

// registers stands for a thread's elements, which the compiler then keeps apart.
type registers[T any] struct{ elems []T }

// unpack returns n elements. On a GPU they are a copy.
func pack[T any](elems []T) registers[T]      { return registers[T]{elems} }
func unpack[T any](r registers[T], n int) []T { return r.elems }

// reserve sets shared memory aside. If ahead is set, it gives as many stages as fit.
func reserve(bytes int, ahead bool) room { return room{ring: new(ring)} }

func matrixOf[T Element](m gpu.Tensor2[T]) matrix[T] { return *(*matrix[T])(unsafe.Pointer(&m)) }
func vectorOf[T Element](v gpu.Tensor1[T]) vector[T] { return *(*vector[T])(unsafe.Pointer(&v)) }

// both is && without a branch.
func both(a, b bool) bool { return a && b }

// The rest is for GPUs alone.

const gpuOnly = "tile: only a GPU can run this"

// commitCopies ends a group of a site's copies. awaitCopies waits for all but so many of that site's groups.
func commitCopies(site int)        { panic(gpuOnly) }
func awaitCopies(site, except int) { panic(gpuOnly) }

// changeStage is a barrier, unless another comes before the next copy or product.
func changeStage() { panic(gpuOnly) }

// warpIndex is in a form that the assembler knows to be the same in all lanes.
func warpIndex() uint32 { panic(gpuOnly) }

// An address in device memory may lie outside its tensor, as long as nothing follows it.
func addressOf[T Element](elems []T) *T { panic(gpuOnly) }
func advance[T Element](p *T, n int) *T { panic(gpuOnly) }
func number[T Element](p *T) int        { panic(gpuOnly) }

// choose returns x if ok, and otherwise y.
func choose(ok bool, x, y uint32) uint32 { panic(gpuOnly) }

// keep returns x, which the assembler then can't choose to compute again at each use.
func keep(x uint32) uint32 { panic(gpuOnly) }

func bitsOf[T Element](v T) uint32    { panic(gpuOnly) }
func join[T Element](lo, hi T) uint32 { panic(gpuOnly) }

// loadIf gives zero unless ok.
func loadIf[T Element](ok bool, p *T) T                  { panic(gpuOnly) }
func storeIf[T Element](ok bool, p *T, v T)              { panic(gpuOnly) }
func addIf[T Element](ok bool, p *T, v T)                { panic(gpuOnly) }
func loadPair[T Element](p *T) (lo, hi T)                { panic(gpuOnly) }
func storePair[T Element](ok bool, p *T, lo, hi T)       { panic(gpuOnly) }
func storeWords[T Element](ok bool, p *T, lo, hi uint32) { panic(gpuOnly) }

// An address in shared memory is a number.
func loadShared[T Element](address uint32) T                { panic(gpuOnly) }
func storeShared(address, word uint32)                      { panic(gpuOnly) }
func storeSharedPair[T Element](address uint32, lo, hi T)   { panic(gpuOnly) }
func loadMatrices(address uint32, transposed bool) fragment { panic(gpuOnly) }

// startCopy fills a piece from the source, or with zeros. The last argument is a constant, which takes it through the L1 cache.
func startCopy[T Element](ok bool, dst uint32, src *T, zeros, cached bool) { panic(gpuOnly) }

// multiplyWarp adds a step's product to 16 rows by 8 columns.
func multiplyWarp[T Element, S any](a fragment, b0, b1 uint32, sum [4]S) [4]S { panic(gpuOnly) }

// The rest is for Hopper alone.

// groupForm has what is constant about a product. If leftHigh is zero, the left factor is in registers.
type groupForm struct {
	bands, cols, steps      int
	leftTurned, rightTurned bool
	leftHigh, rightHigh     uint32
	leftSite, rightSite     int
}

// startProduct takes, for each band and step, a fragment or the low half of a descriptor.
func startProduct[T Element, S any](sum registers[S], lefts, rights []uint32, form groupForm) registers[S] {
	panic(gpuOnly)
}

// retireAll waits for the products that read a site's room. retire waits for those that came before the site's
// last call of it, and for the others too if it returns 1 and not 2.
func retireAll(site int)        { panic(gpuOnly) }
func retire(site int) (lag int) { panic(gpuOnly) }

// convene is a barrier for a warp, before which the compiler makes sure that the whole block is alive.
func convene() { panic(gpuOnly) }

// isElected is true in one lane of the warp, and always the same.
func isElected() bool { panic(gpuOnly) }

// publish lets the engine and the tensor cores see what the thread has written to shared memory.
func publish() { panic(gpuOnly) }

// loadMap asks for a tensor map whose boxes have so many rows and bytes.
func loadMap[T Element](m matrix[T], rows, bytes int, forPair bool) tensorMap { panic(gpuOnly) }

// storeMap is like it. Whether the map is usable depends on the launch. Each warp gets buffers for some boxes, or none.
func storeMap[T Element](m matrix[T], rows, bytes, boxes int) (tm tensorMap, usable bool, address uint32, buffers int) {
	panic(gpuOnly)
}

// A slot is what threads share about a stage. These are described in the compiler's package support.
func isFilled(slots, i, parity uint32) bool                        { panic(gpuOnly) }
func awaitSlot(filled bool, slots, i, parity uint32)               { panic(gpuOnly) }
func releaseSlot(ok bool, slots, i, warps uint32) (last bool)      { panic(gpuOnly) }
func expectInSlot(slots, i, parity, bytes uint32) (barrier uint32) { panic(gpuOnly) }

// awaitFactor is awaitSlot for the one stage of a room, whose ring has that serial.
func awaitFactor(slot, parity, serial uint32) { panic(gpuOnly) }

// pairing returns a variable that says whether the block still works in a pair. It starts as the launcher has it.
func pairing() *bool { panic(gpuOnly) }

// staysPaired returns ok, which the compiler takes to differ between the blocks of a pair if any of the others may.
func staysPaired(ok bool, rows, cols, height, width int) bool { panic(gpuOnly) }

// alike returns x, which the compiler takes to be the same in both blocks of a pair.
func alike(x int) int { panic(gpuOnly) }

// isShared reports whether both blocks of a pair make all the site's calls of it, with the same values.
func isShared[T Element](site int, paired bool, m matrix[T], top, left, n int) bool { panic(gpuOnly) }

// meetPartner waits until the other block has started the same phase of a slot. It reports false if that has ended.
func meetPartner(slots, i, parity uint32) bool { panic(gpuOnly) }

// loadBoxForPair has the box brought to both blocks.
func loadBoxForPair(dst, barrier uint32, tensorMap int, col, row, plane int32) { panic(gpuOnly) }
func loadBox(dst, barrier uint32, tensorMap int, col, row, plane int32)        { panic(gpuOnly) }
func storeBox(src uint32, tensorMap int, col, row, plane int32)                { panic(gpuOnly) }

// awaitStores waits for the thread's boxes to arrive, and awaitStoreReads for all but the latest to leave shared memory.
func awaitStores()               { panic(gpuOnly) }
func awaitStoreReads(except int) { panic(gpuOnly) }
