package extra

import "github.com/weft-gpu/weft/gpu"

// Order is the most entries that a [Page] holds.
const Order = 16

// Page is a node of a B+ tree. Keys[k] is the least key under Links[k], which is
// a page's index or, in a leaf, a record's.
type Page struct {
	Count       int32
	Keys, Links [Order]int32
}

// BTree finds each key's record in a tree whose root is page 0. An absent key gives -1.
//
//weft:kernel block=256
func BTree(t gpu.Thread, found, keys []int32, pages []Page, records []int32, height int) {
	i := t.Global().X
	if i >= len(keys) {
		return
	}
	key := keys[i]
	var at, least int32
	for range height {
		page := &pages[at]
		k := 0
		for k+1 < int(page.Count) && page.Keys[k+1] <= key {
			k++
		}
		at, least = page.Links[k], page.Keys[k]
	}
	if least == key {
		found[i] = records[at]
	} else {
		found[i] = -1
	}
}

// Box is a rectangle that includes its edges.
type Box struct{ MinX, MinY, MaxX, MaxY float32 }

// Overlaps reports whether the boxes share a point.
func (a Box) Overlaps(b Box) bool {
	return a.MinX <= b.MaxX && b.MinX <= a.MaxX && a.MinY <= b.MaxY && b.MinY <= a.MaxY
}

// Volume is a node of a bounding volume hierarchy. A leaf's children are negative.
type Volume struct {
	Box         Box
	Left, Right int32
}

// BVH counts the leaves that overlap each query, by a depth-first walk from node 0.
//
//weft:kernel block=128
func BVH(t gpu.Thread, hits []int32, queries []Box, nodes []Volume) {
	i := t.Global().X
	if i >= len(queries) {
		return
	}
	query := queries[i]
	var stack [32]int32
	var count int32
	for top := 1; top > 0; {
		top--
		node := nodes[stack[top]]
		if !query.Overlaps(node.Box) {
			continue
		}
		if node.Left < 0 {
			count++
			continue
		}
		stack[top], stack[top+1] = node.Right, node.Left
		top += 2
	}
	hits[i] = count
}
