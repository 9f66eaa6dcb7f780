package tile

import "github.com/weft-gpu/weft/gpu"

// Float is a float of 8 or 16 bits, which tensor cores multiply exactly and sum as float32.
type Float interface {
	gpu.Float16 | gpu.BFloat16 | gpu.Float8E4M3 | gpu.Float8E5M2
}

// Int is an integer that tensor cores multiply, and sum as int32.
type Int interface{ int8 | uint8 }

// Multiply returns a×b, as [MultiplyAdd] does.
func Multiply[T Float](a, b Factor[T]) Tile[float32] {
	return multiply(a, b, Zeros[float32](a.t, a.seen().rows, b.seen().cols))
}

// MultiplyAdd returns a×b + sum. The columns of b are a multiple of 16, and those of a of 32 bytes.
// The order and rounding of the additions differ between devices. Hopper keeps 14 bits within a
// product of 8-bit floats, and under fastmath also in adding that to sum.
func MultiplyAdd[T Float](a, b Factor[T], sum Tile[float32]) Tile[float32] {
	return multiply(a, b, sum)
}

// MultiplyAddInt is [MultiplyAdd] for integers. It is exact, and wraps on overflow.
func MultiplyAddInt[T Int](a, b Factor[T], sum Tile[int32]) Tile[int32] { return multiply(a, b, sum) }

// MultiplyAddTF32 is [MultiplyAdd] for float32, of which it takes only the first 11 significant bits.
func MultiplyAddTF32(a, b Factor[float32], sum Tile[float32]) Tile[float32] {
	return multiply(a, b, sum)
}

// stepBytes is the part of a row of a that one instruction takes.
const stepBytes = 32

func multiply[T Element, S float32 | int32](a, b Factor[T], sum Tile[S]) Tile[S] {
	left, right, size := a.seen(), b.seen(), sizeOf[T]()
	need(left.cols == right.rows, "a factor of %[1]v can't be multiplied by one of %[2]v", left, right)
	need(sum.rows == left.rows && sum.cols == right.cols, "a product of %[1]v can't be added to a tile of %[2]v", shape{left.rows, right.cols}, sum.shape)
	need(left.cols > 0 && left.cols*size%stepBytes == 0, "a left factor can't be %[1]v: its columns must be a multiple of %[3]d", left, shape{stepBytes / size, 0})
	need(right.cols%band == 0, "a right factor can't be %[1]v: its columns must be a multiple of 16", right, right)
	a.ready()
	b.ready()
	l := layoutOf(sum.t, sum.shape)
	if onHost() {
		return Tile[S]{sum.t, sum.shape, pack(hostMultiply(&a, &b, &l, unpack(sum.regs, l.size())))}
	}
	if b.leaveRegisters(); a.transposed {
		a.leaveRegisters()
	}
	if a.inRegisters {
		needWholeRows()
	}
	x, y := operand[T]{&a, !a.transposed, false}, operand[T]{&b, b.transposed, true}
	steps := left.cols * size / stepBytes
	switch {
	case !onHopper() || size != 2 && (!x.sumsAlongRows || !y.sumsAlongRows): // Its instructions transpose only elements of 16 bits.
		sum.regs = pack(multiplyByWarps(x, y, &l, steps, unpack(sum.regs, l.size())))
	case size == 1 && S(1)/2 != 0 && !isFastMath():
		sum.regs = pack(multiplyInParts(x, y, &l, steps, unpack(sum.regs, l.size())))
	default:
		sum.regs = multiplyByGroups(x, y, &l, part{0, l.height / 2, 0, l.cols}, steps, sum.regs)
	}
	return sum
}

// operand is a factor as the instructions see either: as lines, which are the rows of a or the columns
// of b, along which they take steps.
type operand[T Element] struct {
	*Factor[T]
	// sumsAlongRows says that its lines are the rows that are stored.
	sumsAlongRows bool
	isRight       bool
}

// fragment is a warp's share of one step along 16 lines. Each word is for half of the lines in half of the step. Of a left
// factor the lines change first, and of a right one the step, since an instruction takes registers that are neighbors.
type fragment [4]uint32

// heldFragment is for a left factor in registers, which has so many steps.
func heldFragment(pairs []uint32, band, step, steps int) fragment {
	upper, lower := pairs[(2*band*steps+step)*2:], pairs[((2*band+1)*steps+step)*2:]
	return fragment{upper[0], lower[0], upper[1], lower[1]}
}

// multiplyByWarps works on any GPU: each warp loads the fragments for its own part of the sum.
func multiplyByWarps[T Element, S float32 | int32](a, b operand[T], l *layout, steps int, sum []S) []S {
	var pairs []uint32
	if a.inRegisters {
		pairs = unpack(a.pairs, l.height*steps*2)
	}
	bands, across := l.height/2, l.width/4
	lefts, rights := make([]fragment, steps*bands), make([]fragment, steps*across)
	// Each right fragment is loaded a turn before its use, and so are a step's left ones.
	for n := -1; n < len(rights); n++ {
		if step, c := (n+1)/across, (n+1)%across; step < steps {
			for i := 0; i < bands && c == 0; i++ {
				if a.inRegisters {
					lefts[step*bands+i] = heldFragment(pairs, i, step, steps)
				} else {
					lefts[step*bands+i] = a.load(l.lane, l.warpRow*band, l.rowStep(2*i), step)
				}
			}
			rights[n+1] = b.load(l.lane, l.warpCol*(l.cols/l.warpsAcross), c*band, step)
		}
		for i := 0; i < l.height && n >= 0; i++ {
			half, c := i%2, n%across*4+i%2*2
			upper, lower := sum[(i-half)*l.width+c:], sum[(i-half+1)*l.width+c:]
			d := multiplyWarp[T](lefts[n/across*bands+i/2], rights[n][2*half], rights[n][2*half+1], [4]S{upper[0], upper[1], lower[0], lower[1]})
			upper[0], upper[1], lower[0], lower[1] = d[0], d[1], d[2], d[3]
		}
	}
	return sum
}

// load returns the fragment from a line on, which is the sum of the warp's own and a constant.
func (o operand[T]) load(lane, own, line, step int) (f fragment) {
	p, size := o.panels(), sizeOf[T]()
	halves := func(word int) (ofLines, ofStep int) {
		if o.isRight {
			return word / 2, word % 2
		}
		return word % 2, word / 2
	}
	// Eight lanes give the rows for each word.
	switch ofLines, ofStep := halves(lane / 8); {
	case o.sumsAlongRows:
		within, constant := p.split(own+ofLines*8+lane%8, ofStep*piece, line, step*stepBytes)
		return loadMatrices(p.address+keep(within)+constant, false)
	case size == 2:
		within, constant := p.split(ofStep*8+lane%8, own*size+ofLines*piece, step*stepBytes/size, line*size)
		return loadMatrices(p.address+keep(within)+constant, true)
	}
	perWord := 4 / size
	for i := range len(f) * perWord {
		word, e := i/perWord, i%perWord
		ofLines, ofStep := halves(word)
		address := p.at(lane%4*perWord, (own+lane/4)*size, (step*stepBytes+ofStep*piece)/size+e, (line+ofLines*8)*size)
		f[word] |= bitsOf(loadShared[T](address)) << (8 * uint(e))
	}
	return f
}

// groupRows is how many rows of a sum the four warps of a group work on together.
const groupRows = 4 * band

// part is some of a sum's bands and columns.
type part struct{ firstBand, bands, left, cols int }

// multiplyByGroups starts Hopper's instructions, which read shared memory themselves. The compiler waits for
// them only where their result, or their memory, is needed.
func multiplyByGroups[T Element, S float32 | int32](a, b operand[T], l *layout, p part, steps int, sum registers[S]) registers[S] {
	form := groupForm{bands: p.bands, cols: p.cols, steps: steps, rightTurned: !b.sumsAlongRows, rightHigh: b.descriptorHigh(), leftSite: a.site, rightSite: b.site}
	rights := make([]uint32, steps)
	for step := range rights {
		rights[step] = b.descriptorLow(0, p.left, step)
	}
	if a.inRegisters {
		pairs, lefts := unpack(a.pairs, l.height*steps*2), make([]uint32, p.bands*steps*4)
		for i := range lefts {
			lefts[i] = heldFragment(pairs, p.firstBand+i/4/steps, i/4%steps, steps)[i%4]
		}
		return startProduct[T](sum, lefts, rights, form)
	}
	lefts := make([]uint32, p.bands*steps)
	for i := range lefts {
		lefts[i] = a.descriptorLow(warpIndex()/4, l.rowStep((p.firstBand+i/steps)*2), i%steps)
	}
	form.leftTurned, form.leftHigh = !a.sumsAlongRows, a.descriptorHigh()
	return startProduct[T](sum, lefts, rights, form)
}

// multiplyInParts is for floats of 8 bits, of whose sums those instructions keep only 14 bits. So each product starts from
// zero, and is then added in float32. A part at a time leaves registers for that.
func multiplyInParts[T Element, S float32 | int32](a, b operand[T], l *layout, steps int, sum []S) []S {
	const mostCols = 128
	across := (l.cols + mostCols - 1) / mostCols
	width := l.width / across
	for n := range l.height / 2 * across {
		p := part{n / across, 1, n % across * l.cols / across, l.cols / across}
		for i, x := range unpack(multiplyByGroups(a, b, l, p, steps, pack(make([]S, 2*width))), 2*width) {
			sum[(2*p.firstBand+i/width)*l.width+n%across*width+i%width] += x
		}
	}
	return sum
}

// A descriptor tells those instructions where a matrix is. It has three distances, in pieces: to its start, from
// one panel to the next, and from one 8 rows to the next. Its top bits give the swizzle.

func (o operand[T]) descriptorLow(group uint32, line, step int) uint32 {
	const addressMask = 1<<18 - 1
	p, size := o.panels(), sizeOf[T]()
	perGroup, offset, nextPanel := p.offset(groupRows, 0), p.offset(line, step*stepBytes), piece
	if !o.sumsAlongRows {
		perGroup, offset, nextPanel = p.offset(0, groupRows*size), p.offset(step*stepBytes/size, line*size), p.offset(0, p.width)
	}
	return p.address&addressMask/piece + group*uint32(perGroup/piece) + uint32(offset/piece|nextPanel/piece<<16)
}

func (o operand[T]) descriptorHigh() uint32 {
	width := o.panels().width
	return uint32(8*width/piece | min(maxPanel/width, 3)<<30)
}
