package support

// Muster ends the thread if another of its block has ended. What follows would wait for that one, or follow its addresses.
func Muster() {
	if Unlikely(VoteAny(allLanes, BarrierCount(true) != uint32(Register(blockSizeX)))) {
		endTogether()
	}
}

// PollAsBlock is Poll for all the threads of a block at once, so that all end or none.
func PollAsBlock() {
	// The vote changes nothing, but shows ptxas that the warp stays together.
	if VoteAny(allLanes, BarrierAny(hasFailed())) {
		endTogether()
	}
}

// endTogether is for all the lanes that are left. If ptxas had to add the wait, it might make every product wait.
func endTogether() {
	if Slots() > 0 {
		AwaitProducts(0)
	}
	endThread()
}

func Convene() { WarpBarrier(allLanes) }

func (n Number[T]) AddIf(ok bool, p *T, v T) {
	if ok {
		n.AtomicAdd(p, v)
	}
}

// Most GPUs can't multiply floats of 8 bits. So these widen each half of each word to float16, which is exact, and add both products.

func MultiplyE5M2(a [4]uint32, b [2]uint32, c [4]float32) [4]float32 {
	return multiplyBytes(a, b, c, false)
}
func MultiplyE4M3(a [4]uint32, b [2]uint32, c [4]float32) [4]float32 {
	return multiplyBytes(a, b, c, true)
}

func multiplyBytes(a [4]uint32, b [2]uint32, c [4]float32, isE4M3 bool) [4]float32 {
	return multiplyHalfOf(a, b, multiplyHalfOf(a, b, c, 0, isE4M3), 16, isE4M3)
}

func multiplyHalfOf(a [4]uint32, b [2]uint32, c [4]float32, shift uint32, isE4M3 bool) [4]float32 {
	left := [4]uint32{widenBytes(a[0]>>shift, isE4M3), widenBytes(a[1]>>shift, isE4M3), widenBytes(a[2]>>shift, isE4M3), widenBytes(a[3]>>shift, isE4M3)}
	return MultiplyHalf(left, [2]uint32{widenBytes(b[0]>>shift, isE4M3), widenBytes(b[1]>>shift, isE4M3)}, c)
}

func widenBytes(x uint32, isE4M3 bool) uint32 {
	if isE4M3 {
		return WidenE4M3s(uint16(x))
	}
	return WidenE5M2s(uint16(x))
}
