package texture

import (
	"cmp"
	"fmt"

	"github.com/weft-gpu/weft/internal/backend/driver"
	"github.com/weft-gpu/weft/internal/core/memory"
	"github.com/weft-gpu/weft/internal/core/order"
	"github.com/weft-gpu/weft/internal/cpu"
	"github.com/weft-gpu/weft/sys/cu"
)

// limit is an attribute of a GPU, and its value on the CPU device. That is a
// recent GPU's, so that what runs here runs there. The zero limit bounds nothing.
type limit struct {
	attribute cu.CUdevice_attribute
	onCPU     int
}

// bounds limit a width, a height, and a depth or number of layers.
type bounds [3]limit

var (
	textureBounds = map[cpu.Geometry]bounds{
		cpu.Plain1D: {{cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH, 131072}},
		cpu.Plain2D: {
			{cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH, 131072},
			{cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT, 65536},
		},
		cpu.Plain3D: {
			{cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH, 16384},
			{cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT, 16384},
			{cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH, 16384},
		},
		cpu.Layered1D: {
			{cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_WIDTH, 32768},
			{},
			{cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_LAYERS, 2048},
		},
		cpu.Layered2D: {
			{cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_WIDTH, 32768},
			{cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_HEIGHT, 32768},
			{cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_LAYERS, 2048},
		},
		cpu.Cube: {{cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_WIDTH, 32768}},
		cpu.LayeredCube: {
			{cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_LAYERED_WIDTH, 32768},
			{},
			{cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_LAYERED_LAYERS, 2046},
		},
	}
	surfaceBounds = map[cpu.Geometry]bounds{
		cpu.Plain1D: {{cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_WIDTH, 32768}},
		cpu.Plain2D: {
			{cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_WIDTH, 131072},
			{cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_HEIGHT, 65536},
		},
		cpu.Plain3D: {
			{cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_WIDTH, 16384},
			{cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_HEIGHT, 16384},
			{cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_DEPTH, 16384},
		},
		cpu.Layered1D: {
			{cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_LAYERED_WIDTH, 32768},
			{},
			{cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_LAYERED_LAYERS, 2048},
		},
		cpu.Layered2D: {
			{cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_WIDTH, 32768},
			{cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_HEIGHT, 32768},
			{cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_LAYERS, 2048},
		},
		cpu.Cube: {{cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACECUBEMAP_WIDTH, 32768}},
		cpu.LayeredCube: {
			{cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACECUBEMAP_LAYERED_WIDTH, 32768},
			{},
			{cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACECUBEMAP_LAYERED_LAYERS, 2046},
		},
	}
	mipmapBounds = map[cpu.Geometry]bounds{
		cpu.Plain1D: {{cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_MIPMAPPED_WIDTH, 32768}},
		cpu.Plain2D: {
			{cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_MIPMAPPED_WIDTH, 32768},
			{cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_MIPMAPPED_HEIGHT, 32768},
		},
	}
	// A 3D array may be deeper if it is narrow.
	deepBounds = bounds{
		{cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH_ALTERNATE, 8192},
		{cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT_ALTERNATE, 8192},
		{cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH_ALTERNATE, 32768},
	}
	gatherBounds = bounds{
		{cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_GATHER_WIDTH, 32768},
		{cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_GATHER_HEIGHT, 32768},
	}
	pitchedBounds = bounds{
		{cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH, 131072},
		{cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT, 65000},
	}

	maxPitch       = limit{cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH, 2097120}
	pitchAlignment = limit{cu.CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT, 32}
	startAlignment = limit{cu.CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT, 512}
)

const maxLinearOnCPU = 1 << 28

// device is a context, and its GPU if it has one.
type device struct {
	*order.Context
	gpu *driver.Context
}

func deviceOf(c *order.Context) device {
	gpu, _ := c.Backend().(*driver.Context)
	return device{c, gpu}
}

func (d device) get(l limit) (int, error) {
	if d.gpu == nil {
		return l.onCPU, nil
	}
	a := driver.Attributes{Device: d.gpu.Device.Raw}
	n := a.Get(l.attribute)
	return n, a.Err
}

func (d device) within(b bounds, size [3]int, what string) error {
	for i, l := range b {
		if l == (limit{}) {
			continue
		}
		most, err := d.get(l)
		if err != nil {
			return err
		}
		if size[i] > most {
			return fmt.Errorf("the %s %d exceeds the device's limit of %d for %s", memory.DimensionNames[i], size[i], most, what)
		}
	}
	return nil
}

func (d device) allows(l Layout) error {
	if err := l.check(); err != nil {
		return err
	}
	g := l.geometry()
	// The layers go first, so that counting their faces can't overflow.
	err := d.within(bounds{2: textureBounds[g][2]}, [3]int{2: l.Layers}, "layers")
	if err != nil {
		return err
	}
	size := l.size()
	if err = d.within(textureBounds[g], size, "such an array"); err != nil && g == cpu.Plain3D && d.within(deepBounds, size, "") == nil {
		err = nil
	}
	if l.Levels > 0 {
		err = cmp.Or(err, d.within(mipmapBounds[g], size, "a mipmapped array"))
	}
	if l.Surface {
		err = cmp.Or(err, d.within(surfaceBounds[g], size, "a surface"))
	}
	if l.Gather {
		err = cmp.Or(err, d.within(gatherBounds, size, "gathering"))
	}
	return err
}

// allowsStart checks where a texture over addresses begins.
func (d device) allowsStart(v memory.View) error {
	align, err := d.get(startAlignment)
	start := v.Addr()
	if d.gpu == nil {
		start = uint64(v.Offset()) // as if the allocation were aligned as a GPU's is
	}
	if err == nil && start%uint64(align) != 0 {
		return fmt.Errorf("the slice starts %d bytes past a multiple of %d, the device's alignment for textures", start%uint64(align), align)
	}
	return err
}

func (d device) allowsPitched(b *memory.Box) error {
	if b.Size[2] != 1 {
		return fmt.Errorf("a texture over pitched memory has a depth of 1, not %d: use an array", b.Size[2])
	}
	most, err1 := d.get(maxPitch)
	align, err2 := d.get(pitchAlignment)
	switch pitch, err := b.Steps[0]*b.Elem, cmp.Or(err1, err2, d.within(pitchedBounds, b.Size, "a texture over pitched memory")); {
	case err != nil:
		return err
	case pitch > most:
		return fmt.Errorf("rows are %d bytes apart, and the device's limit for textures is %d", pitch, most)
	case pitch%align != 0:
		return fmt.Errorf("rows are %d bytes apart, which is not a multiple of %d, the device's alignment for textures", pitch, align)
	}
	return d.allowsStart(b.View)
}

func (d device) allowsLinear(v memory.View, f cpu.Format) error {
	most := uint64(maxLinearOnCPU)
	if d.gpu != nil {
		err := cu.DeviceGetTexture1DLinearMaxWidth(&most, channelOf(f).array, uint32(f.Channels), d.gpu.Device.Raw)
		if err != nil {
			return driver.Check("cuDeviceGetTexture1DLinearMaxWidth", err)
		}
	}
	if uint64(v.Len()) > most {
		return fmt.Errorf("the width %d exceeds the device's limit of %d for a texture over a slice", v.Len(), most)
	}
	return d.allowsStart(v)
}
