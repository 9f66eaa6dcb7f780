package langtest

import "github.com/weft-gpu/weft/gpu"

// sharedRows has each thread hash its share of a row, and then steps through a barrier under a flag.
//
//weft:kernel block=32
func sharedRows(t gpu.Thread, out, row []uint32, steps int) {
	me, passed := t.Local().X, gpu.Shared[[2][32]uint32](t)
	var hash uint32
	for i := me; i < len(row); i += 32 {
		hash = hash*31 + row[i]
	}
	inside := me > 0 && me+steps <= len(row)
	for s := range steps {
		passed[s%2][me] = hash
		t.Sync()
		if inside {
			hash = passed[s%2][me-1]*3 + row[me+s]
		}
	}
	out[me] = hash
}
