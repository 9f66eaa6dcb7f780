//go:build unix

package stale

import (
	"time"

	"golang.org/x/sys/unix"
)

// changed returns when a path last got other content. Unlike the time of
// modification, that of the inode also tells of an old file put in its place.
func changed(path string) time.Time {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return time.Now()
	}
	return time.Unix(stat.Ctim.Unix())
}
