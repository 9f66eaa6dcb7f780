package gpu

// ShortFloat is float32, or a float of 16 or 8 bits. A kernel that is generic over how its
// numbers are stored computes in float32, between [Widen] and [Narrow].
type ShortFloat interface {
	float32 | Float16 | BFloat16 | Float8E4M3 | Float8E5M2
}

// Widen returns v as a float32, which is exact.
func Widen[T ShortFloat](v T) float32 {
	switch v := any(v).(type) {
	case Float16:
		return v.Float32()
	case BFloat16:
		return v.Float32()
	case Float8E4M3:
		return v.Float32()
	case Float8E5M2:
		return v.Float32()
	}
	return any(v).(float32)
}

// Narrow rounds x to a T, as [ToFloat16] and its like do.
func Narrow[T ShortFloat](x float32) (v T) {
	switch any(v).(type) {
	case Float16:
		return any(ToFloat16(x)).(T)
	case BFloat16:
		return any(ToBFloat16(x)).(T)
	case Float8E4M3:
		return any(ToFloat8E4M3(x)).(T)
	case Float8E5M2:
		return any(ToFloat8E5M2(x)).(T)
	}
	return any(x).(T)
}
