package intrinsic

// bothWidths are the functions that package support has for math and for math32, with
// the width after the name. Those of math that are missing here are compiled from their
// Go source, which is the same for every GOARCH. One with assembly behind it needs a row.
var bothWidths = []string{
	"Abs", "Acos", "Acosh", "Asin", "Asinh", "Atan", "Atan2", "Atanh", "Cbrt", "Ceil", "Copysign", "Cos", "Cosh", "Erf", "Erfc",
	"Exp", "Exp2", "Expm1", "FMA", "Floor", "Frexp", "Hypot", "Ldexp", "Log", "Log10", "Log1p", "Log2", "Mod", "Pow",
	"Remainder", "Round", "RoundToEven", "Sin", "Sincos", "Sinh", "Sqrt", "Tan", "Tanh", "Trunc",
}

var (
	mathRows   = named(bothWidths, "64")
	math32Rows = named(append([]string{"Erfinv", "Gamma", "Lgamma", "PowInt", "Rsqrt"}, bothWidths...), "32")
)

func named(names []string, suffix string) rows {
	all := rows{}
	for _, name := range names {
		all[name] = pure(name + suffix)
	}
	return all
}

// The functions on uint, and the narrower ones that are missing, call these.
var bitsRows = func() rows {
	all := named([]string{"Reverse8", "Reverse16", "Reverse32", "Reverse64", "ReverseBytes32", "ReverseBytes64", "RotateLeft32", "Mul64"}, "")
	for width, suffix := range map[int64]string{8: "8", 16: "16", 32: "32", 64: "64"} {
		counts := []string{"Len", "OnesCount", "TrailingZeros"}
		if width >= 32 {
			counts = append(counts, "LeadingZeros")
		}
		for _, count := range counts {
			all[count+suffix] = ranged(count+suffix, 0, width)
		}
	}
	return all
}()
