// Package cu is the CUDA driver API, as the CUDA 13.0 headers declare it. It is
// as unsafe as C: most programs want package cuda.
//
// The driver loads at the first call, and may be as old as CUDA 12.0.
//
//	if err := cu.Init(0); err != nil {
//		return err
//	}
//	var n int32
//	err := cu.DeviceGetCount(&n)
//
// # Names
//
// Types and constants have their C names, and functions lose the "cu". A plain
// function name is the version that CUDA 12.0 has, or the first one if it came
// later. Newer versions keep their suffix: [EventElapsedTime] works on every
// driver, and [EventElapsedTime_v2], which C now calls by default, needs 12.8.
// The null stream is always the legacy default stream.
//
// # Errors
//
// A function returns nil, the driver's [CUresult], a [*LoadError] if the driver
// can't be loaded, or a [*SymbolError] if it is too old to have the function.
//
// # Memory and threads
//
// A pointer argument stays alive and in place until the call returns, and so
// does all that it points to through fields of pointer type. That makes it
// escape to the heap: to call without allocating, point into an object that is
// there already. The collector does not see pointers stored in a union, so pin
// those with a [runtime.Pinner], as well as anything that the driver keeps.
// Where C passes small integers as pointers, build the array from uintptr and
// convert its address. A [CUtensorMap] must be placed at a multiple of 128.
//
// The current context belongs to an OS thread. Call [runtime.LockOSThread]
// before setting it.
package cu

// A plain function name is CUDA 12.0's version of it, and symbols are looked up by their exact
// names. The headers' defaults move with each release, so following them would make
// cu.EventElapsedTime fail on a driver before 12.8.
