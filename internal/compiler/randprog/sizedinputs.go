package randprog

import "encoding/binary"

// sizedLen is the length of a sized kernel's x, y and z, which is enough for most indices.
const sizedLen = 512

func (g *generator) sizedBlock() [3]int {
	return [3]int{pick(g, 1, 2, 3, 4, 4, 8), pick(g, 1, 1, 2), 1}
}

// input returns one of a kernel's inputs. The first is the most likely to suit the fastest variant.
func (k *sizedKernel) input(p *Program, number int) Input {
	g := k.generator
	used := map[string]bool{}
	for _, name := range k.sizes {
		used[name] = true
	}
	size := func(name string) int {
		switch {
		case number == 0:
			return pick(g, 4, 4, 8, 16)
		case number >= 3 && used[name] && g.chance(50):
			return pick(g, 0, 0, -1, -g.between(2, 9), g.edgeValue(), g.edgeValue(), 1<<g.between(7, 30)+g.between(-1, 1))
		default:
			return g.between(1, 9)
		}
	}
	in := Input{
		N: size("n"), M: size("m"), Signed: int32(size("int(signed)")), Unsigned: uint32(size("int(unsigned)")),
		Dims:   Dims{size("dims.Rows"), int32(size("int(dims.Cols)")), uint16(size("int(dims.Depth)")), int8(size("int(dims.Halo)"))},
		BigLen: 1<<30 - 1, Block: p.Block, Grid: [3]int{g.between(1, 3), g.between(1, 2), 1},
	}
	if in.Block[0] == 0 {
		in.Block = g.sizedBlock()
	}
	a := allocator{g: g, aligned: number == 0 || g.chance(70)}
	in.X, in.Y = a.reserve(sizedLen, k.elem.bytes), a.reserve(sizedLen, k.elem.bytes)
	in.Z, in.Out = a.reserve(sizedLen, 4), a.reserve(OutWords, 8)
	in.Memory = make([]byte, a.end+16)
	for i := range in.Memory {
		in.Memory[i] = byte(g.rand.Uint32())
	}
	// Bad indices differ, so that a panic's message shows which was found.
	bad := when(number%3 == 2, pick(g, 5, 30, 60))
	for i := range sizedLen {
		index := g.rand.IntN(12)
		if g.chance(bad) {
			index = pick(g, sizedLen, sizedLen+i, -1-i, 1<<31-1-i, -1<<31+i)
		}
		binary.LittleEndian.PutUint32(in.Memory[in.Z.Offset+4*i:], uint32(index))
	}
	return in
}
