package tensor_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/internal/testing/testenv"
	"github.com/weft-gpu/weft/tensor"
)

// native is a type whose operators are the model of a tensor's.
type native interface {
	tensor.Integer | float32 | float64
}

// value is an operand beside its model, and its spelling in NumPy.
type value[T any, M native] struct {
	tensor.Operand[T]
	shape []int
	elems []M
	text  string
}

// builder makes random expressions of T, over views of one slice. M is T, or float32 for a 16-bit float.
type builder[T tensor.Number, M native] struct {
	*rand.Rand
	narrow func(M) T
	widen  func(T) M
	// places is as long as memory, for a chain of views.
	places cuda.Slice[int32]
	memory cuda.Slice[T]
	elems  []M
}

// element has what is not finite only near the start of memory, so that some long sums are.
func (b *builder[T, M]) element(place int) M {
	if M(1)/2 != 0 && place < 600 && b.IntN(50) == 0 {
		return M([]float64{math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1)}[b.IntN(4)])
	}
	if M(1)/2 == 0 && b.IntN(8) == 0 {
		return M(b.Uint64())
	}
	return M(b.IntN(17) - 8)
}

// shape has many dimensions, or some that are long enough for each way of dealing out the work.
func (b *builder[T, M]) shape() (shape []int) {
	lengths := [][]int{{2, 2, 2, 1, 3}, {0, 1, 1, 2, 3, 4, 5, 8, 12, 32, 33, 64, 100, 130, 520, 2052, 4100}}[min(b.IntN(6), 1)]
	for n, tries := 1, b.IntN(6)+45/len(lengths)-2; tries > 0; tries-- {
		if length := lengths[b.IntN(len(lengths))]; n*length <= len(b.elems)/3 {
			shape, n = append(shape, length), n*max(length, 1)
		}
		// Some shapes take all the room that there is.
		if tries == 1 && len(shape) > 0 && len(b.elems) > 1<<20 {
			shape[b.IntN(len(shape))] *= len(b.elems) / 3 / n
		}
	}
	return shape
}

func (b *builder[T, M]) valueAt(x tensor.Tensor[T], places []int, text string) value[T, M] {
	v := value[T, M]{x, x.Shape(), make([]M, len(places)), text}
	for i, place := range places {
		v.elems[i] = b.elems[place]
	}
	return v
}

func (b *builder[T, M]) view(shape []int) (x tensor.Tensor[T], places []int, text string) {
	for x = tensor.Failed[T](os.ErrInvalid); x.Err() != nil; {
		offset := b.IntN(2) * 16 * b.IntN(len(b.elems)/32)
		x, places = scattered(b.Rand, b.memory.Slice(offset, len(b.elems)), shape)
		for i := range places {
			places[i] += offset
		}
	}
	return x, places, fmt.Sprintf("strided(m, %d, %s, %s)", append(places, 0)[0], tuple(shape), tuple(x.Strides()))
}

// leaf is a tensor of any shape.
func (b *builder[T, M]) leaf(t *testing.T) value[T, M] {
	if b.IntN(4) > 0 {
		return b.valueAt(b.view(b.shape()))
	}
	c := &chain{Rand: b.Rand}
	c.start(b.places)
	for range 3 {
		c.extend(t)
	}
	var places []int
	for _, place := range c.m.elems {
		places = append(places, int(place))
	}
	return b.valueAt(tensor.Strided(b.memory, append(places, 0)[0], c.x.Shape(), c.x.Strides()), places, c.text)
}

// beside is a tensor that broadcasts to a shape.
func (b *builder[T, M]) beside(shape []int) value[T, M] {
	if shape = slices.Clone(shape); b.IntN(2) == 0 {
		shape = shape[b.IntN(len(shape)+1):]
		for i := range shape {
			shape[i] = []int{shape[i], shape[i], 1}[b.IntN(3)]
		}
	}
	return b.valueAt(b.view(shape))
}

// placesIn returns for each element of a shape, in row-major order, its place among those of one that broadcasts to it.
func placesIn(shape, from []int) []int {
	places := []int{0}
	for axis, length := range shape {
		own := 1
		if at := axis - len(shape) + len(from); at >= 0 {
			own = from[at]
		}
		longer := make([]int, 0, len(places)*length)
		for _, place := range places {
			for i := range length {
				longer = append(longer, place*own+i%own)
			}
		}
		places = longer
	}
	return places
}

func (b *builder[T, M]) zip(e tensor.Expr[T], x, y value[T, M], format string, f func(x, y M) M) value[T, M] {
	v := value[T, M]{e, x.shape, nil, fmt.Sprintf(format, x.text, y.text)}
	for i, place := range placesIn(x.shape, y.shape) {
		v.elems = append(v.elems, b.widen(b.narrow(f(x.elems[i], y.elems[place]))))
	}
	return v
}

func (b *builder[T, M]) elementwise(x value[T, M]) value[T, M] {
	y := b.beside(x.shape)
	switch b.IntN(6) {
	case 0:
		y = x
	case 1:
		n := b.IntN(5)
		y = value[T, M]{tensor.Scalar(b.narrow(M(n))), nil, []M{M(n)}, fmt.Sprintf("m.dtype.type(%d)", n)}
	}
	right := tensor.Convert[T](y)
	where := func(condition tensor.Expr[bool], symbol string, holds func(x, y M) bool) value[T, M] {
		return b.zip(tensor.Where(condition, x, 7), x, y, "where(lambda a, b: a "+symbol+" b, %s, %s)", func(x, y M) M {
			return map[bool]M{true: x, false: 7}[holds(x, y)]
		})
	}
	switch op := b.IntN(14); {
	case op == 0:
		return b.zip(tensor.Sub(x, right), x, y, "(%s - %s)", func(x, y M) M { return x - y })
	case op == 1:
		return b.zip(tensor.Mul(x, right), x, y, "(%s * %s)", func(x, y M) M { return x * y })
	case op == 2 && M(1)/2 != 0:
		return b.zip(tensor.Div(x, right), x, y, "(%s / %s)", func(x, y M) M { return x / y })
	case op == 2:
		return b.zip(tensor.Div(x, tensor.Where(tensor.NotEqual(y, 0), y, 3)), x, y, "divide(%s, %s)", func(x, y M) M { return x / map[bool]M{true: y, false: 3}[y != 0] })
	case op == 3:
		return b.zip(tensor.Minimum(x, right), x, y, "minimum(%s, %s)", func(x, y M) M { return min(x, y) })
	case op == 4:
		return b.zip(tensor.Maximum(right, tensor.Neg(x)), x, y, "maximum(-%s, %s)", func(x, y M) M { return max(-x, y) })
	case op == 5:
		return b.zip(tensor.Sub(right, tensor.Abs(x)), x, y, "(%[2]s - abs(%[1]s))", func(x, y M) M {
			if x <= 0 {
				return y - (0 - x)
			}
			return y - x
		})
	case op == 6:
		return where(tensor.Less(x, right), "<", func(x, y M) bool { return x < y })
	case op == 7:
		return where(tensor.GreaterEqual(x, right), ">=", func(x, y M) bool { return x >= y })
	case op == 8:
		return where(tensor.Or(tensor.Greater(x, right), tensor.Equal(x, right)), ">=", func(x, y M) bool { return x >= y })
	case op == 9:
		return where(tensor.And(tensor.LessEqual(x, right), tensor.Not(tensor.Equal(x, right))), "<", func(x, y M) bool { return x < y })
	}
	return b.zip(tensor.Add(x, right), x, y, "(%s + %s)", func(x, y M) M { return x + y })
}

// addsExactly reports whether sums of the elements are the same in any order.
func (v value[T, M]) addsExactly() bool {
	return M(1)/2 == 0 || !slices.ContainsFunc(v.elems, func(e M) bool {
		x := float64(e)
		return !math.IsInf(x, 0) && (math.Abs(x)*float64(len(v.elems)) > 1<<24 || math.Abs(x-math.Floor(x)) > 0)
	})
}

// firstOf returns the place of the first NaN, or else of the first extreme.
func firstOf[M native](terms []M, sign int) (first int) {
	for i, v := range terms {
		if math.IsNaN(float64(v)) {
			return i
		}
		if sign > 0 && v > terms[first] || sign < 0 && v < terms[first] {
			first = i
		}
	}
	return first
}

func (b *builder[T, M]) reduce(x value[T, M]) value[T, M] {
	axes, kept, dropped := b.Perm(len(x.shape))[:b.IntN(len(x.shape)+1)], slices.Clone(x.shape), []int{}
	outputs, terms := 1, 1
	for axis, length := range x.shape {
		if len(axes) == 0 || slices.Contains(axes, axis) {
			kept[axis], terms = 1, terms*length
		} else {
			dropped, outputs = append(dropped, length), outputs*length
		}
	}
	groups := make([][]M, outputs)
	for i, place := range placesIn(x.shape, kept) {
		groups[place] = append(groups[place], x.elems[i])
	}
	spelt := tuple(axes)
	if len(axes) > 0 && b.IntN(2) == 0 {
		axes[0] -= len(x.shape)
	}
	e, name, f := tensor.Sum(x, axes...), "total", func(terms []M) (sum M) {
		for _, v := range terms {
			sum += v
		}
		return sum
	}
	// The index goes on as an element, where there is one to hold it.
	index := func(of tensor.Expr[int], sign int) func([]M) M {
		e = tensor.Convert[T](tensor.Mod(of, 100))
		return func(terms []M) M { return M(firstOf(terms, sign) % 100) }
	}
	switch op := b.IntN(6); {
	case terms == 0 || op < 2 && x.addsExactly():
	case op == 2:
		name, f = "argmin", index(tensor.ArgMin(x, axes...), -1)
	case op == 3:
		name, f = "argmax", index(tensor.ArgMax(x, axes...), 1)
	case op == 4:
		e, name, f = tensor.Min(x, axes...), "least", slices.Min[[]M]
	default:
		e, name, f = tensor.Max(x, axes...), "greatest", slices.Max[[]M]
	}
	v := value[T, M]{e, dropped, nil, fmt.Sprintf("%s(%s, %s)", name, x.text, spelt)}
	if !strings.HasPrefix(name, "arg") && b.IntN(2) == 0 {
		v.Operand, v.shape, v.text = e.KeepDims(), kept, v.text+".reshape("+tuple(kept)+")"
	}
	for _, terms := range groups {
		v.elems = append(v.elems, b.widen(b.narrow(f(terms))))
	}
	return v
}

func (b *builder[T, M]) accumulate(x value[T, M]) value[T, M] {
	axis, step := b.IntN(len(x.shape)), 1
	for _, length := range x.shape[axis+1:] {
		step *= length
	}
	v := value[T, M]{tensor.CumSum(x, axis), x.shape, slices.Clone(x.elems), fmt.Sprintf("cumsum(%s, %d)", x.text, axis)}
	for i := range v.elems {
		if i/step%x.shape[axis] > 0 {
			v.elems[i] += v.elems[i-step]
		}
	}
	for i, sum := range v.elems {
		v.elems[i] = b.widen(b.narrow(sum))
	}
	return v
}

// try sets a view to a random expression, and compares all of the memory. It returns the same as a case for NumPy.
func (b *builder[T, M]) try(t *testing.T, s *cuda.Stream) string {
	first := b.leaf(t)
	v := first
	for range 1 + b.IntN(2)*b.IntN(3) {
		switch op := b.IntN(6); {
		case op == 0 && len(v.shape) > 0 && v.addsExactly():
			v = b.accumulate(v)
		case op <= 2:
			v = b.reduce(v)
		default:
			v = b.elementwise(v)
		}
	}
	shape := v.shape
	if len(v.elems) < 100 && b.IntN(8) == 0 {
		shape = append([]int{3}, shape...)
	}
	dst, places, text := b.view(shape)
	if own := first.Operand.(tensor.Tensor[T]); strings.HasPrefix(first.text, "strided") && slices.Equal(shape, first.shape) && len(places) > 0 && b.IntN(2) == 0 && own.Copy(s, own) == nil {
		data, start := own.Data()
		dst, text, places = own, first.text, placesOf(start+int(data.Raw()-b.memory.Raw())/sizeOf[T](), shape, own.Strides())
	}
	if err := dst.Set(s, v.Operand.(tensor.Expr[T])); err != nil {
		t.Fatalf("%s: %v", v.text, err)
	}
	Same(t, v.text+": shape", v.Shape(), v.shape)
	want := slices.Clone(b.elems)
	for i, place := range placesIn(shape, v.shape) {
		want[places[i]] = v.elems[place]
	}
	got, results := contents(t, s, tensor.Of(b.memory)), make([]M, len(places))
	for i, w := range want {
		g := b.widen(got[i])
		if x, y := float64(g), float64(w); (g != w || math.Signbit(x) != math.Signbit(y)) && (!math.IsNaN(x) || !math.IsNaN(y)) {
			t.Fatalf("%T: after %s = %s, element %d is %v, want %v", got[i], text, v.text, i, g, w)
		}
	}
	for i, place := range places {
		results[i] = b.widen(got[place])
		got[place] = b.narrow(b.elems[place])
	}
	OK(t, b.memory.CopyFrom(s, got))
	if numPy == nil {
		return ""
	}
	return fmt.Sprintf("%s\t%s\t%v\n", v.text, tuple(shape), results)
}

func TestMain(m *testing.M) { testenv.MainWithoutGen(m) }

// numPy gets the cases, if it is set.
var numPy *strings.Builder

func tryChains[T tensor.Number, M native](t *testing.T, s *cuda.Stream, n, memoryLen int, dtype string, narrow func(M) T, widen func(T) M) {
	b := &builder[T, M]{Rand: rand.New(rand.NewPCG(0, 0)), narrow: narrow, widen: widen, elems: make([]M, memoryLen)}
	stored := make([]T, memoryLen)
	for i := range stored {
		b.elems[i] = b.element(i)
		stored[i] = narrow(b.elems[i])
	}
	b.memory, b.places = Try(cuda.Upload(s, stored)).Must(t), Try(cuda.Alloc[int32](s, memoryLen)).Must(t)
	if numPy != nil {
		fmt.Fprintf(numPy, "memory\t%s\t%v\n", dtype, b.elems)
	}
	for seed := range uint64(n) {
		b.Rand = rand.New(rand.NewPCG(seed, uint64(len(dtype))<<8+uint64(sizeOf[T]())))
		if line := b.try(t, s); numPy != nil {
			numPy.WriteString(line)
		}
	}
}

func same[T any](v T) T { return v }

func tryEachType(t *testing.T, s *cuda.Stream, n int) {
	const memoryLen = 1 << 14
	tryChains(t, s, 2*n, memoryLen, "float32", same[float32], same[float32])
	tryChains(t, s, n, memoryLen, "float64", same[float64], same[float64])
	tryChains(t, s, n, memoryLen, "float16", gpu.ToFloat16[float32], gpu.Float16.Float32)
	tryChains(t, s, 2*n, memoryLen, "int8", same[int8], same[int8])
	tryChains(t, s, n, memoryLen, "uint64", same[uint64], same[uint64])
}

func TestRandomChainsOfOperationsAgreeWithAModel(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) { tryEachType(t, ctx.Stream(), *chains/8) })
}

// These are large enough for reductions and scans in several launches.
func TestSlowRandomChainsOfLargeOperationsAgreeWithAModel(t *testing.T) {
	testenv.Slow(t)
	onEach(t, func(t *testing.T, s *cuda.Stream) {
		tryChains(t, s, *chains/4, 1<<21, "float32", same[float32], same[float32])
		tryChains(t, s, *chains/4, 1<<21, "int8", same[int8], same[int8])
	})
}

func TestSlowRandomChainsOfOperationsAgreeWithNumPy(t *testing.T) {
	testenv.Slow(t)
	if exec.CommandContext(t.Context(), "python3", "-c", "import numpy").Run() != nil {
		t.Skip("needs python3 with NumPy")
	}
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		numPy = &strings.Builder{}
		defer func() { numPy = nil }()
		tryEachType(t, ctx.Stream(), *chains)
		python := exec.CommandContext(t.Context(), "python3", "testdata/chains.py")
		python.Stdin = strings.NewReader(numPy.String())
		out, err := python.CombinedOutput()
		t.Logf("%s", out)
		OK(t, err)
	})
}
