package langtest

import "testing"

// Each program is the Go for a case in package opt's testdata that is easy to get wrong.
func TestProgramsThatTemptAPass(t *testing.T) {
	testSnippets(t, []snippet{
		{name: "ClearsSomeBytes", decls: `import "unsafe"`, want: 0x7700_0000, body: `
			x := uint64(0x7766_5544) + uint64(n)
			clear((*[8]byte)(unsafe.Pointer(&x))[:3])
			return int(x)`},
		{name: "VectorFromATable", decls: `var table = [2][4]int32{{1, 2, 3, 4}, {5, 6, 7, 8}}`, want: 10, body: `
			return int(gpu.LoadVector(&table[1])[2]) + n`},
		{name: "VectorInALoop", want: 13, body: `
			v := new([4]int32)
			*v = [4]int32{1, 1}
			for i := 0; ; i++ {
				x := gpu.LoadVector(v)
				gpu.StoreVector(v, [4]int32{x[1], x[0] + x[1]})
				if i > n {
					break
				}
			}
			return int(v[1])`},
		{name: "BoundFromTheLoopBefore", want: 6 * 5 / 2 * 100, body: `
			end, m := n*4&255, 0
			for i := 0; ; {
				m = (i*i ^ 127) & 255
				if i++; i >= end {
					break
				}
			}
			sum := 0
			for j := range m {
				sum += j * 100
			}
			return sum`},
		{name: "SearchesBetweenMovingEnds", decls: `var table = [...]int{1, 3, 5, 7, 9, 11, 13}`, want: 2_5_0_7, body: `
			search := func(x int) int {
				lo, hi := 0, len(table)-1
				for lo <= hi {
					if mid := lo + (hi-lo)>>1; table[mid] < x {
						lo = mid + 1
					} else {
						hi = mid - 1
					}
				}
				return lo
			}
			return search(n+1)*1000 + search(n*n+2)*100 + search(-n)*10 + search(n*100)`},
		{name: "ShortLoopsRunTheirLastIteration", want: 3*100 + 4, body: `
			rising, falling := 0, 0
			for i := n & 3; i < 516; i += 256 {
				rising++
			}
			for i := n & 3; i >= 0; i-- {
				falling++
			}
			return rising*100 + falling`},
	})
}

func TestLocalArraysStartAsZeros(t *testing.T) {
	testSnippets(t, []snippet{
		{name: "AStackStartsWithItsZero", want: 15, body: `
			var stack [16]int32
			visited := 0
			for top := 1; top > 0; visited++ {
				top--
				if node := stack[top]; int(node) < 2*n+1 {
					stack[top], stack[top+1] = 2*node+1, 2*node+2
					top += 2
				}
			}
			return visited`},
		{name: "APushSkipsAnElement", want: 1 + 2 + 3, body: `
			var stack [64]int
			top, sum := 0, 0
			for i := range n {
				stack[top] = i + 1
				top += 1 + i*i
			}
			for ; top > 0; top-- {
				sum += stack[top-1]
			}
			return sum`},
		{name: "APushSetsOneField", want: 3 * 7, body: `
			var stack [64]struct{ node, depth int32 }
			top, sum := 0, 0
			for range n * 3 {
				stack[top].node = 7
				top++
			}
			for ; top > 2*n; top-- {
				sum += int(stack[top-1].node + stack[top-1].depth)
			}
			return sum`},
		{name: "ATopWraps", want: 5, body: `
			var stack [256]int
			top := uint8(n)
			for i := range top {
				stack[i] = 5
			}
			top -= uint8(n) + 1
			return stack[top] + stack[top+1]`},
		{name: "ACountLiesBesideItsArray", decls: `
			type pile struct {
				before int16
				items  [40]int32
				n      int
			}

			func (p *pile) push(v int32) { p.items[p.n] = v; p.n++ }
			func (p *pile) pop() int32   { p.n--; return p.items[p.n] }`, want: 2_1_0 + 9, body: `
			var p pile
			p.before = 9
			for i := range n {
				p.push(int32(i))
			}
			sum := 0
			for p.n > 0 {
				sum = sum*10 + int(p.pop())
			}
			return sum + int(p.before+int16(p.items[0]))`},
	})
}
