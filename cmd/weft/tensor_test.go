package main

import (
	"strings"
	"testing"

	"github.com/weft-gpu/weft/internal/testing/testenv"
)

const tensors = `
-- main.go --
package main

import (
	"fmt"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/tensor"
)

type price float32

type spread struct{}

func (spread) Map(p price) (bins [16]int) { bins[int(p)%16]++; return bins }
func (spread) Identity() (bins [16]int)   { return bins }
func (spread) Combine(a, b [16]int) [16]int {
	for i := range a {
		a[i] += b[i]
	}
	return a
}

type product struct{}

func (product) Identity() price           { return 1 }
func (product) Combine(a, b price) price  { return a * b }
func (product) Map(p price) bool          { return p > 2 }
func (product) Zip(a, b price) complex64 { return complex(float32(a), float32(b)) }

type blend struct{ gain price }

func (f blend) Zip(a, b price, first bool) price {
	if first {
		return f.gain * a
	}
	return b
}

func main() {
	ctx, _ := cuda.Open()
	s := ctx.Stream()
	x, _ := tensor.Upload(s, []price{1, 2, 3, 4}, 2, 2)
	fmt.Println(tensor.Sum(tensor.Mul(x, 0.5)).Value(s))
	fmt.Println(tensor.Custom("text", nil, func(*cuda.Stream, tensor.Tensor[string], []tensor.Tensor[price]) error { return nil }))
	// own
}

func own(s *cuda.Stream, x tensor.Tensor[price]) {
	_ = s // calls
}
`

const ownOperations = `
	fmt.Println(tensor.Reduce(x, product{}, 0).Eval(s))
	fmt.Println(tensor.MapReduce(x.Broadcast(9000, 2, 2), spread{}, spread{}).Value(s))
	fmt.Println(tensor.Zip(x.Index(0, 0), x.Index(1, 1), product{}).Eval(s))
	fmt.Println(tensor.Zip3(x, tensor.Scalar[price](7), tensor.Map(x, product{}), blend{2}).Eval(s))
	fmt.Println(tensor.Zip3Reduce(x, x, tensor.Map(x, product{}), blend{2}, product{}).Value(s))`

func TestSlowTensorsNeedGenOnlyForAUsersOperation(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	m := newModule(t, tensors)
	m.run(0, "go run .", "5 <nil>", "type string holds a pointer")
	m.run(0, "go build -o app")
	for kernel, want := range map[string]bool{"calculate": true, "addUp": true, "applyFunction": false, "convertNumbers": false, "seek": false, "find": false, "addAlong": false, "pickWords": false} {
		if got := strings.Contains(m.read("app"), "weft_"+kernel+"_"); got != want {
			t.Errorf("that the program has the kernel %s is %v", kernel, got)
		}
	}
	m.edit("main.go", "// own", "own(s, x)")
	m.edit("main.go", "_ = s // calls", ownOperations)
	m.run(0, "go run .", "tensor: Reduce:", "weft gen")
	m.run(0, "weft gen")
	m.run(0, "go run .", "[3. 8.] <nil>", "[0 9000 9000 9000 9000 0 0", "[1.+2.j 2.+4.j]", "[[7. 7.]\n [6. 8.]]", "96 <nil>")
	if generated := m.read("zweft.go"); strings.Contains(generated, "addUp") || strings.Contains(generated, "calculate") {
		t.Error("the user's package has compiled the library's own kernels again")
	}
}
