// Package ipc shares a GPU's memory and events between processes on one machine.
//
// One process exports a slice, and sends its handle by any means:
//
//	d, err := ipc.Alloc[float32](s, n)
//	...
//	x, err := ipc.ExportSlice(d.Slice(lo, hi))
//	...
//	defer x.Close() // once the others have closed theirs
//	data, err := x.Handle().MarshalBinary()
//
// Another opens it, and gets those same elements:
//
//	var h ipc.Handle
//	err := h.UnmarshalBinary(data)
//	...
//	d, err := ipc.OpenSlice[float32](ctx, h)
//
// Automatic ordering stops at the edge of a process. Order the two with an event
// from [NewEvent], or finish the work before telling the other process of it.
//
// A handle is a key to the memory, and to its neighbours in the driver's
// allocation: give it only to processes that you trust.
package ipc

// Pooled slices can't be exported. The driver shares a pool only through a file descriptor, and a
// handle must be plain bytes. A silent copy would break the sharing, so the error names the ways
// round.
