package main

// A polynomial P is named for its use and the width of its floats.
type polynomial struct {
	name   string
	width  int
	terms  int
	lo, hi float64
	form   form
}

// A form is the expression in which P is used.
type form struct {
	text string
	// at returns the ideal P(x), and the relative change in the result for a change of 1 in P(x).
	at func(x number) (y, weight number)
}

var polynomials = []polynomial{
	{"exp", 32, 5, -0.35, 0.35, expForm},
	{"exp", 64, 10, -0.3467, 0.3467, expForm},
	{"exp2", 32, 6, -0.501, 0.501, exp2Form},
	{"log", 32, 8, -0.293, 0.4143, logForm},
	{"log", 64, 7, 0, 0.02944, atanhForm("2 atanh(s) = 2s + s³ P(s²)", two, 0)},
	{"pow", 32, 4, 0, 0.02944, atanhForm("2 atanh(s)/ln 2 = 2s/ln 2 + s³ P(s²)", two.div(ln2), 0)},
	{"pow", 64, 7, 0, 0.02944, atanhForm("2 atanh(s) = 2s + 2s³/3 + s⁵ P(s²)", two, 1)},
	{"sin", 32, 3, 0, 0.63, oddForm("sin", sin)},
	{"sin", 64, 6, 0, 0.617, oddForm("sin", sin)},
	{"cos", 32, 4, 0, 0.63, cosForm},
	{"cos", 64, 7, 0, 0.617, cosForm},
	{"tan", 32, 6, 0, 0.63, oddForm("tan", tan)},
	{"asin", 32, 5, 0, 0.3137, oddForm("asin", asin)},
	{"asin", 64, 13, 0, 0.3165, oddForm("asin", asin)},
	{"atan", 32, 8, 0, 1, oddForm("atan", atan)},
	{"atan", 64, 19, 0, 1, oddForm("atan", atan)},
	{"sinh", 32, 5, 0, 4, oddForm("sinh", sinh)},
	{"sinh", 64, 7, 0, 1, oddForm("sinh", sinh)},
	{"tanh", 32, 5, 0, 0.3907, oddForm("tanh", tanh)},
	{"tanh", 64, 11, 0, 0.3907, oddForm("tanh", tanh)},
	{"erf", 32, 7, 0, 1, erfForm},
	{"erfTail", 32, 7, 0, 3, erfTailForm},
	{"erf", 64, 24, 0, 6, erfExponentForm},
	{"erfc", 32, 11, -1, 0.673, erfcForm("2", two)},
	{"erfc", 64, 22, -1, 0.75, erfcForm("4", whole(4))},
	{"erfinv", 32, 9, 0, 4, erfinvForm("erfinv(x) = x P(w)", func(w number) number { return w })},
	{"erfinvTail", 32, 10, -1, 1, erfinvForm("erfinv(x) = x P(√w - 3)", func(t number) number {
		return t.add(whole(3)).mul(t.add(whole(3)))
	})},
	{"gamma", 32, 8, -0.5, 0.5, gammaForm},
}

var expForm = form{"exp(x) = 1 + x + x² P(x)", func(x number) (y, weight number) {
	f := exp(x)
	return f.sub(one).sub(x).div(x.mul(x)), x.mul(x).div(f)
}}

var exp2Form = form{"2^x = 1 + x P(x)", func(x number) (y, weight number) {
	f := exp(x.mul(ln2))
	return f.sub(one).div(x), x.div(f)
}}

var logForm = form{"log(1+x) = x + x² P(x)", func(x number) (y, weight number) {
	f := log(one.add(x))
	return f.sub(x).div(x.mul(x)), x.mul(x).div(f)
}}

// atanhForm is for scale times atanh, without its first term and so many more.
func atanhForm(text string, scale number, more int) form {
	return form{text, func(z number) (y, weight number) {
		power := z.sqrt()
		f := atanh(power)
		rest := f
		for k := range more + 1 {
			rest = rest.sub(power.div(whole(2*k + 1)))
			power = power.mul(z)
		}
		return rest.mul(scale).div(power), power.div(f.mul(scale))
	}}
}

func oddForm(name string, function func(number) number) form {
	return form{name + "(x) = x + x³ P(x²)", func(z number) (y, weight number) {
		x := z.sqrt()
		f := function(x)
		return f.sub(x).div(x.mul(z)), x.mul(z).div(f)
	}}
}

var cosForm = form{"cos(x) = 1 + x² P(x²)", func(z number) (y, weight number) {
	f := cos(z.sqrt())
	return f.sub(one).div(z), z.div(f)
}}

var erfForm = form{"erf(x) = x + x P(x²)", func(z number) (y, weight number) {
	x := z.sqrt()
	f := erf(x)
	return f.div(x).sub(one), x.div(f)
}}

var erfTailForm = form{"erf(1+x) = 1 - 2^P(x)", func(x number) (y, weight number) {
	c := erfc(one.add(x))
	return log(c).div(ln2), c.mul(ln2).div(one.sub(c))
}}

var erfExponentForm = form{"erf(x) = 1 - exp(-x - x P(x))", func(x number) (y, weight number) {
	c := erfc(x)
	return log(c).neg().div(x).sub(one), c.mul(x).div(one.sub(c))
}}

func erfcForm(text string, k number) form {
	return form{"erfc(x) = exp(-x²) P((x-" + text + ")/(x+" + text + ")) / (x+" + text + ")", func(t number) (y, weight number) {
		x := k.mul(one.add(t)).div(one.sub(t))
		y = erfcx(x).mul(x.add(k))
		return y, one.div(y)
	}}
}

func erfinvForm(text string, w func(number) number) form {
	return form{text + ", where w = -log(1-x²)", func(t number) (y, weight number) {
		x := one.sub(exp(w(t).neg())).sqrt()
		y = erfinv(x).div(x)
		return y, one.div(y)
	}}
}

var gammaForm = form{"1/Γ(1+x) = 1 + x P(x)", func(x number) (y, weight number) {
	g := gamma(one.add(x))
	return one.div(g).sub(one).div(x), x.mul(g)
}}
