//go:build !unix && !windows

package cpudev

import "errors"

func reserve(int) ([]byte, error) { return nil, errors.ErrUnsupported }
func commit([]byte) error         { return errors.ErrUnsupported }
func unreserve([]byte) error      { return errors.ErrUnsupported }
