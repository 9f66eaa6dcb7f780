package interval

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

const size = 40

func randomSpan(rng *rand.Rand) Span {
	lo := rng.IntN(size)
	return Span{lo, min(lo+rng.IntN(8), size)}
}

func TestASetAnswersAsABitmapDoes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for range 300 {
		var (
			in    [size + 1]bool
			spans []Span
		)
		for range rng.IntN(8) {
			s := randomSpan(rng)
			for spans = append(spans, s); s.Lo < s.Hi; s.Lo++ {
				in[s.Lo] = true
			}
		}
		set := NewSet(spans)
		for n := range size {
			next := math.MaxInt
			if i := slices.Index(in[n:], true); i >= 0 {
				next = n + i
			}
			if out := n + slices.Index(in[n:], false); set.NextIn(n) != next || set.NextOut(n) != out {
				t.Fatalf("%v from %d: got %d and %d, want %d and %d", set.Spans(), n, set.NextIn(n), set.NextOut(n), next, out)
			}
		}
		var got, want [size + 1]bool
		part := randomSpan(rng)
		copy(want[part.Lo:part.Hi], in[part.Lo:])
		for s := range set.Within(part.Lo, part.Hi) {
			for ; s.Lo < s.Hi; s.Lo++ {
				got[s.Lo] = true
			}
		}
		if got != want {
			t.Fatalf("%v within %v: got %v", set.Spans(), part, slices.Collect(set.Within(part.Lo, part.Hi)))
		}
	}
}

func TestATreeAnswersAsAMapDoes(t *testing.T) {
	var tree Tree[int]
	rng, model := rand.New(rand.NewPCG(2, 0)), map[Key]int{}
	for i := range 5000 {
		s := randomSpan(rng)
		if i%4 != 0 {
			key := Key{s, [2]uint64{rng.Uint64N(2), rng.Uint64N(2)}}
			*tree.At(key) += i
			model[key] += i
			continue
		}
		want := slices.SortedFunc(maps.Keys(model), func(a, b Key) int { return a.compare(&b) })
		want = slices.DeleteFunc(want, func(k Key) bool { return k.Lo >= s.Hi || k.Hi <= s.Lo })
		var got []Key
		tree.Filter(s.Lo, s.Hi, func(k Key, v *int) bool {
			if got = append(got, k); *v != model[k] {
				t.Fatalf("%v has %d, want %d", k, *v, model[k])
			}
			keep := rng.IntN(4) != 0
			if !keep {
				delete(model, k)
			}
			return keep
		})
		if !slices.Equal(got, want) || tree.Len() != len(model) {
			t.Fatalf("%v: got %v of %d, want %v of %d", s, got, tree.Len(), want, len(model))
		}
	}
}

func (n *node[T]) depth() int {
	if n == nil {
		return 0
	}
	return 1 + max(n.left.depth(), n.right.depth())
}

func TestKeysInOrderLeaveATreeShallow(t *testing.T) {
	var tree Tree[int]
	for i := range 1 << 14 {
		tree.At(Key{Span: Span{i, i + 1}})
	}
	if depth := tree.root.depth(); depth > 100 {
		t.Errorf("%d keys are %d deep", tree.Len(), depth)
	}
}
