package undo

import (
	"time"

	"golang.org/x/sys/unix"
)

// fileClock returns the earliest time that a file could be given from now on.
func fileClock() time.Time { return time.Now().Add(-time.Millisecond) }

// bornBefore reports whether the file at path existed before t, under any
// name. A copy that keeps an older file's times counts as old.
func bornBefore(path string, t time.Time) bool {
	var st unix.Stat_t
	return unix.Lstat(path, &st) == nil && earlier(st.Btim.Nano(), t)
}
