package backend

import "errors"

var (
	// ErrOutOfMemory is matched by an allocation that might succeed after a free.
	ErrOutOfMemory = errors.New("out of memory")
	// ErrClosed is matched by the use of something that has been closed.
	ErrClosed = errors.New("closed")
	// ErrContextLost is matched by all calls after a fault has killed the context.
	ErrContextLost = errors.New("context lost")
)

// Join is errors.Join, except that one error stays itself, and that a lost
// context is reported once.
func Join(errs ...error) error {
	var kept []error
	lost := false
	for _, err := range errs {
		if err == nil {
			continue
		}
		if errors.Is(err, ErrContextLost) {
			if lost {
				continue
			}
			lost = true
		}
		kept = append(kept, err)
	}
	if len(kept) == 1 {
		return kept[0]
	}
	return errors.Join(kept...)
}
