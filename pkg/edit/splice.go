package edit

import (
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
