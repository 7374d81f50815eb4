package approve

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"minion/pkg/workspace"
)

// maxGitFile bounds what is compared of a hook or a config file.
const maxGitFile = 1 << 20

// watchGit notes the files through which git runs code, which the sandbox
// cannot guard. The function that it returns names those changed since, or
// returns "". The config of a repository that is new meanwhile does not count.
func watchGit(w *workspace.Workspace) (changed func() string) {
	before := gitFiles(w.Root)
	return func() string {
		after := gitFiles(w.Root)
		var paths []string
		for _, files := range []map[string]string{before, after} {
			for path := range files {
				isNew := len(before) == 0 && filepath.Base(path) == "config"
				if before[path] != after[path] && !isNew && !slices.Contains(paths, path) {
					paths = append(paths, path)
				}
			}
		}
		slices.Sort(paths)
		return names(w, paths)
	}
}

// gitFiles returns the mode and content of each hook and config file of the
// repository at root, and of the files that lead a linked worktree to them.
func gitFiles(root string) map[string]string {
	files := map[string]string{}
	read := func(path string) string {
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() {
			return ""
		}
		text, _ := workspace.ReadTextFile(path, maxGitFile) // what can be read is compared
		files[path] = fmt.Sprintln(info.Mode(), info.Size(), text)
		return strings.TrimSpace(text)
	}
	dir := root + "/.git"
	if link, ok := strings.CutPrefix(read(dir), "gitdir: "); ok {
		dir = follow(root, link)
	}
	read(dir + "/config.worktree")
	if link := read(dir + "/commondir"); link != "" {
		dir = follow(dir, link)
	}
	read(dir + "/config")
	hooks, _ := os.ReadDir(dir + "/hooks") // there may be none
	for _, hook := range hooks {
		if !strings.HasSuffix(hook.Name(), ".sample") {
			read(dir + "/hooks/" + hook.Name())
		}
	}
	return files
}

func follow(dir, link string) string {
	if !filepath.IsAbs(link) {
		link = dir + "/" + link
	}
	return workspace.Resolve(link)
}
