package main

import (
	"errors"
	"math/big"
	"slices"
)

// A sample says that the polynomial should be y at x, and what an error there costs.
type sample struct{ x, y, weight number }

// grid returns points between lo and hi that crowd at the ends, as the error's extremes do.
func grid(lo, hi number) []number {
	const n = 384
	points := make([]number, n)
	for i := range points {
		u := whole(2*i + 1).div(whole(2 * n))
		points[i] = lo.add(hi.sub(lo).mul(u).mul(u).mul(whole(3).sub(u.shift(1))))
	}
	return points
}

// fit returns coefficients of so many bits, lowest first, and their greatest weighted error.
// It rounds one at a time and fits the rest again, which makes up for most of the rounding.
func fit(samples []sample, terms int, bits uint) (coefficients []number, worst number, err error) {
	rest := slices.Clone(samples)
	for n := terms; n > 0; n-- {
		exact, err := remez(rest, n)
		if err != nil {
			return nil, zero, err
		}
		c := exact[0].round(bits, big.ToNearestEven)
		coefficients = append(coefficients, c)
		for i, s := range rest {
			rest[i] = sample{s.x, s.y.sub(c).div(s.x), s.weight.mul(s.x).abs()}
		}
	}
	errs := residuals(samples, coefficients)
	return coefficients, errs[largest(errs)].abs(), nil
}

// remez returns the polynomial whose greatest weighted error over the samples is least.
// That error is reached at terms+1 points, the reference, with alternating signs.
func remez(samples []sample, terms int) ([]number, error) {
	reference := make([]int, terms+1)
	for i := range reference {
		reference[i] = (3*i + 1) * len(samples) / (3 * len(reference))
	}
	for range 200 {
		coefficients, level := interpolate(samples, reference)
		errs := residuals(samples, coefficients)
		peak := largest(errs)
		if errs[peak].abs().less(level.add(level.shift(-10))) {
			return coefficients, nil
		}
		reference = exchange(reference, errs, peak)
	}
	return nil, errors.New("the Remez exchange doesn't converge")
}

// interpolate returns the polynomial whose errors at the reference alternate, and their size.
func interpolate(samples []sample, reference []int) (coefficients []number, level number) {
	n := len(reference)
	rows := make([][]number, n)
	sign := one
	for i, at := range reference {
		s, power := samples[at], one
		for range n - 1 {
			rows[i] = append(rows[i], power)
			power = power.mul(s.x)
		}
		rows[i] = append(rows[i], sign.div(s.weight), s.y)
		sign = sign.neg()
	}
	// The leading minors are Vandermonde determinants, so no pivot is zero.
	for i, pivot := range rows {
		for _, row := range rows[i+1:] {
			factor := row[i].div(pivot[i])
			for j := i; j <= n; j++ {
				row[j] = row[j].sub(factor.mul(pivot[j]))
			}
		}
	}
	solution := make([]number, n)
	for i, row := range slices.Backward(rows) {
		sum := row[n]
		for j := i + 1; j < n; j++ {
			sum = sum.sub(row[j].mul(solution[j]))
		}
		solution[i] = sum.div(row[i])
	}
	return solution[:n-1], solution[n-1].abs()
}

// exchange moves each point of the reference up to its local extreme, and brings
// in the peak, with the signs still alternating.
func exchange(reference []int, errs []number, peak int) []int {
	alike := func(i, j int) bool { return errs[i].negative() == errs[j].negative() }
	for i, at := range reference {
		for _, step := range []int{-1, 1} {
			for j := at; j >= 0 && j < len(errs) && alike(j, at); j += step {
				if errs[reference[i]].abs().less(errs[j].abs()) {
					reference[i] = j
				}
			}
		}
	}
	last := len(reference) - 1
	switch i, _ := slices.BinarySearch(reference, peak); {
	case i <= last && alike(peak, reference[i]):
		reference[i] = peak
	case i > 0 && alike(peak, reference[i-1]):
		reference[i-1] = peak
	case i == 0:
		return append([]int{peak}, reference[:last]...)
	default:
		return append(reference[1:], peak)
	}
	return reference
}

func residuals(samples []sample, coefficients []number) []number {
	errs := make([]number, len(samples))
	sum, product := fresh(), fresh()
	for i, s := range samples {
		sum.SetInt64(0)
		for _, c := range slices.Backward(coefficients) {
			sum.Add(product.Mul(sum, s.x.f), c.f)
		}
		errs[i] = s.y.sub(number{sum}).mul(s.weight)
	}
	return errs
}

func largest(errs []number) int {
	at, size := 0, zero
	for i, e := range errs {
		if e = e.abs(); size.less(e) {
			at, size = i, e
		}
	}
	return at
}
