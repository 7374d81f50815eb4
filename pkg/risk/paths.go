package risk

import (
	"path/filepath"
	"slices"
	"strings"

	"minion/pkg/chat"
	"minion/pkg/secret"
	"minion/pkg/workspace"
)

// An access is something done to a path.
type access int

const (
	naming  access = iota // looks at its name, size or entries
	reading               // reads its content, or that of the files under it
	saving                // a file tool writes it
	writing
	moving
	deleting
)

var verbs = [...]string{"lists", "reads", "writes", "writes", "moves", "deletes"}

// devices hold nothing, and lose nothing.
var devices = []string{
	"/dev/null", "/dev/zero", "/dev/random", "/dev/urandom", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/tty",
	"/dev/fd/0", "/dev/fd/1", "/dev/fd/2", pipePath,
}

// systemDirs are no part of a project, even of one whose root is "/".
var systemDirs = []string{"/bin", "/boot", "/dev", "/etc", "/lib", "/opt", "/proc", "/sbin", "/sys", "/usr", "/var"}

// path judges an access to an absolute path that has not been cleaned.
func (j *Judge) path(a access, written string) Part {
	if slices.Contains(devices, written) && a < moving {
		return Part{Reason: onlyReads}
	}
	path := workspace.Resolve(written)
	if dir, name := filepath.Split(written); a >= moving && name != "" {
		path = filepath.Join(workspace.Resolve(dir), name) // a symlink itself, not its target
	}
	p := Part{Risk: chat.High, Reason: verbs[a] + " " + j.name(path)}
	switch {
	case a != naming && j.isSecret(path, written):
		p.Reason += ", which holds secrets"
	case a > reading:
		return j.change(a, p, path, written)
	case j.inProject(path) || workspace.WithinAny([]string{j.Scratch, j.Inputs}, path):
		p = Part{Reason: onlyReads}
	default:
		p.Risk, p.Reason = chat.Medium, p.Reason+", outside the project"
	}
	p.Opaque = a == reading && j.holdsCredentials(path)
	return p
}

// change completes p, the high part for an access that changes path.
func (j *Judge) change(a access, p Part, path, written string) Part {
	// A name that is yet to be found could be any in its folder, unless a
	// glob or a further name follows it.
	whole, glob, vague := strings.Cut(path, "/"+someName)
	if glob = strings.TrimPrefix(glob, "/"); !vague {
		p.Changes = path
	}
	clears := func(dir string) bool { return a >= moving && glob == "" && dir != "" && workspace.Within(whole, dir) }
	switch {
	case inGit(path):
		p.Reason += ", in git's own files"
	case clears(j.Workspace.Root):
		p.Reason = verbs[a] + " the whole project"
	case j.inProject(path) && a >= moving && slices.ContainsFunc(j.Private, clears):
		p.Reason += ", which holds minion's own files"
	case j.inProject(path):
		if lost := j.lost(a, whole, glob); lost != "" {
			p.Reason = "deletes " + j.name(lost) + ", which undo cannot bring back"
		} else {
			p.Risk = chat.Medium
		}
	case slices.ContainsFunc(j.Temp, clears) || slices.ContainsFunc(j.Writable, clears):
		p.Reason = verbs[a] + " all of " + j.name(whole)
	case workspace.WithinAny(j.Writable, path) || j.inTemp(a, path, written):
		p.Risk = chat.Medium
	default:
		p.Reason += ", outside the project"
	}
	return p
}

func (j *Judge) lost(a access, path, glob string) string {
	if a != deleting || j.Lost == nil || isVague(glob) {
		return ""
	}
	return j.Lost(path, glob)
}

func (j *Judge) name(path string) string {
	name := show(j.Workspace.Name(path))
	if name == "." {
		return "the project's folder"
	}
	return name
}

// isSecret goes by a symlink's own name as well as its target's.
func (j *Judge) isSecret(path, written string) bool {
	if workspace.WithinAny([]string{j.Scratch, j.Inputs}, path) {
		return false
	}
	inside := workspace.Within(j.Workspace.Root, path)
	for _, private := range j.Private {
		// A project may be kept in minion's home.
		if workspace.Within(private, path) && (!inside || !workspace.Within(private, j.Workspace.Root)) {
			return true
		}
	}
	if strings.HasPrefix(path, "/proc/") && filepath.Base(path) == "environ" || path == "/etc/shadow" {
		return true
	}
	return (secret.IsFile(path) || secret.IsFile(filepath.Clean(written))) && (!j.inProject(path) || !isDir(path))
}

// holdsCredentials reports whether only the sandbox keeps a recursive read
// of dir from the user's credentials.
func (j *Judge) holdsCredentials(dir string) bool {
	return slices.ContainsFunc(j.Private, func(p string) bool { return workspace.Within(dir, p) }) ||
		slices.ContainsFunc(secret.HomePaths, func(p string) bool { return workspace.Within(dir, j.Workspace.Home+"/"+p) })
}

// inProject reports whether path belongs to the project. Where the project
// takes in the home folder or the system, their settings and programs do not.
func (j *Judge) inProject(path string) bool {
	w := j.Workspace
	if rest, ok := strings.CutPrefix(path, w.Home+"/"); ok && workspace.Within(w.Root, w.Home) {
		top, _, _ := strings.Cut(rest, "/")
		return !strings.HasPrefix(top, ".") && top != "bin" && top != "Library"
	}
	return workspace.Within(w.Root, path) && (w.Root != "/" || !workspace.WithinAny(systemDirs, path))
}

// inTemp reports whether path is a temporary file, and meant as one. A
// project or home folder kept in the temp folder shows that real work lies
// there, so its neighbours are not, and file tools then stay out altogether.
func (j *Judge) inTemp(a access, path, written string) bool {
	if workspace.Within(j.Scratch, path) {
		return true
	}
	w := j.Workspace
	if !workspace.WithinAny(j.Temp, path) || strings.HasPrefix(written, w.Root+"/") || len(w.Home) > 1 && workspace.Within(w.Home, path) {
		return false
	}
	return !slices.ContainsFunc(j.Temp, func(temp string) bool {
		rest, ok := strings.CutPrefix(w.Root, temp+"/")
		top, _, _ := strings.Cut(rest, "/")
		return ok && (a == saving || workspace.Within(temp+"/"+top, path))
	})
}

func inGit(path string) bool { return strings.Contains(strings.ToLower(path)+"/", "/.git/") }

// commonDir returns the deepest folder that holds both clean, absolute paths.
func commonDir(a, b string) string {
	for !workspace.Within(a, b) {
		a = filepath.Dir(a)
	}
	return a
}
