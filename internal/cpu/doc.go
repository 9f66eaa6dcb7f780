// Package cpu runs a grid of kernel threads on goroutines. It is the CPU
// device's processor: [Run] starts a grid, and package gpu calls the rest.
//
// A launch runs in the cheapest of three ways that its kernel allows:
//
//   - Threads that never wait for each other run one after another, in a plain
//     loop on each core.
//   - Threads that meet at barriers are coroutines, one block on each core.
//   - Threads that may wait through memory, where nothing can see that they
//     wait, are goroutines. So are all threads under the race detector.
package cpu

// Reasons for what may look odd:
//
//   - Every kernel gets goroutines under the race detector, since one whose only Sync is missing
//     looks barrier-free.
//   - The scheduler hides from the race detector. Its lock would order all threads and mask the
//     races of interest. So it runs under runtime.RaceDisable, and barriers declare only the order
//     that a GPU promises. A shuffle declares none.
//   - Barriers and Shared are known by their return address, read from the frame pointer, since
//     runtime.Callers would take as long again as a barrier. The runtime knows lines but not
//     columns, so the compiler lists the lines that call Shared twice for one type.
//   - Atomics aren't told their thread. To end a spin loop after a panic, they sample their own
//     stack trace for the goroutine that started them, and only while some launch is failing.
//   - The grid barrier counts threads, not blocks, and a thread that returns adds itself for good.
//     CUDA's own hangs if a block has left.
