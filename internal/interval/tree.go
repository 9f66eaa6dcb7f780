package interval

import (
	"cmp"
	"math/rand/v2"
)

// Key is a span, with a tag that lets a Tree hold several values for it.
type Key struct {
	Span
	Tag [2]uint64
}

func (k *Key) compare(o *Key) int {
	if k.Lo != o.Lo {
		return cmp.Compare(k.Lo, o.Lo)
	}
	return cmp.Or(cmp.Compare(k.Hi, o.Hi), cmp.Compare(k.Tag[0], o.Tag[0]), cmp.Compare(k.Tag[1], o.Tag[1]))
}

// Tree maps spans, which may overlap, to values. Each step takes logarithmic time,
// and a tree that has stopped growing doesn't allocate. The zero Tree is empty.
type Tree[T any] struct {
	root  *node[T]
	spare *node[T] // a list, through left
	len   int
}

// node is a node of a treap: ordered by key, and a heap by its random priority.
type node[T any] struct {
	key         Key
	value       T
	left, right *node[T]
	priority    uint32
	end         int // the greatest Hi here and below
}

// Len counts the values.
func (t *Tree[T]) Len() int { return t.len }

// At returns the place of a key's value, which it adds as zero if there is none.
func (t *Tree[T]) At(key Key) *T {
	var found *node[T]
	t.root = t.insert(t.root, &key, &found)
	return &found.value
}

func (t *Tree[T]) insert(n *node[T], key *Key, found **node[T]) *node[T] {
	if n == nil {
		if n = t.spare; n == nil {
			n = new(node[T])
		}
		t.spare, *found = n.left, n
		*n = node[T]{key: *key, priority: rand.Uint32(), end: key.Hi}
		t.len++
		return n
	}
	switch side := key.compare(&n.key); {
	case side == 0:
		*found = n
	case side < 0:
		if n.left = t.insert(n.left, key, found); n.left.priority > n.priority {
			top := n.left
			n.left = top.right
			top.right, n = n.update(), top
		}
	default:
		if n.right = t.insert(n.right, key, found); n.right.priority > n.priority {
			top := n.right
			n.right = top.left
			top.left, n = n.update(), top
		}
	}
	return n.update()
}

func (n *node[T]) update() *node[T] {
	if n.end = n.key.Hi; n.left != nil {
		n.end = max(n.end, n.left.end)
	}
	if n.right != nil {
		n.end = max(n.end, n.right.end)
	}
	return n
}

// Filter calls keep, in order, for each key that has Lo below hi and Hi above lo, and
// removes those for which it returns false. The function must not use the tree.
func (t *Tree[T]) Filter(lo, hi int, keep func(Key, *T) bool) {
	t.root = t.filter(t.root, lo, hi, keep)
}

func (t *Tree[T]) filter(n *node[T], lo, hi int, keep func(Key, *T) bool) *node[T] {
	if n == nil || n.end <= lo {
		return n
	}
	if n.left = t.filter(n.left, lo, hi, keep); n.key.Lo >= hi {
		return n.update()
	}
	kept := n.key.Hi <= lo || keep(n.key, &n.value)
	if n.right = t.filter(n.right, lo, hi, keep); kept {
		return n.update()
	}
	rest := concat(n.left, n.right)
	*n, t.spare = node[T]{left: t.spare}, n
	t.len--
	return rest
}

func concat[T any](a, b *node[T]) *node[T] {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	case a.priority > b.priority:
		a.right = concat(a.right, b)
		return a.update()
	}
	b.left = concat(a, b.left)
	return b.update()
}
