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
	})
}
