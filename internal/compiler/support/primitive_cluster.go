package support

// HasPeers reports whether the kernel can reach the shared memory of other blocks.
func HasPeers() bool { panic(deviceOnly) }

// Attendance returns the shared memory that such a kernel has besides its own.
func Attendance() *attendance { panic(deviceOnly) }

// These are there from compute capability 9.0. IsShared holds only for the block's own memory.
func BlockRank() uint32                      { panic(deviceOnly) }
func IsClusterShared[T any](p *T) bool       { panic(deviceOnly) }
func MapShared[T any](p *T, block uint32) *T { panic(deviceOnly) }
func FenceCluster()                          { panic(deviceOnly) }
