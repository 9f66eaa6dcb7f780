package algo

import (
	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/cudaimpl"
	"github.com/weft-gpu/weft/internal/parallel"
)

func sortPassOnHost[K word](s *cuda.Stream, dst, src pairs[K], d digit[K]) error {
	return runOnHost(s, nil, func() error {
		return sortChunks(cudaimpl.Elems(dst.keys), cudaimpl.Elems(src.keys), cudaimpl.Elems(dst.values), cudaimpl.Elems(src.values), d)
	}, dst.keys, dst.values, src.keys.ReadOnly(), src.values.ReadOnly())
}

// sortChunks is a pass in which each worker counts, and then moves, one run of keys.
func sortChunks[K word](dst, src []K, dstValues, srcValues []uint32, d digit[K]) error {
	workers, words := workersFor(len(src)), len(srcValues)/max(len(src), 1)
	places := make([][radix]int, workers)
	err := parallel.Each("countDigits", workers, func(worker int) {
		lo, hi := share(worker, workers, len(src))
		counts := &places[worker]
		for _, v := range src[lo:hi] {
			counts[d.ofKey(d.keyer.key(v))]++
		}
	})
	if err != nil {
		return err
	}
	next := 0
	for digit := range radix {
		for worker := range places {
			places[worker][digit], next = next, next+places[worker][digit]
		}
	}
	return parallel.Each("moveKeys", workers, func(worker int) {
		lo, hi := share(worker, workers, len(src))
		places := &places[worker]
		for i, v := range src[lo:hi] {
			place := &places[d.ofKey(d.keyer.key(v))]
			at := *place
			dst[at], *place = v, at+1
			for w := range words {
				dstValues[at*words+w] = srcValues[(lo+i)*words+w]
			}
		}
	})
}
