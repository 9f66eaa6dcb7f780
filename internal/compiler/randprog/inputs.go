package randprog

// inputs gives fewer to a kernel that has many threads and no way to fail.
func (g *generator) inputs(p *Program, l layout) (inputs []Input) {
	if p.Mode == Cooperative {
		return []Input{g.cooperativeInput(p), g.cooperativeInput(p), g.cooperativeInput(p)}
	}
	for range 10 {
		inputs = append(inputs, g.input(p, l))
	}
	return inputs
}

// allocator lays out slices in an input's memory, with gaps between them.
type allocator struct {
	g       *generator
	aligned bool
	end     int
}

func (a *allocator) reserve(n, elemBytes int) Span {
	offset := (a.end + 31) &^ 15
	if !a.aligned {
		offset += min(elemBytes, 4+when(elemBytes == 8, 4)) * a.g.between(0, 3)
	}
	a.end = offset + n*elemBytes
	return Span{offset, n}
}

func (g *generator) input(p *Program, l layout) Input {
	size := pick(g, g.between(1, 12), g.between(8, 40), g.between(8, 40), 32, g.between(41, 100))
	in := Input{
		N:      pick(g, size, size, size, size-1, size+1, g.between(-1, 4), g.between(0, size)),
		M:      g.edgeValue(),
		BigLen: pick(g, size, size, 1<<30-1, 1<<30-1, 1<<30, 1<<31-1, 1<<31+size/2, 1<<32, 1<<32+size/2),
	}
	if g.chance(20) {
		in.M = in.BigLen + g.between(-4, 1)
	}
	if !l.big {
		in.BigLen = 0 // a long one would keep the launch from the fast entry
	}
	if g.has(numeric) {
		size = max(pick(g, g.numericSizes(&in)...), 1)
	}
	g.shape(&in, p, l, size)

	a := allocator{g: g, aligned: g.chance(75)}
	length := func() int {
		if g.chance(12) {
			return pick(g, 0, size-1, size-1, size+1, size/2, min(size+7, OutWords))
		}
		return size
	}
	in.X = a.reserve(length(), p.ElemBytes[0])
	in.Y = a.reserve(length(), p.ElemBytes[1])
	in.Z = a.reserve(length()*l.stride, p.ElemBytes[2])
	in.Out = a.reserve(OutWords, 8)
	if p.Mode == Serial && l.elems[0] == l.elems[2] && g.chance(30) {
		skip := min(g.between(0, 2), in.X.Len)
		in.Z = Span{in.X.Offset + skip*p.ElemBytes[0], in.X.Len - skip}
		if g.chance(50) {
			in.X, in.Z = in.Z, in.X
		}
	}

	in.Memory = make([]byte, a.end+16)
	sparse := g.chance(30) // small values, which serve as indices
	for i := range in.Memory {
		if !sparse {
			in.Memory[i] = byte(g.rand.Uint32())
		} else if (i-in.X.Offset)%p.ElemBytes[0] == 0 {
			in.Memory[i] = byte(g.rand.IntN(size + 1))
		}
	}
	return in
}

// edgeValue returns an int that is small, random, or beside a power of two at
// which 32-bit or 64-bit arithmetic wraps.
func (g *generator) edgeValue() int {
	switch g.rand.IntN(10) {
	case 0, 1, 2:
		return g.between(0, 9)
	case 3:
		return int(g.rand.Uint64()) >> pick(g, 0, 0, 32)
	case 4:
		return g.rand.IntN(1 << 30)
	case 5, 6:
		return 1<<pick(g, 15, 16, 29, 30, 30) - g.between(1, 4)
	}
	return pick(g, 1, 1, 1, -1)<<pick(g, 0, 7, 30, 31, 31, 32, 32, 62, 63, 63) + g.between(-3, 3)
}

func (g *generator) shape(in *Input, p *Program, l layout, size int) {
	in.Grid, in.Block = [3]int{1, 1, 1}, [3]int{1, 1, 1}
	if p.Mode == Serial {
		return
	}
	if in.Block = p.Block; in.Block[0] == 0 {
		in.Block = g.blockSize(l)
	}
	width := in.Block[0]
	switch {
	case l.planar:
		in.Grid = [3]int{g.between(1, 2), g.between(1, 2), 1}
	case p.Mode == Each:
		in.Grid[0] = g.between(1, 3)
	case g.chance(30) && !g.has(numeric):
		last := pick(g, 1<<30-1, 1<<30-1, 1<<30+40, 1<<31+40, 1<<32+40)
		in.Grid[0] = min(last/width, 1<<31-1)
		in.Blocks = 64 / width
		in.FirstBlock = in.Grid[0] - in.Blocks
	case g.has(numeric):
		in.Grid[0] = (max(in.N, 1) + width - 1) / width
	default:
		in.Grid[0] = min((size+width-1)/width+g.between(0, 1), OutWords/width)
	}
}
