// Package core keeps allocations, lifetimes and the order of work across
// streams, once for both devices. Package cuda is its public face.
//
// # Order
//
// Each operation on a stream has a sequence number. A [Resource] lists the
// unfinished operations that use it, by stream, number and byte range. A new
// operation waits for those of other streams that conflict with it, through a
// mark: an event that is recorded only when something needs one.
//
// # Panics
//
// A panic spoils what its launch writes, and what is computed from that. Each
// [Access] has an [Effect] that says how, and spoil.go has the records.
//
// # Lifetimes
//
// A Resource is released once it is closed, nothing holds it, and its uses have
// finished. Users reach it through a [Handle], which closes it when collected.
//
// # Graphs
//
// A [Graph] is a list of [Op] values, from a captured stream or added by hand. To
// instantiate it, an outline orders them, a script turns them into a device's
// steps, and a program gives those to the device with the memory that they need.
//
// # Locks
//
// They are taken in this order: queue.flushMu, queue.printMu, queue.mu, queue.life,
// queue.markMu, queue.faultMu, Context.mu. Context.mu guards the state of every
// Resource, and is never held across a call to the device or to a user's code.
package core
