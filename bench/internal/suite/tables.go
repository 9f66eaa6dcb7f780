package suite

import "github.com/weft-gpu/weft/gpu"

// NW fills the 16×16 tiles on one antidiagonal of a batch of Needleman-Wunsch
// tables, each of side n. The tile of block 0 is in column first.
//
//weft:kernel block=16
func NW(t gpu.Thread, table, similarity []int32, n, diagonal, first int, gap int32) {
	score := gpu.Shared[[17][17]int32](t)
	sim := gpu.Shared[[16][16]int32](t)
	tx := t.Local().X
	bx := first + t.Block().X
	by := diagonal - bx
	corner := t.Block().Y*n*n + 16*by*n + 16*bx
	if tx == 0 {
		score[0][0] = table[corner]
	}
	for y := range 16 {
		sim[y][tx] = similarity[corner+(y+1)*n+tx+1]
	}
	score[tx+1][0] = table[corner+(tx+1)*n]
	score[0][tx+1] = table[corner+tx+1]
	t.Sync()
	cell := func(y, x int) {
		score[y][x] = max(score[y-1][x-1]+sim[y-1][x-1], score[y][x-1]-gap, score[y-1][x]-gap)
	}
	for m := range 16 {
		if tx <= m {
			cell(m-tx+1, tx+1)
		}
		t.Sync()
	}
	for m := 14; m >= 0; m-- {
		if tx <= m {
			cell(16-tx, tx+16-m)
		}
		t.Sync()
	}
	for y := range 16 {
		table[corner+(y+1)*n+tx+1] = score[y+1][tx+1]
	}
}

const (
	maxQuery = 128
	Alphabet = 24
)

// SmithWaterman scores the best local alignment of the query with each subject,
// with affine gaps. Subject i is text[start[i]:start[i+1]].
//
//weft:kernel block=128
func SmithWaterman(t gpu.Thread, scores, start []int32, text, query []byte, matrix []int32, open, extend int32) {
	i := t.Global().X
	if i >= len(scores) {
		return
	}
	var h, e [maxQuery]int32
	var best int32
	for _, s := range text[start[i]:start[i+1]] {
		var diag, left, f int32
		for j, q := range query {
			e[j] = max(e[j]-extend, h[j]-open)
			f = max(f-extend, left-open)
			left = max(0, diag+matrix[int(s)*Alphabet+int(q)], e[j], f)
			diag, h[j] = h[j], left
			best = max(best, left)
		}
	}
	scores[i] = best
}
