//go:build unix

package cpudev

import "golang.org/x/sys/unix"

func reserve(bytes int) ([]byte, error) {
	return unix.Mmap(-1, 0, bytes, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
}

func commit(mem []byte) error    { return unix.Mprotect(mem, unix.PROT_READ|unix.PROT_WRITE) }
func unreserve(mem []byte) error { return unix.Munmap(mem) }
