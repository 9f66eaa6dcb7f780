package cpu

import "math"

// Geometry says how a texture or surface is addressed, on either device. The
// compiler's support/texture.go knows these numbers.
type Geometry int

// The geometries. That of a zero Texture is none of them.
const (
	Linear Geometry = iota + 1
	Plain1D
	Plain2D
	Plain3D
	Layered1D
	Layered2D
	Cube
	LayeredCube
)

// AddressMode says what lies outside a texture.
type AddressMode uint8

// The address modes.
const (
	Clamp AddressMode = iota
	Border
	Wrap
	Mirror
)

// Texture is a texture or a surface of the CPU device.
type Texture struct {
	Geometry Geometry
	Format   Format
	Levels   []Level

	// Integer returns integers as they are, and not scaled to a float.
	Integer          bool
	SRGB, Normalized bool
	Address          [3]AddressMode
	Border           [4]float32
	// Blend filters between elements, and BlendLevels between levels.
	Blend, BlendLevels bool
	// MinLevel and MaxLevel lie within Levels.
	LevelBias, MinLevel, MaxLevel float32
}

// A GPU's weights have 8 fractional bits.
const (
	weightBits = 8
	weightOne  = 1 << weightBits
)

// Fetch returns an element of a Linear texture.
func (t *Texture) Fetch(i int) [4]uint32 { return t.read(&t.Levels[0], i, 0, 0) }

// Sample returns the bits of each channel at a position.
func (t *Texture) Sample(at [3]float32, layer int, level float32) [4]uint32 {
	if t.Geometry == Cube || t.Geometry == LayeredCube {
		var face int
		at, face = onCube(at)
		layer = 6*layer + face
	}
	if len(t.Levels) == 1 {
		return t.sampleLevel(&t.Levels[0], at, layer)
	}
	if level += t.LevelBias; !(level > t.MinLevel) { // a NaN too
		level = t.MinLevel
	}
	fixed := int(min(level, t.MaxLevel) * weightOne)
	if !t.BlendLevels {
		return t.sampleLevel(&t.Levels[(fixed+weightOne/2)>>weightBits], at, layer)
	}
	i, weight := fixed>>weightBits, float32(fixed%weightOne)/weightOne
	var sum blend
	sum.add(t.sampleLevel(&t.Levels[i], at, layer), 1-weight)
	if weight > 0 {
		sum.add(t.sampleLevel(&t.Levels[i+1], at, layer), weight)
	}
	return sum.words()
}

// onCube returns where a direction meets a cube, with coordinates from 0 to 1.
func onCube(direction [3]float32) (at [3]float32, face int) {
	x, y, z := direction[0], direction[1], direction[2]
	var s, t, major float32
	switch ax, ay, az := max(x, -x), max(y, -y), max(z, -z); {
	case ax > ay && ax > az:
		face, major, s, t = 0, x, -z/x, -y/ax
	case ay > az:
		face, major, s, t = 2, y, x/ay, z/y
	default:
		face, major, s, t = 4, z, x/z, -y/az
	}
	if major < 0 {
		face++
	}
	return [3]float32{(s + 1) / 2, (t + 1) / 2}, face
}

// taps are the elements along one axis that a sample takes. An index of -1 is the border.
type taps struct {
	n      int
	index  [2]int
	weight [2]float32
}

func single(i int) taps { return taps{1, [2]int{i}, [2]float32{1}} }

func (t *Texture) sampleLevel(l *Level, at [3]float32, layer int) [4]uint32 {
	x, y, z := t.taps(l, 0, at[0]), single(0), single(layer)
	if t.Geometry != Plain1D && t.Geometry != Layered1D {
		y = t.taps(l, 1, at[1])
	}
	if t.Geometry == Plain3D {
		z = t.taps(l, 2, at[2])
	}
	if !t.Blend {
		return t.readOrBorder(l, x.index[0], y.index[0], z.index[0])
	}
	var sum blend
	for k := range z.n {
		for j := range y.n {
			for i := range x.n {
				sum.add(t.readOrBorder(l, x.index[i], y.index[j], z.index[k]), x.weight[i]*y.weight[j]*z.weight[k])
			}
		}
	}
	return sum.words()
}

func (t *Texture) readOrBorder(l *Level, x, y, z int) [4]uint32 {
	if x|y|z < 0 {
		return (*blend)(&t.Border).words()
	}
	return t.read(l, x, y, z)
}

func (t *Texture) taps(l *Level, axis int, coordinate float32) taps {
	size, mode, x := l.Size[axis], t.Address[axis], float64(coordinate)
	if mode == Wrap || mode == Mirror {
		x -= 2 * math.Floor(x/2) // both repeat after two widths
	}
	if t.Normalized {
		x *= float64(size)
	}
	if math.IsNaN(x) {
		x = 0
	}
	x = min(max(x, -2), float64(2*size+2)) // beyond that nothing changes
	if !t.Blend {
		return single(mode.apply(int(math.Floor(x)), size))
	}
	fixed := int(math.Floor((x-0.5)*weightOne + 0.5))
	i, weight := fixed>>weightBits, float32(fixed&(weightOne-1))/weightOne
	if weight == 0 {
		return single(mode.apply(i, size))
	}
	return taps{2, [2]int{mode.apply(i, size), mode.apply(i+1, size)}, [2]float32{1 - weight, weight}}
}

// apply brings an index, which is at least -1 if the mode repeats, into range.
func (m AddressMode) apply(i, size int) int {
	switch {
	case 0 <= i && i < size:
		return i
	case m == Border:
		return -1
	case m == Wrap:
		return (i + size) % size
	case m == Mirror:
		i = (i + 2*size) % (2 * size)
		return min(i, 2*size-1-i)
	}
	return min(max(i, 0), size-1)
}

// blend is a weighted sum of samples.
type blend [4]float32

func (b *blend) add(words [4]uint32, weight float32) {
	for i, w := range words {
		b[i] += weight * math.Float32frombits(w)
	}
}

func (b *blend) words() (words [4]uint32) {
	for i, x := range b {
		words[i] = math.Float32bits(x)
	}
	return words
}
