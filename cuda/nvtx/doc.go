// Package nvtx names parts of a program for Nsight Systems, Nsight Compute and
// other tools that read NVTX.
//
//	defer nvtx.Start("load").End()
//	nvtx.Do("step", func() { err = LaunchStep(s, cuda.Fill(), d) }, nvtx.Int(i))
//
// It needs no library and no GPU. A tool loads itself through the variable
// NVTX_INJECTION64_PATH, and without one the calls do nothing and allocate nothing.
//
// NVTX has ranges that nest on a thread, and ranges that may end anywhere. Since a
// goroutine moves between threads, the first kind is offered only as [Do], which
// holds it on one.
package nvtx

// NVTX's program side is written in Go. In C it is all in headers, and current toolkits have no
// library to load.
