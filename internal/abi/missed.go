package abi

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
)

// VariantName returns a variant's name for people, such as "fast".
func (k *Kernel) VariantName(variant int) string {
	if variant == k.General() {
		return "general"
	}
	return strings.TrimPrefix(k.Variants[variant].Entry, k.Variants[k.General()].Entry+"_")
}

// Slices says what an argument buffer doesn't of a launch's slices, by their indices in Params.
type Slices struct {
	Len     func(param int) int
	Overlap func(param, other int) bool
}

// Missed says why a launch took a variant and none before it, or returns "" if none is faster.
func (k *Kernel) Missed(taken int, args []byte, shape *Shape, views Slices) string {
	if taken == 0 {
		return ""
	}
	if why := k.notPlain(args, shape, views); why != "" {
		return why
	}
	if k.Tiles.Maps != nil {
		return k.VariantName(0) + " assumes " + EngineConditions
	}
	results := make(results, len(k.Steps))
	results.compute(k.Steps, args, shape) // Arguments come before any step that can overflow.
	isForOtherValues := func(v Variant) bool {
		return slices.ContainsFunc(v.Conditions, func(c Condition) bool { return c.Test == Equal && results[c.X] != c.N })
	}
	isListed := func(v Variant) bool {
		return slices.ContainsFunc(v.Conditions, func(c Condition) bool { return c.Test == Equal }) && !isForOtherValues(v)
	}
	// Variants for other values are no loss if there is one for these, and otherwise one speaks for all.
	quiet := slices.ContainsFunc(k.Variants, isListed)
	var reasons []string
	for i, v := range k.Variants[:taken] {
		if isForOtherValues(v) {
			if quiet {
				continue
			}
			quiet = true
		}
		if unmet := k.Unmet(i, args, shape); unmet != "" {
			reasons = append(reasons, k.VariantName(i)+" assumes that "+unmet)
		}
	}
	return strings.Join(reasons, "; ")
}

// notPlain returns a way in which a launch isn't plain, or "".
func (k *Kernel) notPlain(args []byte, shape *Shape, views Slices) string {
	for i, p := range k.Params {
		at := p.Offset + 16 // of the first integer that must be small
		if p.Small {
			at = p.Offset
		}
		for ; at < p.Offset+p.Size && (p.Small || p.Kind == SliceParam); at += 8 {
			if n := int64(binary.LittleEndian.Uint64(args[at:])); n < 0 || n > FastLimit {
				return fmt.Sprintf("%s is %d, which is not from 0 to %d", k.argumentAt(at), n, FastLimit)
			}
		}
		if p.Kind != SliceParam {
			continue
		}
		if n := views.Len(i); n > FastLimit {
			return fmt.Sprintf("%s has %d elements, which is over %d", p.Name, n, FastLimit)
		}
		for j, other := range k.Params[:i] {
			if other.Kind == SliceParam && (p.Writes || other.Writes) && views.Overlap(i, j) {
				return fmt.Sprintf("%s overlaps %s, and the kernel writes one of them", other.Name, p.Name)
			}
		}
	}
	threads := 1.0 // which may pass an int64
	for i := range shape.Blocks {
		threads *= float64(shape.Blocks[i]) * float64(shape.Threads[i])
	}
	if threads > FastLimit {
		return fmt.Sprintf("the grid has %.0f threads, which is over %d", threads, FastLimit)
	}
	return ""
}
