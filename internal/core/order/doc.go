// Package order keeps the lifetimes of a context's resources, and the order of the work
// that uses them. It is the lowest layer of the runtime, and knows nothing of what the
// work is: the layers above describe an operation by its accesses, and give a function
// that queues it.
//
//	err := s.Submit([]order.Access{{Handle: h, Hi: bytes, Write: true}}, func() error {
//		return s.Backend().Fill(h.Addr(), zero, bytes)
//	})
//
// # Order
//
// Each operation on a [Stream] has a sequence number. A [Resource] lists the unfinished
// operations that use it, by stream, number and range. A new operation waits for those
// of other streams that conflict with it, through a mark: an event that is recorded only
// when something needs one. See submit.go, uses.go and mark.go.
//
// # Panics
//
// A panic spoils what its launch writes, and what is computed from that. Each [Access]
// has an [Effect] that says how. See spoil.go, origins.go and failure.go.
//
// # Lifetimes
//
// A Resource is released once it is closed, nothing holds it, and its uses have finished.
// Users reach it through a [Handle], which closes it when collected. See release.go.
//
// # Recording
//
// A stream that has a [Recorder] gives it each operation as an [Op], and runs none. A
// [Footprint] sums up many of those as one operation, for their replay.
package order
