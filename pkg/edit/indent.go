package edit

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// tabWidth is the columns that a tab counts for. Any value would do, since
// indentation is compared in steps.
const tabWidth = 4

// sampleLines is how many of a file's lines tell its step of indentation.
const sampleLines = 2000

// An indenter turns the model's indentation into the file's, going by how old
// differs from the lines that it matched.
type indenter struct {
	old, found []string
	known      map[string]string // the model's indentation to the file's
	base       string            // the least of the model's that is known
	from, to   int               // the columns of one step, for the model and in the file
	tabs       bool
	differs    bool
	midLine    bool         // the match begins after a line's indentation
	quoted     map[int]bool // the lines of new whose indentation is data
}

func newIndenter(text string, found, old, new []string, atLineStart bool) *indenter {
	in := &indenter{old: old, found: found, known: map[string]string{}, midLine: !atLineStart, quoted: quotedLines(old, new)}
	skip := 0
	if in.midLine || firstLineTrimmed(old, found) {
		skip = 1
	}
	shifted := skip > 0
	for i := len(old) - 1; i >= skip; i-- {
		if isBlank(old[i]) {
			continue
		}
		model, file := indentOf(old[i]), indentOf(found[i])
		if len(in.known) == 0 || width(model) < width(in.base) {
			in.base = model
		}
		in.known[model] = file
		in.differs = in.differs || model != file
		shifted = shifted || width(model) != width(file)
		in.tabs = in.tabs || strings.Contains(file, "\t")
	}
	if in.known[in.base] == "" && len(in.known) == 1 {
		in.tabs = strings.Count(text, "\n\t") > strings.Count(text, "\n  ")
	}
	in.from, in.to = step(old[skip:]), step(found[skip:])
	switch {
	case !shifted: // the depths agree, and only tabs and spaces are swapped
		in.from, in.to = tabWidth, tabWidth
	case in.from == 0 || in.to == 0:
		sample := strings.SplitN(text, "\n", sampleLines+1)
		in.to = cmp.Or(step(sample[:min(len(sample), sampleLines)]), tabWidth)
		in.from = cmp.Or(step(new[skip:]), in.to)
	}
	return in
}

// stringPattern matches the start of a string that may span lines, where it is
// a value. A docstring is none, and is indented like the code around it.
var stringPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:[=(,+]|\breturn)\s*\w*("""|'''|` + "`)")
})

// quotedLines returns the lines of new that begin inside a string which new
// opens and closes, and which old does not open.
func quotedLines(old, new []string) map[int]bool {
	quoted, kept := map[int]bool{}, map[string]bool{}
	for _, line := range old {
		kept[line] = true
	}
	for j := 0; j < len(new); j++ {
		m := stringPattern().FindStringSubmatch(new[j])
		if m == nil || strings.Count(new[j], m[1])%2 == 0 {
			continue
		}
		isNew := !kept[new[j]]
		for range 1 + slices.IndexFunc(new[j+1:], func(line string) bool { return strings.Contains(line, m[1]) }) {
			j++
			quoted[j] = isNew
		}
	}
	return quoted
}

// firstLineTrimmed reports whether old was copied from within its first line's
// indentation, while its other lines have their full depth.
func firstLineTrimmed(old, found []string) bool {
	model0, file0 := width(indentOf(old[0])), width(indentOf(found[0]))
	for i := 1; i < len(old) && model0 < file0; i++ {
		model, file := width(indentOf(old[i])), width(indentOf(found[i]))
		if !isBlank(old[i]) && model > model0 && (model >= file || file <= file0) {
			return true
		}
	}
	return false
}

// fit indents line j of the new text, which replaces line i of the old, if any.
func (in *indenter) fit(line string, i, j int) string {
	model := indentOf(line)
	rest := line[len(model):]
	if j == 0 {
		i = 0
	}
	switch file, known := in.known[model]; {
	case rest == "" || j == 0 && in.midLine:
		return line
	case i >= 0 && (i == 0) == (j == 0) && !isBlank(in.old[i]) && model == indentOf(in.old[i]):
		return indentOf(in.found[i]) + rest
	case in.quoted[j]:
		return line
	case known:
		return file + rest
	case !in.differs:
		return line
	}
	// Count from the deepest known indentation that this one extends.
	near := in.base
	for n := len(model) - 1; n > len(near); n-- {
		if _, ok := in.known[model[:n]]; ok {
			near = model[:n]
		}
	}
	extra := width(model) - width(near)
	columns := max(width(in.known[near])+extra/in.from*in.to+extra%in.from, 0)
	if in.tabs {
		return strings.Repeat("\t", columns/tabWidth) + strings.Repeat(" ", columns%tabWidth) + rest
	}
	return strings.Repeat(" ", columns) + rest
}

// step returns the columns by which lines most often change their depth, or 0.
func step(lines []string) int {
	var counts [9]int // a larger change is alignment
	best, last := 0, -1
	for _, line := range lines {
		if isBlank(line) {
			continue
		}
		depth := width(indentOf(line))
		if d := max(depth-last, last-depth); last >= 0 && d >= 2 && d < len(counts) {
			if counts[d]++; counts[d] > counts[best] || counts[d] == counts[best] && d < best {
				best = d
			}
		}
		last = depth
	}
	return best
}

func width(indent string) int {
	return utf8.RuneCountInString(indent) + (tabWidth-1)*strings.Count(indent, "\t")
}
