package ir

import "slices"

// Order puts the blocks in reverse postorder, so that a block comes after its
// dominators, and removes those that can't be reached.
func (f *Func) Order() {
	seen := make([]bool, f.NumBlocks)
	order := make([]*Block, 0, len(f.Blocks))
	var visit func(*Block)
	visit = func(b *Block) {
		seen[b.ID] = true
		// Visiting the first successor last keeps blocks in source order.
		for _, s := range slices.Backward(b.Succs) {
			if !seen[s.ID] {
				visit(s)
			}
		}
		order = append(order, b)
	}
	visit(f.Blocks[0])
	for _, b := range f.Blocks {
		if !seen[b.ID] {
			b.Unlink()
		}
	}
	slices.Reverse(order)
	f.Blocks = order
	for i, b := range order {
		b.ID = i
	}
	f.NumBlocks = len(order)
}

// Dom is a function's dominator tree. It holds until the blocks change.
type Dom struct {
	parent []*Block
	// A block and those that it dominates have the size places from enter on, in preorder.
	enter, size []int32
}

// Dominators orders the blocks and computes their dominator tree, by the
// iteration of Cooper, Harvey and Kennedy.
func (f *Func) Dominators() *Dom {
	f.Order()
	n := len(f.Blocks)
	d := &Dom{make([]*Block, n), make([]int32, n), make([]int32, n)}
	d.parent[0] = f.Blocks[0]
	for changed := true; changed; {
		changed = false
		for _, b := range f.Blocks[1:] {
			var dom *Block
			for _, p := range b.Preds {
				switch {
				case d.parent[p.ID] == nil:
				case dom == nil:
					dom = p
				default:
					dom = d.Common(dom, p)
				}
			}
			if d.parent[b.ID] != dom {
				d.parent[b.ID], changed = dom, true
			}
		}
	}
	d.parent[0] = nil
	// A block comes after its parent, so its size is complete when its turn comes. Its place is
	// at first counted from its parent's.
	for _, b := range slices.Backward(f.Blocks) {
		d.size[b.ID]++
		if p := d.parent[b.ID]; p != nil {
			d.enter[b.ID] = 1 + d.size[p.ID]
			d.size[p.ID] += d.size[b.ID]
		}
	}
	for _, b := range f.Blocks[1:] {
		d.enter[b.ID] += d.enter[d.parent[b.ID].ID]
	}
	return d
}

// Common returns the nearest block that dominates both a and b.
func (d *Dom) Common(a, b *Block) *Block {
	for a != b {
		if a.ID > b.ID {
			a = d.parent[a.ID]
		} else {
			b = d.parent[b.ID]
		}
	}
	return a
}

// Parent returns b's immediate dominator, or nil for the entry.
func (d *Dom) Parent(b *Block) *Block { return d.parent[b.ID] }

// Dominates reports whether each path to b passes a, which may be b itself.
func (d *Dom) Dominates(a, b *Block) bool {
	return d.enter[a.ID] <= d.enter[b.ID] && d.enter[b.ID] < d.enter[a.ID]+d.size[a.ID]
}
