package ptx

import (
	"fmt"

	"github.com/weft-gpu/weft/internal/compiler/ir"
	"github.com/weft-gpu/weft/internal/compiler/space"
)

// geometries are in the order of cpu.Geometry, from Plain1D. Each has the coordinates
// that its instructions take, from x, y, z and the layer.
var geometries = [...]struct{ name, coordinates string }{
	2: {"1d", "x"}, {"2d", "xy"}, {"3d", "xyzz"}, {"a1d", "lx"}, {"a2d", "lxyy"}, {"cube", "xyzz"}, {"acube", "lxyz"},
}

var surfaceTypes = map[int64]string{1: "b8", 2: "b16", 4: "b32", 8: "v2.b32", 16: "v4.b32"}

// texture writes an access to a texture or a surface, and reports whether v is one. The
// object decides what the bits of a result mean, whatever type is asked for.
func (w *writer) texture(v *ir.Value, out []register) bool {
	switch name, args := v.Extern().Func, v.Args; name {
	case "FetchTexture":
		w.emit("tex.1d.v4.u32.s32", vector(out...), w.element(args[0], "x", args[1]))
	case "Tex":
		g := geometries[args[1].Int]
		w.emit("tex.level."+g.name+".v4.u32.f32", vector(out...), w.element(args[0], g.coordinates, args[2:6]...), w.reg(args[6]))
	case "SurfaceLoad", "SurfaceStore":
		// Indices have been checked, and .zero makes sure that none could trap.
		g, size := geometries[args[1].Int], args[2].Int
		form, words := fmt.Sprintf(".b.%s.%s.zero", g.name, surfaceTypes[size]), max(size/4, 1)
		at := w.element(args[0], g.coordinates, args[3], args[4], args[5], args[5])
		if name == "SurfaceStore" {
			w.emit("sust"+form, at, vector(w.regs(args[6:][:words])...))
			break
		}
		w.emit("suld"+form, vector(out[:words]...), at)
		for _, r := range out[words:] {
			w.emit("mov.b32", r, 0)
		}
	default:
		return false
	}
	return true
}

// element returns the operand for a place in an object, whose pointer is the driver's handle.
func (w *writer) element(object *ir.Value, coordinates string, xyzl ...*ir.Value) string {
	var at []register
	for _, c := range coordinates {
		at = append(at, w.reg(xyzl[map[rune]int{'x': 0, 'y': 1, 'z': 2, 'l': 3}[c]]))
	}
	handle := w.pointer(object, space.Generic)
	if w.isEntry && object.Op == ir.Param {
		handle = w.compute(b64, "ld.param.u64", fmt.Sprintf("[%s+%d]", argsName, w.Inputs[object.Int].Offset)).String()
	}
	return fmt.Sprintf("[%s, %s]", handle, vector(at...))
}
