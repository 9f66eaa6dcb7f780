// Package ptxsim runs PTX without a GPU, so that tests can check what the
// compiler writes.
//
//	m, err := ptxsim.Parse(text)
//	...
//	_, err = m.Run(ctx, &ptxsim.Launch{Entry: "Saxpy", Grid: grid, Block: block, Args: args, Memory: buffers})
//
// It is stricter than a GPU. A launch ends with a [Trap] on an access that is
// out of bounds or unaligned, a write to read-only memory, a deadlock, an
// ld.global.nc of bytes that the launch writes, and a use of an undefined value.
//
// Registers, shared memory and local memory start undefined, and each bit is
// tracked. Undefined bits may be moved and computed with. They trap when they
// decide a branch, an address or an atomic operation, or go to global memory as
// a whole float or 64-bit word. Less than that may be padding, and arrives as a
// pattern that a test is unlikely to expect. What ld.cs reads counts as defined,
// since that is how a collector looks at every word of a variable.
//
// One goroutine runs a launch. It takes warps and lanes in a seeded random
// order and runs each as far as it can go, so a missing barrier shows.
//
// Hopper's copies and products take effect when they are waited for. It is a trap to start a copy into memory that a wgmma
// may be reading, or for a block to end before one has.
//
// Approximate instructions give the nearest result, and a product is never fused
// with a sum. Textures and surfaces are refused. The arithmetic is written from
// the PTX manual, and must share no code with the compiler or the CPU device.
package ptxsim
