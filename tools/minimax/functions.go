package main

import "math/big"

var (
	pi     = asin(half).mul(whole(6))
	ln2    = atanh(one.div(whole(3))).shift(1)
	rootPi = pi.sqrt()
)

func exp(x number) number {
	if x.negative() {
		return one.div(exp(x.neg()))
	}
	return series(one, func(k int) number { return x.div(whole(k)) })
}

func log(x number) number {
	m := number{fresh()}
	e := x.f.MantExp(m.f)
	return atanh(m.sub(one).div(m.add(one))).shift(1).add(ln2.mul(whole(e)))
}

func sin(x number) number {
	return series(x, func(k int) number { return x.mul(x).div(whole(-2 * k * (2*k + 1))) })
}

func cos(x number) number {
	return series(one, func(k int) number { return x.mul(x).div(whole(-2 * k * (2*k - 1))) })
}

func tan(x number) number  { return sin(x).div(cos(x)) }
func sinh(x number) number { return exp(x).sub(exp(x.neg())).shift(-1) }
func tanh(x number) number { return one.sub(two.div(exp(x.shift(1)).add(one))) }
func atan(x number) number { return asin(x.div(x.mul(x).add(one).sqrt())) }

func asin(x number) number {
	return series(x, func(k int) number {
		return x.mul(x).mul(whole((2*k - 1) * (2*k - 1))).div(whole(2 * k * (2*k + 1)))
	})
}

func atanh(x number) number {
	return series(x, func(k int) number { return x.mul(x).mul(whole(2*k - 1)).div(whole(2*k + 1)) })
}

// erfcx is exp(x²) erfc(x), for x >= 0: a series, then Laplace's continued fraction.
func erfcx(x number) number {
	square := x.mul(x)
	if x.less(whole(6)) {
		sum := series(x, func(k int) number { return square.shift(1).div(whole(2*k + 1)) })
		return exp(square).sub(sum.shift(1).div(rootPi))
	}
	tail := x
	for k := 200; k > 0; k-- {
		tail = x.add(whole(k).shift(-1).div(tail))
	}
	return one.div(tail.mul(rootPi))
}

func erfc(x number) number { return erfcx(x).div(exp(x.mul(x))) }
func erf(x number) number  { return one.sub(erfc(x)) }

// erfinv is Newton's method on log(erfc), which is concave, so that any start will do.
func erfinv(y number) number {
	goal := log(one.sub(y))
	x := goal.neg().sqrt().mul(y)
	for {
		scaled := erfcx(x)
		step := log(scaled).sub(x.mul(x)).sub(goal).mul(scaled).mul(rootPi).shift(-1)
		if x = x.add(step); step.abs().less(x.shift(-40)) {
			return x
		}
	}
}

// gamma is the integral that defines it, up to 64. For x near 1 the rest is below 2^-85.
func gamma(x number) number {
	end := whole(64)
	sum := series(one.div(x), func(k int) number { return end.div(x.add(whole(k))) })
	return sum.mul(exp(x.mul(log(end)).sub(end)))
}

// twoOverPi returns the integer part of 2^bits 2/π, by Machin's formula.
func twoOverPi(bits uint) *big.Int {
	unit := new(big.Int).Lsh(big.NewInt(1), bits+64)
	arccot := func(n int64) *big.Int {
		sum, power := new(big.Int), new(big.Int).Quo(unit, big.NewInt(n))
		for k := int64(1); power.Sign() != 0; k += 2 {
			sum.Add(sum, new(big.Int).Quo(power, big.NewInt(k)))
			power.Quo(power, big.NewInt(-n*n))
		}
		return sum
	}
	quarter := new(big.Int).Lsh(arccot(5), 2)
	quarter.Sub(quarter, arccot(239))
	return quarter.Quo(new(big.Int).Lsh(unit, bits-1), quarter)
}
