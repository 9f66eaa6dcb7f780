// Package nccl moves slices between the ranks of a job: processes on one host or on
// many, each with a GPU of its own. On GPUs it runs on NVIDIA's NCCL, which loads at
// the first [Join]. On the CPU device the same operations run over TCP, so a program
// runs and tests without a GPU.
//
//	cfg, err := nccl.ConfigFromEnv() // as torchrun, Slurm or Open MPI has set it
//	...
//	comm, err := nccl.Join(context.Background(), ctx, cfg)
//	...
//	defer comm.Close()
//	err = comm.Do(s, nccl.AllReduce(d, d, nccl.Sum))
//
// An [Op] describes an operation, and [Comm.Do] queues one or a group of them on a
// stream. They take part in automatic ordering, and graphs can capture them. Every
// rank must do the same collectives in the same order, with the same lengths.
//
// # Failure
//
// When a rank dies, calls [Comm.Abort], or keeps another waiting for longer than
// [Config].Timeout, the communicator is aborted on every rank. The work in flight
// then ends, and fails as a kernel that panics does: the next wait on its stream
// returns an error that matches [ErrAborted], and so does a download of what it
// should have written. The context goes on working, and can join again.
package nccl

// Reasons for what may look odd:
//
//   - A group is a list of values, not a pair of calls. NCCL keeps a group's state in the thread
//     and queues nothing until its end. Made in one call, a group has one locked thread and one
//     loan of all its slices, and no caller's code can run inside it.
//   - NCCL runs in its non-blocking mode, the only one in which a call that waits for a dead rank
//     can be aborted. The cost is that NCCL starts a thread for each group. A graph's replay
//     doesn't pay it.
//   - The links to rank 0 stay open on GPUs. NCCL notices a death only on some transports, and only
//     while it has work there.
