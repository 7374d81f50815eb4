package undo

import (
	"time"

	"golang.org/x/sys/unix"
)

// fileClock returns the earliest time that a file could be given from now on.
// The kernel stamps files by a clock that lags time.Now by up to a tick.
func fileClock() time.Time {
	var ts unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &ts) // every kernel has this clock
	return time.Unix(ts.Unix())
}

// bornBefore reports whether the file at path surely existed before t, under any name.
func bornBefore(path string, t time.Time) bool {
	var st unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME|unix.STATX_CTIME, &st) != nil {
		return false
	}
	born := st.Btime
	if st.Mask&unix.STATX_BTIME == 0 {
		born = st.Ctime
	}
	return earlier(born.Sec*1e9+int64(born.Nsec), t)
}
