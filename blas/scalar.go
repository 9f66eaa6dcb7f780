package blas

// pick returns the one of the pointers whose type is asked for. It is how generic
// code reaches what exists once for each element type.
func pick[P any](pointers ...any) *P {
	for _, p := range pointers {
		if p, ok := p.(*P); ok {
			return p
		}
	}
	panic("blas: nothing serves the element type")
}

// byWidth chooses by the type of T's real part, which Go has no way to name.
func byWidth[T Scalar, F any](single, double F) F {
	switch any((*T)(nil)).(type) {
	case *float32, *complex64:
		return single
	}
	return double
}

func isComplex[T any]() bool {
	switch any((*T)(nil)).(type) {
	case *complex64, *complex128:
		return true
	}
	return false
}

func conj[T Scalar](v T) T {
	one := [1]T{v}
	conjugate(one[:])
	return one[0]
}

func conjugate[T Scalar](values []T) {
	switch values := any(values).(type) {
	case []complex64:
		for i, v := range values {
			values[i] = complex(real(v), -imag(v))
		}
	case []complex128:
		for i, v := range values {
			values[i] = complex(real(v), -imag(v))
		}
	}
}

func realPart[T Scalar](v T) T {
	switch p := any(&v).(type) {
	case *complex64:
		*p = complex(real(*p), 0)
	case *complex128:
		*p = complex(real(*p), 0)
	}
	return v
}

// fromReal returns v as a T, to which Go has no conversion.
func fromReal[T Scalar](v float64) (t T) {
	switch p := any(&t).(type) {
	case *float32:
		*p = float32(v)
	case *float64:
		*p = v
	case *complex64:
		*p = complex(float32(v), 0)
	case *complex128:
		*p = complex(v, 0)
	}
	return t
}

func toReal[R Real, T Complex](v T) R { return R(real(complex128(v))) }

// times returns factor·v. A complex one would make a NaN of an infinite v's other part.
func times[T Scalar](factor, v T) T {
	if factor == 1 {
		return v
	}
	return factor * v
}
