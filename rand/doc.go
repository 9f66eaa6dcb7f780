// Package rand makes pseudorandom numbers on a device. They are not for secrets.
//
// [Bits], [Uniform], [Normal] and [LogNormal] fill a slice, through cuRAND on a GPU:
//
//	err := rand.Normal(s, weights, seed, 0, 0.02)
//
// A [Philox] gives each thread of a kernel numbers of its own:
//
//	for i := range t.Each(len(paths)) {
//		r := rand.NewPhilox(seed, uint64(i))
//		paths[i] = walk(&r)
//	}
//
// # Fills
//
// A fill keeps no state. Element i depends only on the seed and i, so each fill that
// should differ needs another seed, and a graph's replay repeats its numbers. Any two
// seeds give unrelated numbers, 1 and 2 too. Fills and a Philox with the same seed
// draw on the same bits.
//
// The numbers are those of cuRAND's generator CURAND_RNG_PSEUDO_PHILOX4_32_10, on
// either device: exactly for Bits and Uniform, and to rounding for the others.
//
// Any goroutine may call a fill. It is queued on a stream, within automatic ordering.
// cuRAND loads at the first one on a GPU. If it is missing, the error says how to
// install it and matches [ErrNotFound]. A Philox needs no library.
package rand

//go:generate go tool weft gen

// cuRAND's order of numbers is repeated in Go kernels. They serve the CPU device, the ends and
// views that cuRAND can't fill, and captures, whose replays would otherwise share a generator's
// state.
