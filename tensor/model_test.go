package tensor_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/tensor"
)

var chains = flag.Int("chains", 400, "how many random chains of views to try")

// model is a tensor as a list of its elements in row-major order. It knows nothing of strides.
type model struct {
	shape []int
	elems []int32
}

// indicesOf lists all those of a shape, in row-major order.
func indicesOf(shape []int) [][]int {
	all := [][]int{{}}
	for _, length := range shape {
		var longer [][]int
		for _, start := range all {
			for i := range length {
				longer = append(longer, append(slices.Clip(start), i))
			}
		}
		all = longer
	}
	return all
}

// remap returns the model of a shape whose element at some indices is m's at those that from gives.
func (m model) remap(shape []int, from func(at []int) []int) model {
	out := model{shape: shape}
	for _, at := range indicesOf(shape) {
		place := 0
		for axis, i := range from(at) {
			place = place*m.shape[axis] + i
		}
		out.elems = append(out.elems, m.elems[place])
	}
	return out
}

// choose keeps the listed indices along an axis.
func (m model) choose(axis int, kept []int) model {
	return m.remap(slices.Replace(slices.Clone(m.shape), axis, axis+1, len(kept)), func(at []int) []int {
		return slices.Replace(slices.Clone(at), axis, axis+1, kept[at[axis]])
	})
}

func (m model) permute(axes []int) model {
	var shape []int
	for _, axis := range axes {
		shape = append(shape, m.shape[axis])
	}
	return m.remap(shape, func(at []int) []int {
		from := make([]int, len(at))
		for i, axis := range axes {
			from[axis] = at[i]
		}
		return from
	})
}

// hasStrides reports whether a view could have m's elements, each of which is its own place in memory.
func (m model) hasStrides() bool {
	all := indicesOf(m.shape)
	for n, at := range all {
		place, step := m.elems[0], 1
		for axis, i := range slices.Backward(at) {
			if i > 0 {
				place += int32(i) * (m.elems[step] - m.elems[0])
			}
			step *= m.shape[axis]
		}
		if m.elems[n] != place {
			return false
		}
	}
	return true
}

// chain is a tensor beside its model.
type chain struct {
	*rand.Rand
	x tensor.Tensor[int32]
	m model
	// text is the same in NumPy.
	text string
}

// tuple spells numbers for Python.
func tuple(list []int) string {
	text := "("
	for _, n := range list {
		text += fmt.Sprint(n, ",")
	}
	return text + ")"
}

func (c *chain) length() int {
	return []int{0, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3, 4, 4, 4, 5, 6, 6, 8}[c.IntN(19)]
}

// spell counts from the end half of the time.
func (c *chain) spell(i, n int) int {
	if i < n && c.IntN(2) == 0 {
		return i - n
	}
	return i
}

// start makes a dense tensor, or one whose elements overlap and run either way.
func (c *chain) start(memory cuda.Slice[int32]) {
	shape, strides, first := make([]int, c.IntN(5)), []int{}, memory.Len()/2
	for i := range shape {
		shape[i], strides = c.length(), append(strides, c.IntN(15)-7)
	}
	c.m, c.text = model{shape, counting[int32](len(indicesOf(shape)))}, fmt.Sprintf("m[:%d].reshape(%s)", len(indicesOf(shape)), tuple(shape))
	if c.x = tensor.Of(memory.Slice(0, len(c.m.elems)), shape...); c.IntN(4) > 0 {
		return
	}
	c.x, c.text = tensor.Strided(memory, first, shape, strides), fmt.Sprintf("strided(m, %d, %s, %s)", first, tuple(shape), tuple(strides))
	for n, at := range indicesOf(shape) {
		c.m.elems[n] = int32(first)
		for axis, i := range at {
			c.m.elems[n] += int32(i * strides[axis])
		}
	}
}

func (c *chain) take(x tensor.Tensor[int32], m model, format string, args ...any) {
	c.x, c.m, c.text = x, m, fmt.Sprintf(format, append([]any{c.text}, args...)...)
}

// extend takes one more view.
func (c *chain) extend(t *testing.T) {
	rank := len(c.m.shape)
	switch op := c.IntN(8); {
	case op == 0 && len(c.m.elems) < 500:
		shape := slices.Concat([]int{c.length()}[:c.IntN(2)], c.m.shape)
		for i := range shape {
			if shape[i] == 1 {
				shape[i] = c.length()
			}
		}
		c.take(c.x.Broadcast(shape...), c.m.remap(shape, func(at []int) []int {
			at = slices.Clone(at[len(at)-rank:])
			for i := range at {
				at[i] %= c.m.shape[i]
			}
			return at
		}), "np.broadcast_to(%s, %s)", tuple(shape))
	case op <= 2 || rank == 0:
		c.reshape(t)
	case op == 3:
		axes := c.Perm(rank)
		c.take(c.x.Permute(axes...), c.m.permute(axes), "%s.transpose(%s)", tuple(axes))
	default:
		c.along(op, c.IntN(rank))
	}
}

func (c *chain) along(op, axis int) {
	rank, n := len(c.m.shape), c.m.shape[axis]
	spelt, kept, before := c.spell(axis, rank), []int(nil), strings.Repeat(":, ", axis)
	switch {
	case op == 4:
		other, axes := c.IntN(rank), make([]int, rank)
		for i := range axes {
			axes[i] = i
		}
		axes[axis], axes[other] = other, axis
		c.take(c.x.Transpose(spelt, c.spell(other, rank)), c.m.permute(axes), "%s.swapaxes(%d, %d)", axis, other)
	case op == 5 && n > 0:
		i := c.IntN(n)
		m := c.m.choose(axis, []int{i})
		m.shape = slices.Delete(m.shape, axis, axis+1)
		c.take(c.x.Index(spelt, c.spell(i, n)), m, "%s[%s%d, ...]", before, i)
	case op == 6:
		step := []int{-1, -1, -2, -3, 1, 2, 3, 1 << 62, -1 << 63}[c.IntN(9)]
		for i := map[bool]int{true: n - 1}[step < 0]; 0 <= i && i < n; i += step {
			kept = append(kept, i)
		}
		c.take(c.x.Step(spelt, step), c.m.choose(axis, kept), "%s[%s::%d]", before, step)
	default:
		lo := c.IntN(n/2 + 1)
		hi := n - c.IntN((n-lo)/2+1+c.IntN(8)/7*min(n-lo, 1))
		for i := lo; i < hi; i++ {
			kept = append(kept, i)
		}
		c.take(c.x.Slice(spelt, c.spell(lo, n), c.spell(hi, n)), c.m.choose(axis, kept), "%s[%s%d:%d]", before, lo, hi)
	}
}

// reshape wants a view exactly when there can be one.
func (c *chain) reshape(t *testing.T) {
	shape, left := []int{}, len(c.m.elems)
	for range c.IntN(4) {
		if length := max(c.length(), 1); left%length == 0 {
			shape, left = append(shape, length), left/length
		}
	}
	at := c.IntN(len(shape) + 1)
	m := model{slices.Insert(shape, at, left), c.m.elems}
	asked := slices.Clone(m.shape)
	if c.IntN(2) == 0 {
		asked[at] = -1
	}
	if x := c.x.Reshape(asked...); m.hasStrides() {
		c.take(x, m, "%s.reshape(%s)", tuple(asked))
	} else {
		Says(t, x.Err(), "without a copy")
	}
}

func (c *chain) check(t *testing.T, s *cuda.Stream, inKernel bool) {
	if c.x.Err() != nil || !slices.Equal(c.x.Shape(), c.m.shape) {
		t.Fatalf("%s has the shape %v and the error %v, want %v", c.text, c.x.Shape(), c.x.Err(), c.m.shape)
	}
	Same(t, c.text, contents(t, s, c.x), c.m.elems)
	data, _ := c.x.Data()
	if len(c.m.elems) == 0 {
		Equal(t, c.text+": the length of its data", data.Len(), 0)
		return
	}
	Equal(t, c.text+": the length of its data", data.Len(), int(slices.Max(c.m.elems)-slices.Min(c.m.elems))+1)
	contiguous := true
	for i, v := range c.m.elems {
		contiguous = contiguous && v == c.m.elems[0]+int32(i)
	}
	Equal(t, c.text+": contiguous", c.x.IsContiguous(), contiguous)
	all, n := indicesOf(c.m.shape), c.IntN(len(c.m.elems))
	Equal(t, c.text+": an element", Try(c.x.At(s, all[n]...)).Must(t), c.m.elems[n])
	if inKernel {
		clone := Try(c.x.Clone(s)).Must(t)
		Same(t, c.text+", cloned", contents(t, s, clone.Reshape(-1)), c.m.elems)
		OK(t, clone.Close())
	}
	if rank := len(c.m.shape); inKernel && 1 <= rank && rank <= 4 {
		indices := make([][4]int, len(all))
		for i := range all {
			copy(indices[i][:], all[i])
		}
		Same(t, c.text+" in a kernel", Try(picked(t, s, c.x, indices...)).Must(t), c.m.elems)
	}
}

func TestRandomChainsOfViewsAgreeWithAModel(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		memory := Try(cuda.Upload(s, counting[int32](8*8*8*8))).Must(t)
		for seed := range uint64(*chains) {
			c := &chain{Rand: rand.New(rand.NewPCG(seed, 0))}
			c.start(memory)
			for i := range 6 {
				c.check(t, s, i%2 == 1)
				c.extend(t)
			}
		}
	})
}
