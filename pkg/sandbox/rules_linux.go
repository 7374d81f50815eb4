package sandbox

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

const (
	mayList   = ll.AccessFSReadDir
	mayRead   = mayList | ll.AccessFSReadFile | ll.AccessFSExecute
	mayChange = mayList | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSMakeReg | ll.AccessFSMakeDir | ll.AccessFSMakeSym |
		ll.AccessFSRemoveFile | ll.AccessFSRemoveDir | ll.AccessFSRefer
	mayWrite = mayRead | mayChange | ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSIoctlDev | ll.AccessFSResolveUnix

	// fileRights are those that a rule on anything but a folder may hold.
	fileRights = ll.AccessFSReadFile | ll.AccessFSExecute | ll.AccessFSWriteFile | ll.AccessFSTruncate |
		ll.AccessFSIoctlDev | ll.AccessFSResolveUnix
)

// A ruleset is a Landlock ruleset in the making.
type ruleset struct {
	fd      int
	handled uint64
	hidden  []string
	ids     map[fileID]bool // of the hidden paths, so that a hard link does not reveal one
	err     error           // the first failure
}

type fileID struct{ device, inode uint64 }

func idOf(st *unix.Stat_t) fileID { return fileID{st.Dev, st.Ino} }

func (p Policy) ruleset(abi int) (*os.File, error) {
	attr := restrictions(abi, p.Network)
	fd, err := ll.LandlockCreateRuleset(&attr, 0)
	if err != nil {
		return nil, err
	}
	r := &ruleset{fd: fd, handled: attr.HandledAccessFS, ids: map[fileID]bool{}}
	for _, path := range p.Hidden {
		var st unix.Stat_t
		if unix.Stat(path, &st) == nil {
			r.hidden = append(r.hidden, path)
			r.ids[idOf(&st)] = true
		}
	}
	for _, path := range append([]string{"/"}, p.Readable...) {
		r.allow(path, mayRead, mayList)
	}
	besideHidden := uint64(mayList)
	if p.Loose {
		besideHidden = mayChange
	}
	for _, path := range p.Writable {
		r.allow(path, mayWrite, besideHidden)
	}
	if r.err != nil {
		unix.Close(fd)
		return nil, r.err
	}
	return os.NewFile(uintptr(fd), "landlock"), nil
}

// allow grants rights on path and all that is in it, but for what is hidden.
// The folders on the way to something hidden get only the lesser rights.
func (r *ruleset) allow(path string, rights, lesser uint64) {
	prefix := strings.TrimSuffix(path, "/") + "/"
	toHidden := map[string]bool{}
	for _, hidden := range r.hidden {
		if rest, ok := strings.CutPrefix(hidden, prefix); ok {
			name, _, _ := strings.Cut(rest, "/")
			toHidden[name] = true
		}
	}
	if len(toHidden) == 0 {
		r.add(unix.AT_FDCWD, path, rights)
		return
	}
	r.add(unix.AT_FDCWD, path, lesser)
	if dir, err := os.Open(path); err == nil {
		names, _ := dir.Readdirnames(-1) // what cannot be listed stays denied
		fd := int(dir.Fd())
		for _, name := range names {
			if !toHidden[name] {
				r.add(fd, name, rights)
			}
		}
		dir.Close()
	}
	for name := range toHidden {
		if !slices.Contains(r.hidden, prefix+name) {
			r.allow(prefix+name, rights, lesser)
		}
	}
}

// add adds one rule. A symlink needs none: its target's rules decide.
func (r *ruleset) add(dir int, name string, rights uint64) {
	fd, err := unix.Openat(dir, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(fd)
	var st unix.Stat_t
	if unix.Fstat(fd, &st) != nil || st.Mode&unix.S_IFMT == unix.S_IFLNK || dir != unix.AT_FDCWD && r.ids[idOf(&st)] {
		return
	}
	if st.Mode&unix.S_IFMT != unix.S_IFDIR {
		rights &= fileRights
	}
	err = ll.LandlockAddPathBeneathRule(r.fd, &ll.PathBeneathAttr{AllowedAccess: rights & r.handled, ParentFd: fd}, 0)
	if err != nil && r.err == nil && !errors.Is(err, unix.EBADFD) { // which is for file systems that Landlock leaves alone
		r.err = fmt.Errorf("%s: %w", name, err)
	}
}
