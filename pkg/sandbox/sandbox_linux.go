package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// The versions of Landlock's interface that brought each ability.
const (
	abiRename     = 2 // without it, no file could move between folders
	abiTruncate   = 3
	abiTCP        = 4
	abiDevices    = 5
	abiSignals    = 6
	abiUnixSocket = 9
	abiUDP        = 10
)

func kernelABI() int {
	abi, err := ll.LandlockGetABIVersion()
	if err != nil {
		return 0
	}
	return abi
}

// Status reports whether commands can be confined, and says how or why not.
func Status() (available bool, description string) { return status(kernelABI()) }

func status(abi int) (bool, string) {
	switch {
	case abi == 0:
		return false, "none (Landlock is off in this kernel)"
	case abi < abiRename:
		return false, "none (needs Linux 5.19)"
	case abi < abiTCP:
		return true, fmt.Sprintf("Landlock v%d (files only)", abi)
	}
	return true, fmt.Sprintf("Landlock v%d", abi)
}

// restrictions returns all that a kernel can withhold from a command.
func restrictions(abi int, network bool) ll.RulesetAttr {
	since := func(version int, rights uint64) uint64 {
		if abi < version {
			return 0
		}
		return rights
	}
	attr := ll.RulesetAttr{
		HandledAccessFS: (ll.AccessFSTruncate - 1) | since(abiTruncate, ll.AccessFSTruncate) |
			since(abiDevices, ll.AccessFSIoctlDev) | since(abiUnixSocket, ll.AccessFSResolveUnix),
		Scoped: since(abiSignals, ll.ScopeSignal|ll.ScopeAbstractUnixSocket),
	}
	if !network {
		attr.HandledAccessNet = since(abiTCP, ll.AccessNetBindTCP|ll.AccessNetConnectTCP) |
			since(abiUDP, ll.AccessNetBindUDP|ll.AccessNetConnectSendUDP)
	}
	return attr
}

// Start starts cmd, held to p. If the rules cannot be applied, the command does
// not run. It also makes this process undumpable: the thread that starts cmd
// shares its sandbox for an instant, and must not lead to this one's memory.
func (p Policy) Start(cmd *exec.Cmd) error {
	rules, err := p.ruleset(kernelABI())
	if err != nil {
		return fmt.Errorf("cannot start the sandbox: %w", err)
	}
	defer rules.Close()
	return onSpareThread(func() error {
		if err := confineThread(rules); err != nil {
			return fmt.Errorf("cannot start the sandbox: %w", err)
		}
		return cmd.Start()
	})
}

// onSpareThread calls f on a thread that ends with it. The runtime gives that
// thread no other work, and makes no new thread from it.
func onSpareThread(f func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != unix.Getpid() {
			done <- f()
			return
		}
		// The main thread never ends. While it is held, the next try gets another.
		defer runtime.UnlockOSThread()
		done <- onSpareThread(f)
	}()
	return <-done
}

func confineThread(rules *os.File) error {
	err := errors.Join(unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0), unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), dropCapabilities())
	if err != nil {
		return err
	}
	return ll.LandlockRestrictSelf(int(rules.Fd()), 0)
}

// dropCapabilities leaves root only what builds and tests use, which Landlock
// keeps within the rules. The rest would let a command around them.
func dropCapabilities() error {
	const kept = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID |
		1<<unix.CAP_KILL | 1<<unix.CAP_SETGID | 1<<unix.CAP_SETUID | 1<<unix.CAP_NET_BIND_SERVICE
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	sets = [2]unix.CapUserData{{Effective: sets[0].Effective & kept, Permitted: sets[0].Permitted & kept}}
	return unix.Capset(&header, &sets[0])
}
