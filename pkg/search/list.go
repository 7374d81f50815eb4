package search

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"minion/pkg/chat"
	"minion/pkg/spell"
	"minion/pkg/workspace"
)

// name returns a path as it is shown: short, and on one line.
func (s *Scope) name(path string) string {
	name, ok := strings.CutPrefix(path, s.w.Dir+"/")
	if !ok {
		name = s.w.Name(path)
	}
	return workspace.Printable(name)
}

// row returns the line for f in a list.
func (f *file) row() string {
	if f.count == 0 {
		return f.name + "\n"
	}
	return fmt.Sprintf("%s (%d)\n", f.name, f.count)
}

// rows returns the rows of as many files as fit in tokens, and how many that is.
func rows(files []*file, tokens int) (text string, n int) {
	var b strings.Builder
	for ; n < len(files); n++ {
		row := files[n].row()
		if tokens -= chat.Tokens(row); tokens < 0 {
			break
		}
		b.WriteString(row)
	}
	return b.String(), n
}

func allFit(files []*file, tokens int) bool {
	_, n := rows(files, tokens)
	return n == len(files)
}

// list names the files in the given tokens. If they do not all fit, it names
// the first, and says in which folders the rest are.
func list(files []*file, tokens int) string {
	if text, n := rows(files, tokens); n == len(files) {
		return text
	}
	text, n := rows(files, tokens*2/3)
	text += spell.Plural(len(files)-n, "more file")
	separator := ", in "
	for _, folder := range folders(files[n:]) {
		more := text + separator + folder.name + " (" + spell.Plural(folder.count, "file") + ")"
		if chat.Tokens(more+", …\n") > tokens {
			return text + ", …\n"
		}
		text, separator = more, ", "
	}
	return text + "\n"
}

// folders counts files by the first folder in which their paths differ. The
// fullest comes first.
func folders(files []*file) []*file {
	shared := files[0].name
	for _, f := range files {
		for !strings.HasPrefix(f.name, shared) {
			shared = shared[:len(shared)-1]
		}
	}
	shared = shared[:strings.LastIndexByte(shared, '/')+1]
	byName := map[string]*file{}
	for _, f := range files {
		name := cmp.Or(f.name[:len(shared)+strings.IndexByte(f.name[len(shared):], '/')+1], "./")
		if byName[name] == nil {
			byName[name] = &file{name: name}
		}
		byName[name].count++
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b *file) int {
		return cmp.Or(b.count-a.count, cmp.Compare(a.name, b.name))
	})
}
