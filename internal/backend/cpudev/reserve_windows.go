package cpudev

import "golang.org/x/sys/windows"

func reserve(bytes int) ([]byte, error) {
	addr, err := windows.VirtualAlloc(0, uintptr(bytes), windows.MEM_RESERVE, windows.PAGE_NOACCESS)
	if err != nil {
		return nil, err
	}
	return bytesAt(uint64(addr), bytes), nil
}

func commit(mem []byte) error {
	_, err := windows.VirtualAlloc(uintptr(address(mem)), uintptr(len(mem)), windows.MEM_COMMIT, windows.PAGE_READWRITE)
	return err
}

func unreserve(mem []byte) error {
	return windows.VirtualFree(uintptr(address(mem)), 0, windows.MEM_RELEASE)
}
