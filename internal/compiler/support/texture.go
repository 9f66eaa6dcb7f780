package support

import "unsafe"

// An instruction needs its geometry and size as constants. They usually are, and then
// one case is left of each switch here.

// The numbers of cpu.Geometry.
const (
	plain1D = iota + 2
	plain2D
	plain3D
	layered1D
	layered2D
	cube
	layeredCube
)

func SampleTexture(t unsafe.Pointer, geometry int, x, y, z float32, layer int32, level float32) [4]uint32 {
	switch geometry {
	case plain1D:
		return Tex(t, plain1D, x, y, z, layer, level)
	case plain2D:
		return Tex(t, plain2D, x, y, z, layer, level)
	case plain3D:
		return Tex(t, plain3D, x, y, z, layer, level)
	case layered1D:
		return Tex(t, layered1D, x, y, z, layer, level)
	case layered2D:
		return Tex(t, layered2D, x, y, z, layer, level)
	case cube:
		return Tex(t, cube, x, y, z, layer, level)
	default:
		return Tex(t, layeredCube, x, y, z, layer, level)
	}
}

// surfaceAccess is a load or a store of one element.
type surfaceAccess struct {
	surface unsafe.Pointer
	x, y, z int32
	stores  bool
	words   [4]uint32
}

func LoadSurface(s unsafe.Pointer, geometry int, size, x, y, z int32) [4]uint32 {
	return surfaceAccess{surface: s, x: x, y: y, z: z}.inGeometry(geometry, size)
}

func StoreSurface(s unsafe.Pointer, geometry int, size, x, y, z int32, words [4]uint32) {
	surfaceAccess{s, x, y, z, true, words}.inGeometry(geometry, size)
}

func (a surfaceAccess) inGeometry(geometry int, size int32) [4]uint32 {
	switch geometry {
	case plain1D:
		return a.ofSize(plain1D, size)
	case plain2D:
		return a.ofSize(plain2D, size)
	case plain3D:
		return a.ofSize(plain3D, size)
	case layered1D:
		return a.ofSize(layered1D, size)
	default:
		return a.ofSize(layered2D, size)
	}
}

func (a surfaceAccess) ofSize(geometry int, size int32) [4]uint32 {
	switch size {
	case 1:
		return a.run(geometry, 1)
	case 2:
		return a.run(geometry, 2)
	case 4:
		return a.run(geometry, 4)
	case 8:
		return a.run(geometry, 8)
	default:
		return a.run(geometry, 16)
	}
}

func (a surfaceAccess) run(geometry int, size int32) [4]uint32 {
	if !a.stores {
		return SurfaceLoad(a.surface, geometry, size, a.x*size, a.y, a.z)
	}
	SurfaceStore(a.surface, geometry, size, a.x*size, a.y, a.z, a.words)
	return a.words
}
