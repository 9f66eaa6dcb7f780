package main

import (
	"cmp"
	"fmt"
	"math"
)

// rope describes the rotary position embedding, which turns each pair of a query's or a key's
// channels by an angle that grows with the token's position.
type rope struct {
	Kind    string  `json:"rope_type"`
	OldKind string  `json:"type"`
	Theta   float64 `json:"rope_theta"`
	Share   float64 `json:"partial_rotary_factor"`

	// A scaled embedding stretches the positions that the model was trained on by a factor.
	Trained float64 `json:"original_max_position_embeddings"`
	Factor  float64 `json:"factor"`

	// Llama 3 and YaRN stretch only the pairs that turn few times in those positions.
	LowTurns  float64 `json:"low_freq_factor"`
	HighTurns float64 `json:"high_freq_factor"`
	SlowTurns float64 `json:"beta_slow"`
	FastTurns float64 `json:"beta_fast"`
	Truncate  *bool   `json:"truncate"`
	Gain      float64 `json:"attention_factor"`
	Weight    float64 `json:"mscale"`
	Divisor   float64 `json:"mscale_all_dim"`
}

func (r *rope) check() error {
	switch r.Kind {
	case "default", "dynamic": // which differ only past the model's last position
		r.Factor = 1
	case "linear", "llama3", "yarn":
	default:
		return fmt.Errorf("the RoPE type %q is none of default, linear, dynamic, llama3 and yarn", r.Kind)
	}
	switch {
	case r.Share != 1:
		return fmt.Errorf("partial_rotary_factor is %v, and must be 1", r.Share)
	case r.Theta <= 1 || r.Factor < 1:
		return fmt.Errorf("RoPE's theta is %v and its factor %v, and they must be above 1 and at least 1", r.Theta, r.Factor)
	case r.Kind == "llama3" && r.HighTurns <= r.LowTurns:
		return fmt.Errorf("high_freq_factor is %v, and must be above low_freq_factor, %v", r.HighTurns, r.LowTurns)
	}
	return nil
}

// turn is the cosine and the sine of an angle.
type turn struct{ Cos, Sin float32 }

// table has a row for each position, of width turns. Only the first of them are for the head's pairs.
func (r *rope) table(positions, pairs, width int) []turn {
	table, gain := make([]turn, positions*width), r.gain()
	for i := range pairs {
		rate := math.Pow(r.Theta, -float64(i)/float64(pairs))
		stretched := min(max(r.stretched(rate, i, pairs), 0), 1)
		rate *= 1 - stretched + stretched/r.Factor
		for p := range positions {
			// The models were trained on angles that are rounded so.
			sin, cos := math.Sincos(float64(float32(p) * float32(rate)))
			table[p*width+i] = turn{float32(gain * cos), float32(gain * sin)}
		}
	}
	return table
}

// stretched says how much of the factor applies to pair i: none up to 0, and all from 1.
func (r *rope) stretched(rate float64, i, pairs int) float64 {
	switch r.Kind {
	case "llama3":
		return (r.HighTurns - r.Trained*rate/(2*math.Pi)) / (r.HighTurns - r.LowTurns)
	case "yarn":
		pairWith := func(turns float64) float64 {
			return float64(pairs) * math.Log(r.Trained/(2*math.Pi*turns)) / math.Log(r.Theta)
		}
		first, last := pairWith(cmp.Or(r.FastTurns, 32)), pairWith(cmp.Or(r.SlowTurns, 1))
		if r.Truncate == nil || *r.Truncate {
			first, last = math.Floor(first), math.Ceil(last)
		}
		first, last = max(first, 0), min(last, float64(2*pairs-1))
		return (float64(i) - first) / cmp.Or(last-first, 0.001)
	}
	return 1
}

// gain is YaRN's scale for queries and keys.
func (r *rope) gain() float64 {
	of := func(weight float64) float64 { return 1 + 0.1*weight*math.Log(r.Factor) }
	switch {
	case r.Kind != "yarn":
		return 1
	case r.Weight != 0 && r.Divisor != 0:
		return cmp.Or(r.Gain, of(r.Weight)/of(r.Divisor))
	}
	return cmp.Or(r.Gain, of(1))
}
