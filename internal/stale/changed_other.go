//go:build !unix

package stale

import (
	"os"
	"time"
)

// changed returns when a path last got other content.
func changed(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Now()
	}
	return info.ModTime()
}
