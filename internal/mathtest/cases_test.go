package mathtest

import "math"

// limits are the greatest errors allowed, in ULP.
type limits struct{ wide, narrow, fastNarrow float64 }

var cases = []struct {
	name   string
	f      function
	lo, hi float64 // where most arguments are drawn
	limits limits
	// Errors are in ULP of the result, or of floor if that is larger: a function
	// that crosses zero has no relative accuracy there.
	floor, fastFloor float64
}{
	{"Abs", fnAbs, -100, 100, limits{0, 0, 0}, 0, 0},
	{"Ceil", fnCeil, -100, 100, limits{0, 0, 0}, 0, 0},
	{"Floor", fnFloor, -100, 100, limits{0, 0, 0}, 0, 0},
	{"Round", fnRound, -100, 100, limits{0, 0, 0}, 0, 0},
	{"RoundToEven", fnRoundToEven, -100, 100, limits{0, 0, 0}, 0, 0},
	{"Trunc", fnTrunc, -100, 100, limits{0, 0, 0}, 0, 0},
	{"Sqrt", fnSqrt, 0, 1000, limits{0, 0, 2}, 0, 0},
	{"Cbrt", fnCbrt, 0, 1000, limits{8, 4, 16}, 0, 0},
	{"Rsqrt", fnRsqrt, 0, 1000, limits{8, 4, 16}, 0, 0},
	{"Exp", fnExp, -20, 20, limits{4, 2, 32}, 0, 0},
	{"Exp2", fnExp2, -20, 20, limits{8, 4, 16}, 0, 0},
	{"Expm1", fnExpm1, -20, 20, limits{8, 4, 16}, 0, 0},
	{"Log", fnLog, 0, 1000, limits{8, 4, 16}, 0, 1},
	{"Log2", fnLog2, 0, 1000, limits{8, 4, 16}, 0, 1},
	{"Log10", fnLog10, 0, 1000, limits{8, 4, 16}, 0, 1},
	{"Log1p", fnLog1p, -1, 10, limits{8, 4, 16}, 0, 0},
	{"Sin", fnSin, -math.Pi, math.Pi, limits{16, 2, 16}, 0, 1},
	{"Cos", fnCos, -math.Pi, math.Pi, limits{16, 2, 16}, 0, 1},
	{"Tan", fnTan, -1.5, 1.5, limits{32, 4, 256}, 0, 1},
	{"SincosSin", fnSincosSin, -math.Pi, math.Pi, limits{16, 2, 16}, 0, 1},
	{"SincosCos", fnSincosCos, -math.Pi, math.Pi, limits{16, 2, 16}, 0, 1},
	{"Asin", fnAsin, -1, 1, limits{8, 4, 16}, 0, 0},
	{"Acos", fnAcos, -1, 1, limits{16, 4, 16}, 0, 0},
	{"Atan", fnAtan, -10, 10, limits{8, 4, 16}, 0, 0},
	{"Atan2", fnAtan2, -10, 10, limits{8, 4, 16}, 0, 0},
	{"Sinh", fnSinh, -10, 10, limits{8, 4, 16}, 0, 0},
	{"Cosh", fnCosh, -10, 10, limits{8, 4, 16}, 0, 0},
	{"Tanh", fnTanh, -10, 10, limits{8, 2, 8192}, 0, 0},
	{"Asinh", fnAsinh, -10, 10, limits{8, 4, 16}, 0, 0},
	{"Acosh", fnAcosh, 1, 10, limits{8, 4, 16}, 0, 0},
	{"Atanh", fnAtanh, -1, 1, limits{8, 4, 16}, 0, 0},
	{"Erf", fnErf, -5, 5, limits{8, 4, 16}, 0, 0},
	{"Erfc", fnErfc, -5, 5, limits{16, 8, 64}, 0, 0},
	{"Erfinv", fnErfinv, -1, 1, limits{16, 8, 64}, 0, 0},
	{"Gamma", fnGamma, -10, 30, limits{64, 8, 256}, 0, 0},
	{"Lgamma", fnLgamma, -10, 30, limits{64, 16, 256}, 1, 1},
	{"LgammaSign", fnLgammaSign, -10, 30, limits{0, 0, 0}, 0, 0},
	{"Hypot", fnHypot, -10, 10, limits{8, 4, 16}, 0, 0},
	{"Pow", fnPow, -10, 10, limits{1024, 4, 256}, 0, 0},
	{"Mod", fnMod, -10, 10, limits{0, 0, 0}, 0, 0},
	{"Remainder", fnRemainder, -10, 10, limits{0, 0, 0}, 0, 0},
	{"Copysign", fnCopysign, -10, 10, limits{0, 0, 0}, 0, 0},
	{"Nextafter", fnNextafter, -10, 10, limits{0, 0, 0}, 0, 0},
	{"PowInt", fnPowInt, -10, 10, limits{1024, 1, 32}, 0, 0},
	{"FMA", fnFMA, -10, 10, limits{0, 0, 0}, 0, 0},
	{"Ldexp", fnLdexp, -1200, 1200, limits{0, 0, 0}, 0, 0},
	{"FrexpFraction", fnFrexpFraction, -10, 10, limits{0, 0, 0}, 0, 0},
	{"FrexpExponent", fnFrexpExponent, -10, 10, limits{0, 0, 0}, 0, 0},
	{"ModfInteger", fnModfInteger, -10, 10, limits{0, 0, 0}, 0, 0},
	{"ModfFraction", fnModfFraction, -10, 10, limits{0, 0, 0}, 0, 0},
	{"Classify", fnClassify, -10, 10, limits{0, 0, 0}, 0, 0},
	{"J0", fnJ0, -20, 20, limits{32, 0, 0}, 1, 1},
	{"J1", fnJ1, -20, 20, limits{32, 0, 0}, 1, 1},
	{"Y0", fnY0, 0, 20, limits{32, 0, 0}, 1, 1},
	{"Y1", fnY1, 0, 20, limits{32, 0, 0}, 1, 1},
	{"Jn", fnJn, -20, 20, limits{32, 0, 0}, 1, 1},
	{"Yn", fnYn, 0, 20, limits{32, 0, 0}, 1, 1},
	{"Erfcinv", fnErfcinv, 0, 2, limits{16, 0, 0}, 0, 0},
	{"Logb", fnLogb, -10, 10, limits{0, 0, 0}, 0, 0},
	{"Ilogb", fnIlogb, -10, 10, limits{0, 0, 0}, 0, 0},
	{"Pow10", fnPow10, -330, 330, limits{0, 0, 0}, 0, 0},
	{"Max", fnMax, -10, 10, limits{0, 0, 0}, 0, 0},
	{"Min", fnMin, -10, 10, limits{0, 0, 0}, 0, 0},
	{"Dim", fnDim, -10, 10, limits{0, 0, 0}, 0, 0},
}
