// Package core assembles the runtime, of which package cuda is the public face. The
// runtime is four packages, each of which imports only those after it:
//
//	graph   recording and replay
//	launch  kernels, their arguments and their shapes
//	memory  allocators, views and copies
//	order   resources, streams, the order of work, and what a panic spoils
//
// They know a device only through package backend. docs/runtime.md follows a launch
// through them all.
//
// # Locks
//
// This is the order of every lock in those packages and in backend/gpuhost. A goroutine
// that holds one takes only those on later lines. The locks within a device come last.
//
//	graph.instance.mu, memory.Buffer.mu
//	graph.capture.mu
//	order.queue.mu, of a stream that records
//	graph.branch.mu
//	graph.Graph.mu
//	launch.loading.mu, launch.Function.constMu
//	launch.hostVariables.mu, launch.library.varMu, launch.kept.mu
//	gpuhost.ringPool.mu, gpuhost.settler.loadMu
//	memory.stagePool.growMu, memory.Store.asideMu
//	gpuhost.outputs.flushMu, order.callbacks.callbackMu
//	gpuhost.outputs.printMu
//	order.queue.mu, of a stream that runs its work
//	memory.mirror.mu
//	order.queue.life, order.Event.mu
//	order.cancellation.cancelMu
//	order.queue.markMu, gpuhost.faults.mu
//	order.failureLog.failureMu, memory.cache.mu
//	order.Context.mu
//
// These are taken under any of the above but order.Context.mu, and no other of the
// runtime's is taken under them:
//
//	graph.replays.mu, launch.registry.mu, launch.library.loadedMu, launch.tilePlanner.mu
//	memory.account.mu, memory.early.mu, memory.pools.mu, memory.stagePool.mu, memory.serviceStream.mu, memory.mirror.bytesMu
//	order.markPool.mu, order.Context.freeMu, gpuhost.runtime.mu, gpuhost.settler.mu
//	gpuhost.ticketOffice.mu, order.latch.mu
//
// order.Context.mu guards the state of every resource. Only package order has it, and
// never across a call to a device, to a higher layer or to a user's code.
package core
