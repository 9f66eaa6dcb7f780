package suite

import (
	"encoding/binary"
	"math/bits"

	"github.com/weft-gpu/weft/gpu"
)

// GridPoint is a nuclide's five cross sections at one energy.
type GridPoint struct {
	Energy float64
	XS     [5]float64
}

// XSLookup sums the cross sections of each particle's material at its energy,
// by a binary search of each nuclide's grid, and keeps the greatest.
//
//weft:kernel block=256
func XSLookup(t gpu.Thread, out, energy []float64, material, counts, nuclides []int32, density []float64, grids []GridPoint, points, most int) {
	i := t.Global().X
	if i >= len(out) {
		return
	}
	e, m := energy[i], int(material[i])
	var total [5]float64
	for j := range int(counts[m]) {
		nuclide := int(nuclides[m*most+j])
		grid := grids[nuclide*points : (nuclide+1)*points]
		lo, hi := 0, len(grid)-1
		for hi-lo > 1 {
			if mid := lo + (hi-lo)/2; grid[mid].Energy > e {
				hi = mid
			} else {
				lo = mid
			}
		}
		a, b := &grid[lo], &grid[lo+1]
		f := (b.Energy - e) / (b.Energy - a.Energy)
		for k := range total {
			total[k] += density[m*most+j] * (b.XS[k] - f*(b.XS[k]-a.XS[k]))
		}
	}
	out[i] = max(total[0], total[1], total[2], total[3], total[4])
}

// Slot is an entry of an open-addressed table. Key 0 marks an empty one.
type Slot struct{ Key, Value uint32 }

// HashProbe looks up each key by linear probing. An absent key gives 0.
//
//weft:kernel block=256
func HashProbe(t gpu.Thread, values, keys []uint32, table []Slot) {
	i := t.Global().X
	if i >= len(keys) {
		return
	}
	key := keys[i]
	at := int(Mix(0, key)) % len(table)
	for table[at].Key != key && table[at].Key != 0 {
		at = (at + 1) % len(table)
	}
	values[i] = table[at].Value
}

var shaK = [64]uint32{
	0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
	0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
	0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
	0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
	0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
	0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
	0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
	0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
}

// SHA256 runs SHA-256's compression over each message of size bytes, which is
// already padded.
//
//weft:kernel block=128
func SHA256(t gpu.Thread, digests [][8]uint32, text []byte, size int) {
	id := t.Global().X
	if id >= len(digests) {
		return
	}
	state := [8]uint32{0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19}
	for p := text[id*size : (id+1)*size]; len(p) >= 64; p = p[64:] {
		var w [64]uint32
		for i := range 16 {
			w[i] = binary.BigEndian.Uint32(p[4*i:])
		}
		for i := 16; i < 64; i++ {
			s0 := rotr(w[i-15], 7) ^ rotr(w[i-15], 18) ^ w[i-15]>>3
			s1 := rotr(w[i-2], 17) ^ rotr(w[i-2], 19) ^ w[i-2]>>10
			w[i] = w[i-16] + s0 + w[i-7] + s1
		}
		a, b, c, d, e, f, g, h := state[0], state[1], state[2], state[3], state[4], state[5], state[6], state[7]
		for i := range 64 {
			t1 := h + (rotr(e, 6) ^ rotr(e, 11) ^ rotr(e, 25)) + (e&f ^ ^e&g) + shaK[i] + w[i]
			t2 := (rotr(a, 2) ^ rotr(a, 13) ^ rotr(a, 22)) + (a&b ^ a&c ^ b&c)
			a, b, c, d, e, f, g, h = t1+t2, a, b, c, d+t1, e, f, g
		}
		for i, v := range [8]uint32{a, b, c, d, e, f, g, h} {
			state[i] += v
		}
	}
	digests[id] = state
}

func rotr(x uint32, n int) uint32 { return bits.RotateLeft32(x, -n) }
