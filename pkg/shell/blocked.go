package shell

import (
	"slices"
	"strings"

	"minion/pkg/chat"
	"minion/pkg/workspace"
)

// rule says what the sandbox allows at a risk, for a model that ran into it.
func (r *Runner) rule(risk chat.Risk) string {
	if risk == chat.Low {
		return "this command may only read, has no network, and cannot read credentials"
	}
	rule := "commands can write only in the project and $TMPDIR, and cannot read credentials"
	if !r.o.Network {
		rule += " or use the network"
	}
	w := r.o.Workspace
	for _, path := range r.hidden() {
		if path != w.Root && workspace.Within(w.Root, path) {
			return rule + ". Beside " + w.Name(path) + ", only plain commands such as mkdir, mv and echo can make or remove files, and only a later command can use a new one; work in a subfolder"
		}
	}
	return rule
}

// A denial is a line of output of the kind that the sandbox causes.
type denial uint8

const (
	mentionsAccess denial = 1 << iota // anywhere in a line
	deniedAccess                      // as the end of an error message
	deniedNetwork
)

func denialIn(line string) denial {
	has := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(line, p) })
	}
	var d denial
	if has("ermission denied", "peration not permitted", "EACCES", "EPERM", "cross-device link") &&
		!has("(publickey", "please try again") { // a server's refusal
		d |= mentionsAccess
		if strings.HasSuffix(line, ": Permission denied") || strings.HasSuffix(line, ": permission denied") || has("PermissionError:", "EACCES:") {
			d |= deniedAccess
		}
	}
	if has("ailed to connect", "ouldn't connect", "ould not connect", "ould not resolve") {
		d |= deniedNetwork
	}
	return d
}

// blocked guesses whether the sandbox stopped a command, for the kernel does
// not tell. A pipe or a later command may have hidden the failure's status.
func blocked(risk chat.Risk, network bool, res *Result) bool {
	const notExecutable = 126
	seen := res.Output.denials
	switch {
	case risk == chat.High || res.Interrupted || res.Code == notExecutable:
		return false
	case res.Code == 0:
		return risk == chat.Medium && seen&deniedAccess != 0
	}
	return seen&mentionsAccess != 0 || seen&deniedNetwork != 0 && (risk == chat.Low || !network)
}
