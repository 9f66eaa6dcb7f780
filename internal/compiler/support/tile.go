package support

import "unsafe"

// The layouts of tiles are described in package gpu.

// LoadFragment takes a slice as its three parts.
func LoadFragment(m *uint16, _, _, stride int, transposed bool) [4]uint32 {
	lane := LaneID() & 31
	if IsShared(m) {
		row := at(m, int(lane%16*uint32(stride)+lane/16*8))
		if transposed {
			return LoadMatricesTransposed(row)
		}
		return LoadMatrices(row)
	}
	across, along := stride, 1
	if transposed {
		across, along = 1, stride
	}
	first := at(m, int(lane/4)*across+int(lane%4*2)*along)
	return [4]uint32{
		pair(first, along, transposed), pair(at(first, 8*stride), along, transposed),
		pair(at(first, 8), along, transposed), pair(at(first, 8*stride+8), along, transposed),
	}
}

func pair(p *uint16, along int, apart bool) uint32 {
	if apart {
		return uint32(*p) | uint32(*at(p, along))<<16
	}
	return *(*uint32)(unsafe.Pointer(p))
}

// MultiplyHalves and MultiplyBrains take the left and right halves of b and c apart.
func MultiplyHalves(_ uint16, a [4]uint32, b, b2 [2]uint32, c, c2 [4]float32) (left, right [4]float32) {
	if AtLeast(80) {
		return MultiplyHalf(a, b, c), MultiplyHalf(a, b2, c2)
	}
	first, second := [2]uint32{a[0], a[1]}, [2]uint32{a[2], a[3]}
	left, right = MultiplyHalf8(first, b[0], c), MultiplyHalf8(first, b2[0], c2)
	return MultiplyHalf8(second, b[1], left), MultiplyHalf8(second, b2[1], right)
}

func MultiplyBrains(_ uint16, a [4]uint32, b, b2 [2]uint32, c, c2 [4]float32) (left, right [4]float32) {
	return MultiplyBrain(a, b, c), MultiplyBrain(a, b2, c2)
}
