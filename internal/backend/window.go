package backend

// Window is memory that a launch's accesses leave in the device's cache. It never changes.
type Window struct {
	Addr  uint64
	Bytes int
	// Kept is the cache that is set aside for it, and so how much of it stays.
	Kept int
}
