package repl

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"minion/pkg/session"
)

// complete is the console's Prompt.Complete: a command's name, its first
// argument, or else a path.
func (r *repl) complete(before string) (word string, choices []string) {
	start := strings.LastIndexAny(strings.ReplaceAll(before, `\ `, "__"), " \t\n") + 1
	word = before[start:]
	name, args, isCommand := splitCommand(before[:start])
	switch c, _ := lookUp(name); {
	case isCommand && args == "" && c.choices != nil:
		choices = c.choices(r, word)
	case start == 0 && strings.HasPrefix(word, "/"):
		if choices = startingWith(word, r.commandNames()); len(choices) == 0 {
			choices = r.paths(word)
		}
	case before != "":
		word = strings.TrimLeft(word, "@!")
		choices = r.paths(word)
	}
	return word, startingWith(word, choices)
}

func startingWith(prefix string, words []string) []string {
	words = slices.DeleteFunc(slices.Clone(words), func(w string) bool { return !strings.HasPrefix(w, prefix) })
	slices.Sort(words)
	return slices.Compact(words)
}

// paths returns the entries of the folder that word is in, with their spaces
// escaped. Hidden ones come only once their dot is typed.
func (r *repl) paths(word string) (paths []string) {
	dir, prefix := filepath.Split(strings.ReplaceAll(word, `\ `, " "))
	real := r.app.Workspace.Path(dir)
	entries, _ := os.ReadDir(real) // what cannot be read has no completions
	for _, e := range entries {
		name := e.Name()
		if !strings.HasPrefix(name, prefix) || prefix == "" && name[0] == '.' {
			continue
		}
		if info, err := os.Stat(filepath.Join(real, name)); err == nil && info.IsDir() {
			name += "/"
		}
		paths = append(paths, strings.ReplaceAll(dir+name, " ", `\ `))
	}
	return paths
}

func words(list ...string) func(*repl, string) []string {
	return func(*repl, string) []string { return list }
}

func (r *repl) sourceNames(string) []string { return r.app.Config.SourceNames() }

func (r *repl) modelNames(string) []string { return r.app.Status().Models }

func (r *repl) sessionIDs(string) (ids []string) {
	entries, _, _ := r.app.Store.List("", 1, 5*session.DefaultLimit) // /sessions reports what is wrong
	for _, e := range entries {
		ids = append(ids, e.ID)
	}
	return ids
}
