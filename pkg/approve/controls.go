package approve

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"minion/pkg/shell"
	"minion/pkg/workspace"
)

// maxControl bounds what is compared of one file.
const maxControl = 1 << 20

// controls holds, by path, the mode and content of the files through which git
// and minion run code. The sandbox cannot always guard them.
type controls map[string]string

// controls reads the hooks and config of the project's repository, the files
// that lead a linked worktree to them, and minion's settings.
func (g *Gate) controls() controls {
	root := g.o.Workspace.Root
	paths := append([]string{root + "/.git"}, g.judge().Private...)
	for _, dir := range shell.GitDirs(root) {
		paths = append(paths, dir+"/config", dir+"/config.worktree", dir+"/commondir")
		hooks, _ := os.ReadDir(dir + "/hooks") // there may be none
		for _, hook := range hooks {
			if !strings.HasSuffix(hook.Name(), ".sample") {
				paths = append(paths, dir+"/hooks/"+hook.Name())
			}
		}
	}
	c := controls{}
	for _, path := range paths {
		info, err := os.Stat(path)
		switch {
		case err != nil:
		case info.Mode().IsRegular():
			text, _ := workspace.ReadTextFile(path, maxControl) // what can be read is compared
			c[path] = fmt.Sprintln(info.Mode(), info.Size(), text)
		case path == root+"/.git":
			c[path] = "" // a folder: only that it is there counts
		}
	}
	return c
}

// changedSince returns the paths that differ between before and c. The config
// of a repository that is new meanwhile does not count.
func (c controls) changedSince(before controls) []string {
	all := maps.Clone(before)
	maps.Copy(all, c)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(path string) bool {
		dir, name := filepath.Split(path)
		_, wasRepository := before[filepath.Clean(dir)]
		return before[path] == c[path] || name == "config" && filepath.Base(dir) == ".git" && !wasRepository && before[path] == ""
	})
}
