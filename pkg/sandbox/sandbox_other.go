//go:build !linux

package sandbox

import (
	"errors"
	"os/exec"
)

// Status reports whether commands can be confined, and says how or why not.
func Status() (available bool, description string) { return false, "none (needs Linux)" }

// Start fails, since this system has no sandbox.
func (p Policy) Start(*exec.Cmd) error { return errors.ErrUnsupported }
