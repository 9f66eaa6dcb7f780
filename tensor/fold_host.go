package tensor

import "slices"

// foldTiles makes the loop of such a kernel. Combine adds each of some terms to its own total.
func foldTiles[V any](j *job, identity V, combine func(totals, terms []V), load func(at *spot) []V, finish func(memory []byte, offset int, k *track, totals []V)) func(int) {
	p, f, dst := &j.plan, &j.folding, portOf[V](j, 0)
	if f.resumes {
		load = portOf[V](j, 1).read
	}
	if f.partial {
		finish = scatter[V]
	}
	var at spot
	all := slices.Repeat([]V{identity}, 3*p.width)
	identities, totals, subtotals := all[:p.width], all[p.width:][:p.width], all[2*p.width:]
	return func(unit int) {
		output, part, tile := f.locate(p, unit)
		first, end := part*f.each, min((part+1)*f.each, f.steps)
		add := func(dst []V, from int) {
			copy(dst, identities)
			for step := from; step < min(from+hostSteps, end); step++ {
				at = f.spot(p, output*f.depth, step, tile, 0)
				combine(dst, load(&at))
			}
		}
		add(totals, first)
		for from := first + hostSteps; from < end; from += hostSteps {
			add(subtotals, from)
			combine(totals, subtotals)
		}
		at = p.spot(output*f.depth, tile, 0)
		results := totals[:at.len()]
		for f.alongRows && len(results) > 1 {
			half := (len(results) + 1) / 2
			combine(results, results[half:])
			results = results[:half]
		}
		finish(dst.memory, at.offsets[0]+part*f.partStride, dst.track, results)
	}
}
