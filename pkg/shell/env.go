package shell

import (
	"os"
	"slices"
	"strings"

	"minion/pkg/chat"
)

// unattended keeps programs from waiting for a person and from drawing on a
// screen. It overrides the user's own values.
var unattended = []string{
	"PAGER=cat", "GIT_PAGER=cat", "MANPAGER=cat", "GH_PAGER=cat", "SYSTEMD_PAGER=cat", "AWS_PAGER=",
	"EDITOR=true", "VISUAL=true", "GIT_EDITOR=true", "GIT_SEQUENCE_EDITOR=true", "HGEDITOR=true",
	"GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never", "GH_PROMPT_DISABLED=1",
	"PIP_NO_INPUT=1", "DEBIAN_FRONTEND=noninteractive",
	"TERM=dumb", "NO_COLOR=1",
	"PYTHONUNBUFFERED=1", // or a timeout would lose the output so far
}

// dropped lead back to the terminal, force colour, or make bash run something
// other than the command that was judged.
var dropped = []string{
	"GPG_TTY", "SSH_ASKPASS", "SUDO_ASKPASS", "FORCE_COLOR", "CLICOLOR_FORCE",
	"BASH_ENV", "CDPATH", "SHELLOPTS", "BASHOPTS",
}

// environ returns the environment of c. Of two values for a name, the later counts.
func (r *Runner) environ(c Command) []string {
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, value, _ := strings.Cut(pair, "=")
		return slices.Contains(dropped, name) || strings.HasPrefix(name, "BASH_FUNC_") ||
			slices.Contains(r.o.HideEnv, name) || strings.HasSuffix(name, "API_KEY") || r.mask(value) != value
	})
	env = append(env, unattended...)
	env = append(env, "TMPDIR="+r.tempDir(), "PWD="+r.o.Workspace.Dir)
	if c.Risk == chat.Low {
		env = append(env, "GIT_OPTIONAL_LOCKS=0") // git status would try to refresh the index
	}
	return append(env, c.Env...)
}
