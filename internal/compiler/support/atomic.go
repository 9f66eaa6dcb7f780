package support

// The hardware has no atomics for a thread's local memory, where a plain access will do.

func replace[T number](p *T, v T) T {
	old := *p
	*p = v
	return old
}

// update is for what has no instruction.
func update[T number](p *T, op operator, v T) T {
	for {
		old := VolatileLoad(p)
		if next := combine(op, old, v); SameBits(next, old) || SameBits(AtomCompareSwap(p, old, next), old) {
			return old
		}
	}
}

func (Number[T]) AtomicAdd(p *T, v T) T {
	switch {
	case IsLocal(p):
		return replace(p, *p+v)
	// In device memory the instruction takes denormals for zero. From 2^-101 up, v is too
	// large for one to change the sum, and too coarse for the sum to be one.
	case isFloat[T]() && isWord[T]() && !FastMath() && IsGlobal(p) && Unlikely(Abs32(float32(v)) < 0x1p-101):
		return update(p, sum, v)
	}
	return AtomAdd(p, v)
}

func (Number[T]) AtomicMin(p *T, v T) T {
	switch {
	case IsLocal(p):
		return replace(p, min(*p, v))
	case isFloat[T]() || !isWord[T]() && isPeers(p):
		return update(p, least, v)
	}
	return AtomMin(p, v)
}

func (Number[T]) AtomicMax(p *T, v T) T {
	switch {
	case IsLocal(p):
		return replace(p, max(*p, v))
	case isFloat[T]() || !isWord[T]() && isPeers(p):
		return update(p, greatest, v)
	}
	return AtomMax(p, v)
}

func (Integer[T]) AtomicAnd(p *T, v T) T {
	switch {
	case IsLocal(p):
		return replace(p, *p&v)
	case !isWord[T]() && isPeers(p):
		return update(p, and, v)
	}
	return AtomAnd(p, v)
}

func (Integer[T]) AtomicOr(p *T, v T) T {
	switch {
	case IsLocal(p):
		return replace(p, *p|v)
	case !isWord[T]() && isPeers(p):
		return update(p, or, v)
	}
	return AtomOr(p, v)
}

func (Integer[T]) AtomicXor(p *T, v T) T {
	switch {
	case IsLocal(p):
		return replace(p, *p^v)
	case !isWord[T]() && isPeers(p):
		return update(p, xor, v)
	}
	return AtomXor(p, v)
}

func (Number[T]) AtomicSwap(p *T, v T) T {
	if IsLocal(p) {
		return replace(p, v)
	}
	return AtomSwap(p, v)
}

func (Number[T]) AtomicCompareAndSwap(p *T, old, v T) bool {
	if !IsLocal(p) {
		return SameBits(AtomCompareSwap(p, old, v), old)
	}
	same := SameBits(*p, old)
	if same {
		*p = v
	}
	return same
}

// For package sync/atomic, a sequentially consistent fence before a relaxed access puts
// it in the one order that all threads see, and a fence after it acquires.

func acquired[T any](result T) T {
	FenceAcquire()
	return result
}

func (Integer[T]) OrderedAdd(p *T, v T) T {
	Fence()
	return acquired(Number[T]{}.AtomicAdd(p, v) + v)
}

func (n Integer[T]) OrderedAnd(p *T, v T) T {
	Fence()
	return acquired(n.AtomicAnd(p, v))
}

func (n Integer[T]) OrderedOr(p *T, v T) T {
	Fence()
	return acquired(n.AtomicOr(p, v))
}

func (Integer[T]) OrderedSwap(p *T, v T) T {
	Fence()
	return acquired(Number[T]{}.AtomicSwap(p, v))
}

func (Integer[T]) OrderedCompareAndSwap(p *T, old, v T) bool {
	Fence()
	return acquired(Number[T]{}.AtomicCompareAndSwap(p, old, v))
}

func (Integer[T]) OrderedLoad(p *T) T {
	Fence()
	return acquired(VolatileLoad(p))
}

func (Integer[T]) OrderedStore(p *T, v T) {
	Fence()
	VolatileStore(p, v)
}
