package refused

import "github.com/weft-gpu/weft/gpu"

type flagged struct{ Flags [2]bool }

//weft:kernel
func BoolsOverBytes(t gpu.Thread, out []bool) {
	gpu.DynamicShared[uint8](t)[0] = 255
	out[0] = gpu.DynamicShared[flagged](t)[0].Flags[0] // want "both uint8 and .*flagged"
}

// OnlyBools takes the memory as one type.
//
//weft:kernel
func OnlyBools(t gpu.Thread, out []bool) {
	gpu.DynamicShared[bool](t)[0] = true
	out[0] = gpu.DynamicShared[bool](t)[0]
}
