package shell

import "golang.org/x/sys/unix"

// processes returns the ids of all processes.
func processes() []int {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all") // without it, the process group is still signalled
	var pids []int
	for _, p := range all {
		if p.Proc.P_pid > 0 {
			pids = append(pids, int(p.Proc.P_pid))
		}
	}
	return pids
}

// isZombie reports whether a process has ended.
func isZombie(pid int) bool {
	const zombie = 5 // SZOMB
	p, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err != nil || p.Proc.P_stat == zombie
}
