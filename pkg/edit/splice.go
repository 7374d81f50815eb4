package edit

import (
	"cmp"
	"strings"
	"unicode/utf8"
)

// splice returns the bytes to put in place of m in text. A line that the edit
// only repeats is taken from the file. A changed line has the ending of the
// one that it replaces, and an added line has the file's.
func splice(text string, m match) string {
	found, endings := splitLines(text[m.start:m.end])
	old, new := strings.Split(m.old, "\n"), strings.Split(m.new, "\n")
	usual := usualEnding(text)
	var in *indenter
	if m.loose {
		in = newIndenter(text, found, old, new, m.start == 0 || text[m.start-1] == '\n')
	}
	var b strings.Builder
	for j, i := range pair(old, new) {
		switch line := new[j]; {
		case i >= 0 && line == shown(old[i]), i >= 0 && line == old[i]:
			b.WriteString(found[i])
		case in != nil:
			b.WriteString(in.fit(line, i, j))
		default:
			b.WriteString(line)
		}
		if j == len(new)-1 {
			break
		}
		if i >= 0 && endings[i] != "" {
			b.WriteString(endings[i])
		} else {
			b.WriteString(usual)
		}
	}
	return b.String()
}

// splitLines is strings.Split for lines that end in LF or CRLF.
func splitLines(s string) (lines, endings []string) {
	lines = strings.Split(s, "\n")
	endings = make([]string, len(lines))
	for i, line := range lines[:len(lines)-1] {
		endings[i] = "\n"
		if line, ok := strings.CutSuffix(line, "\r"); ok {
			lines[i], endings[i] = line, "\r\n"
		}
	}
	return lines, endings
}

func usualEnding(text string) string {
	if crlf := strings.Count(text, "\r\n"); crlf > 0 && 2*crlf >= strings.Count(text, "\n") {
		return "\r\n"
	}
	return "\n"
}

// pair returns for each new line the index of the old line that it repeats or
// else replaces, or -1 if it is added.
func pair(old, new []string) []int {
	same := func(i, j int) bool { return old[i] == new[j] || !utf8.ValidString(old[i]) && shown(old[i]) == new[j] }
	pairs := make([]int, len(new))
	head, oldEnd, newEnd := 0, len(old), len(new)
	for ; head < min(oldEnd, newEnd) && same(head, head); head++ {
		pairs[head] = head
	}
	for ; head < min(oldEnd, newEnd) && same(oldEnd-1, newEnd-1); oldEnd, newEnd = oldEnd-1, newEnd-1 {
		pairs[newEnd-1] = oldEnd - 1
	}
	waiting, taken := map[string][]int{}, make([]bool, len(old))
	stays := func(i int) bool { return len(old) == len(new) && same(i, i) }
	for i := head; i < oldEnd; i++ {
		if key := shown(old[i]); !stays(i) {
			waiting[key] = append(waiting[key], i)
		}
	}
	for j := head; j < newEnd; j++ {
		pairs[j] = -1
		if stays(j) {
			pairs[j], taken[j] = j, true
		} else if queue := waiting[new[j]]; len(queue) > 0 {
			pairs[j], taken[queue[0]], waiting[new[j]] = queue[0], true, queue[1:]
		}
	}
	for j, next := head, head; j < newEnd; j++ {
		if pairs[j] < 0 && next < oldEnd && !taken[next] {
			pairs[j], taken[next] = next, true
		}
		if pairs[j] >= 0 {
			next = pairs[j] + 1
		}
	}
	return pairs
}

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
	midLine    bool // the match begins after a line's indentation
}

func newIndenter(text string, found, old, new []string, atLineStart bool) *indenter {
	in := &indenter{old: old, found: found, known: map[string]string{}, midLine: !atLineStart}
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
