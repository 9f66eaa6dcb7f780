package tile

import "github.com/weft-gpu/weft/gpu"

// A tile lies in registers as tensor cores leave their sums. A warp has bands of 16 rows, which take
// turns with those of the other warps. In each 8×8 square of a band, a lane has two neighbors of one row.
const (
	band        = 16
	lanesPerRow = 4
	// maxHeld is about all that a thread's registers hold.
	maxHeld = 256
)

// layout says which elements of a tile a thread holds.
type layout struct {
	shape
	// It holds height×width of them.
	height, width int
	lane          int
	// The warps form a grid of warpsDown rows, in which the thread's is at warpRow and warpCol.
	warpsDown, warpsAcross, warpRow, warpCol int
}

func layoutOf(t gpu.Thread, s shape) layout {
	threads, rank := t.BlockSize().X, t.Local().X
	need(s.rows == 1 || s.rows > 0 && s.rows%(threads/gpu.WarpSize*band) == 0,
		"a tile of %[1]v doesn't suit the block: its rows must be a multiple of %[3]d, which is half the threads, or 1", s, shape{threads / 2, 0})
	need(s.cols == 1 || s.cols > 0 && s.cols%8 == 0, "a tile can't be %[1]v: its columns must be a multiple of 8, or 1", s, s)
	need(s.cols <= maxHeld*lanesPerRow && s.rows <= maxHeld*threads && s.rows*max(s.cols, lanesPerRow) <= maxHeld*threads,
		"a tile of %[1]v doesn't fit in registers: a thread holds at most %[3]d elements", s, shape{maxHeld, 0})
	l := layout{shape: s, height: 1, width: 1, lane: rank % gpu.WarpSize, warpsAcross: warpsAcross(s)}
	l.warpsDown = threads / gpu.WarpSize / l.warpsAcross
	l.warpRow, l.warpCol = rank/gpu.WarpSize/l.warpsAcross, rank/gpu.WarpSize%l.warpsAcross
	if s.rows > 1 {
		l.height = s.rows / l.warpsDown / 8
	}
	if s.cols > 1 {
		l.width = s.cols / l.warpsAcross / lanesPerRow
	}
	return l
}

func (l *layout) size() int { return l.height * l.width }

// rowStep and colStep give the distance from the thread's first element to another, which is a constant.
func (l *layout) rowStep(r int) int { return r/2*band*l.warpsDown + r%2*8 }
func colStep(c int) int             { return c/2*8 + c%2 }

// row returns the tile's row that is the thread's number r.
func (l *layout) row(r int) int {
	if l.rows == 1 {
		return 0
	}
	return l.warpRow*band + l.lane/lanesPerRow + l.rowStep(r)
}

func (l *layout) col(c int) int {
	if l.cols == 1 {
		return 0
	}
	return l.warpCol*(l.cols/l.warpsAcross) + l.lane%lanesPerRow*2 + colStep(c)
}

// isOwner picks one of the threads that hold each element of a vector.
func (l *layout) isOwner() bool {
	return (l.rows > 1 || l.warpRow == 0 && l.lane < lanesPerRow) && (l.cols > 1 || l.warpCol == 0 && l.lane%lanesPerRow == 0)
}

// In shared memory a matrix is cut into panels, whose rows have 32, 64 or 128 bytes. Within a panel the
// pieces of 16 bytes are swizzled, so that a column of them is spread over all the banks. Tensor
// cores and the copy engine know this layout.
const (
	piece    = 16
	minPanel = 32
	maxPanel = 128
)

// panels is such a matrix.
type panels struct {
	address uint32
	// width is a panel's, in bytes.
	rows, width int
}

// panelWidth returns the widest panel that divides a row of so many bytes.
func panelWidth(bytes int) int { return min(bytes&-bytes, maxPanel) }

// at returns the address of a byte in a row. Each of the two is the sum of what differs between threads and
// a constant. As much as can be of the constants stays outside the swizzle, to become an instruction's offset.
func (p panels) at(ownRow, ownByte, row, byte int) uint32 {
	own, constant := p.split(ownRow, ownByte, row, byte)
	return p.address + own + constant
}

func (p panels) split(ownRow, ownByte, row, byte int) (own, constant uint32) {
	width := uint32(p.width)
	r, b := uint32(ownRow+row%8), uint32(ownByte+byte%p.width)
	within := r*width + b%width
	within ^= within >> 7 & (width/piece - 1) * piece
	return within + b/width*uint32(p.rows)*width, uint32(p.offset(row-row%8, byte-byte%p.width))
}

// offset is from the start to a byte of a row, as if there were no swizzle.
func (p panels) offset(row, byte int) int {
	return (byte/p.width*p.rows+row)*p.width + byte%p.width
}
