package shell

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"minion/pkg/chat"
	"minion/pkg/sandbox"
	"minion/pkg/secret"
	"minion/pkg/workspace"
)

var (
	sinks = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/tty"}
	// devices are what tests use: pseudo-terminals and GPUs.
	devices = []string{"/dev/ptmx", "/dev/pts", "/dev/dri", "/dev/kfd", "/dev/dxg"}
)

// policy returns the sandbox for a low or medium command.
func (r *Runner) policy(risk chat.Risk) sandbox.Policy {
	w := r.o.Workspace
	p := sandbox.Policy{
		Hidden:   r.hidden(),
		Readable: append([]string{w.Root, w.Path(r.o.Scratch)}, r.gitDirs()...),
		Writable: append([]string{w.Path(r.tempDir())}, sinks...),
	}
	if r.o.Inputs != "" {
		p.Readable = append(p.Readable, w.Path(r.o.Inputs))
	}
	if risk == chat.Low {
		return p
	}
	p.Network = r.o.Network
	gpus, _ := filepath.Glob("/dev/nvidia*") // the pattern is well formed
	p.Writable = slices.Concat(p.Writable, []string{w.Root}, r.gitDirs(), devices, gpus)
	for _, path := range r.o.Writable {
		p.Writable = append(p.Writable, w.Path(path))
	}
	shared := []string{os.TempDir(), "/tmp", "/var/tmp", "/dev/shm"}
	for _, c := range r.caches() {
		if c.needed {
			_ = os.MkdirAll(c.path, 0o700) // on failure, the tool will say so in its own words
		}
		shared = append(shared, c.path)
	}
	// A right on a folder holds for all that is in it, so one that holds the home folder gets none.
	guarded := append([]string{w.Home}, p.Hidden...)
	for _, dir := range shared {
		dir = w.Path(dir)
		if !slices.ContainsFunc(guarded, func(path string) bool { return workspace.Within(dir, path) }) {
			p.Writable = append(p.Writable, dir)
		}
	}
	return p
}

// hidden returns the real paths of the credentials that exist.
func (r *Runner) hidden() []string {
	w := r.o.Workspace
	paths := slices.Clone(r.o.Private)
	for _, name := range secret.HomePaths {
		paths = append(paths, w.Home+"/"+name)
	}
	var found []string
	for _, path := range paths {
		path = workspace.ExpandHome(path, w.Home)
		// A folder named .env is a Python environment.
		if info, err := os.Stat(path); err == nil && info.Mode()&os.ModeDevice == 0 && (!info.IsDir() || filepath.Base(path) != ".env") {
			found = append(found, w.Path(path))
		}
	}
	return found
}

// GitDirs returns where git would look for the repository at root: its own
// folder and then, for a linked worktree, the one that it shares.
func GitDirs(root string) []string {
	dirs := []string{root + "/.git"}
	if dir, ok := follow(root, ".git"); ok {
		dirs[0] = dir
	}
	if dir, ok := follow(dirs[0], "commondir"); ok {
		dirs = append(dirs, dir)
	}
	return dirs
}

// follow returns the folder that a file of git's in dir points to.
func follow(dir, name string) (string, bool) {
	text, err := readSmallFile(dir + "/" + name)
	link := strings.TrimSpace(strings.TrimPrefix(text, "gitdir:"))
	if !filepath.IsAbs(link) {
		link = dir + "/" + link
	}
	return workspace.Resolve(link), err == nil
}

// linkedGitDirs returns the folders of a linked worktree or a submodule at
// root, as far as they are git's.
func linkedGitDirs(root string) []string {
	dirs := GitDirs(root)
	for i, dir := range dirs {
		if _, err := os.Stat(dir + "/HEAD"); err != nil || dir == root+"/.git" {
			return dirs[:i]
		}
	}
	return dirs
}

func readSmallFile(path string) (string, error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return "", os.ErrNotExist
	}
	return workspace.ReadTextFile(path, 64<<10)
}
