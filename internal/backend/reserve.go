package backend

// Reservation is a range of addresses whose front is device memory. Its methods are for
// one goroutine at a time.
type Reservation interface {
	Addr() uint64
	// Granularity is the unit in which it gets memory.
	Granularity() int
	// Extend adds a multiple of that to the front, which may be in use meanwhile.
	// On failure nothing has changed.
	Extend(bytes int) error
	// Free may wait for all of the device's work.
	Free() error
}

// RoundUp returns the least multiple of unit that holds n.
func RoundUp(n, unit int) int { return (n + unit - 1) / unit * unit }
