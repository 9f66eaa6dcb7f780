package cpu

import (
	"sync"
	"unsafe" // only to read an address
)

var addressLocks [64]sync.Mutex

// Indivisibly makes an atomic operation of what Go has none for, such as a change to 16 bits at p.
// A swap of the word around them would touch a neighbour, which may be another thread's.
func Indivisibly(p unsafe.Pointer, change func()) {
	Poll()
	lock := &addressLocks[uintptr(p)/2%uintptr(len(addressLocks))]
	lock.Lock()
	defer lock.Unlock()
	change()
}
