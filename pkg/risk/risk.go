// Package risk judges an action before it runs: how much harm it could do,
// and why. It parses a shell command and looks each program up in a table.
//
// It looks at the names of files, to follow symlinks and globs, and never
// runs or changes anything. It does not see inside scripts or unknown
// programs: it calls those opaque, and leaves them to the sandbox.
package risk

import (
	"os"
	"slices"
	"strings"

	"minion/pkg/chat"
	"minion/pkg/workspace"
)

// A Judge judges actions in one workspace. Its paths are absolute, with
// symlinks resolved. Only Workspace is required.
type Judge struct {
	Workspace *workspace.Workspace
	Private   []string // minion's own files and folders, which count as secret
	Scratch   string   // a folder that may be read like the project
	Inputs    string   // likewise, but not written
	Temp      []string // the temp folders
	Writable  []string // other folders that the user has opened to medium commands

	// Lost returns a file at or under path that undo could not bring back, or
	// "". Only files whose name, or whose folder's name, matches glob count.
	Lost func(path, glob string) string

	// IsJob reports whether an earlier command started the process.
	IsJob func(pid int) bool
}

// A Part is one finding about an action.
type Part struct {
	Risk       chat.Risk
	Reason     string   // a few plain words
	Opaque     bool     // the rules cannot see what it does, so Risk rests on the sandbox
	Unknown    bool     // its program is not in the table
	Unconfined bool     // it is harmless, but cannot work inside the sandbox
	Changes    string   // the absolute path that it writes or deletes, if that is known
	Words      []string // its command, expanded; nil for a file tool

	plain []string // Words without the program's folder, or options before its subcommand
	outer []string // the command that runs Words, as "uv run pytest" runs "pytest"
	lead  int      // how many of Words name the program and its subcommand or script
	cause string   // a word that a rule must hold to allow it
}

// A Verdict holds the parts of an action, in the order in which they happen.
type Verdict []Part

// Risk returns the risk of the worst part.
func (v Verdict) Risk() chat.Risk {
	worst := chat.Low
	for _, p := range v {
		worst = max(worst, p.Risk)
	}
	return worst
}

// maxReasons bounds the reasons given for a high risk.
const maxReasons = 3

// Reason says why v has its Risk. One high part does not hide the next.
func (v Verdict) Reason() string {
	worst := v.Risk()
	var reasons []string
	for _, p := range v {
		if p.Risk != worst || slices.Contains(reasons, p.Reason) {
			continue
		}
		if len(reasons) == maxReasons {
			return strings.Join(reasons, "; ") + "; and more"
		}
		if reasons = append(reasons, p.Reason); worst < chat.High {
			break
		}
	}
	if reasons == nil {
		return onlyReads
	}
	return strings.Join(reasons, "; ")
}

const onlyReads = "only reads"

// Files judges a tool that reads and writes the given absolute paths.
func (j *Judge) Files(reads, writes []string) Verdict {
	var v Verdict
	for _, path := range reads {
		p := j.path(reading, path)
		p.Opaque = false // the tools pass over secret files by themselves
		v = append(v, p)
	}
	for _, path := range writes {
		v = append(v, j.path(saving, path))
	}
	return v
}

// Command judges a bash script that starts in the workspace's Dir, with the
// NAME=value pairs of env added to the environment.
func (j *Judge) Command(script string, env []string) (v Verdict) {
	w := newWalker(j, env)
	defer func() {
		// Both the walker, past its limits, and the expander, on some globs,
		// give up by panicking.
		if recover() != nil {
			v = append(w.verdict, unreadable("is too large or too tangled to judge", []string{anything}))
		}
	}()
	if w.script(script); len(w.verdict) == 0 {
		w.add(Part{Reason: onlyReads})
	}
	return w.verdict
}

// unreadable returns the part for code that cannot be parsed, which no rule allows.
func unreadable(reason string, words []string) Part {
	return Part{Risk: chat.High, Reason: reason, Opaque: true, Words: words, cause: anything}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
