package main

import "math/big"

// precision is in bits. It leaves room for the cancellation in the functions'
// definitions and in the systems of equations.
const precision = 256

// A number is an immutable big.Float. No arithmetic here is the host's, so the
// output is the same everywhere.
type number struct{ f *big.Float }

func fresh() *big.Float    { return new(big.Float).SetPrec(precision) }
func num(x float64) number { return number{fresh().SetFloat64(x)} }
func whole(n int) number   { return number{fresh().SetInt64(int64(n))} }

var zero, half, one, two = num(0), num(0.5), num(1), num(2)

func (x number) add(y number) number { return number{fresh().Add(x.f, y.f)} }
func (x number) sub(y number) number { return number{fresh().Sub(x.f, y.f)} }
func (x number) mul(y number) number { return number{fresh().Mul(x.f, y.f)} }
func (x number) div(y number) number { return number{fresh().Quo(x.f, y.f)} }
func (x number) neg() number         { return number{fresh().Neg(x.f)} }
func (x number) abs() number         { return number{fresh().Abs(x.f)} }
func (x number) sqrt() number        { return number{fresh().Sqrt(x.f)} }
func (x number) shift(n int) number  { return number{fresh().SetMantExp(x.f, n)} }
func (x number) less(y number) bool  { return x.f.Cmp(y.f) < 0 }
func (x number) negative() bool      { return x.f.Sign() < 0 }

// round keeps so many significant bits.
func (x number) round(bits uint, mode big.RoundingMode) number {
	return number{fresh().Set(new(big.Float).SetPrec(bits).SetMode(mode).Set(x.f))}
}

// series adds terms until they no longer count. Term k is term k-1 times ratio(k).
func series(first number, ratio func(k int) number) number {
	sum, term := first, first
	for k := 1; sum.abs().shift(-precision).less(term.abs()); k++ {
		term = term.mul(ratio(k))
		sum = sum.add(term)
	}
	return sum
}
