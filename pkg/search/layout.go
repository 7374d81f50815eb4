package search

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// lines shows the given hits by file: the focus, the definitions, and then the others.
func (r *report) lines(hits []*hit, focus *hit) string {
	if len(hits) == 0 {
		return ""
	}
	shown := map[*hit]bool{}
	var defining, using []*hit
	for _, h := range hits {
		switch shown[h] = true; {
		case focus.holds(h):
		case h.defines():
			defining = append(defining, h)
		default:
			using = append(using, h)
		}
	}
	var parts []string
	if focus != nil {
		for _, h := range focus.file.hits {
			shown[h] = shown[h] || focus.holds(h)
		}
		parts = append(parts, fmt.Sprintf("%s:%d-%d\n%s", focus.file.name, focus.def.Line, focus.def.End, focus.body))
	}
	// A file's unshown lines are told of where it appears last.
	sections, lastIn := [][]*hit{defining, using}, map[*file]int{}
	for i, section := range sections {
		for _, h := range section {
			lastIn[h.file] = i
		}
	}
	if _, ok := lastIn[hits[0].file]; !ok && r.unshown(focus.file, shown) != "" { // only its focus is shown
		parts[0] += "\n" + r.unshown(focus.file, shown)
	}
	for i, section := range sections {
		var b strings.Builder
		for _, group := range byFile(section) {
			if writeRows(&b, group); lastIn[group[0].file] == i {
				b.WriteString(r.unshown(group[0].file, shown))
			}
		}
		if b.Len() > 0 {
			parts = append(parts, b.String())
		}
	}
	return strings.Join(parts, "\n")
}

// holds reports whether the body of h's definition holds other. h may be nil.
func (h *hit) holds(other *hit) bool {
	return h != nil && other.file == h.file && h.def.Line <= other.line && other.line <= h.def.End
}

// byFile groups hits by file, in the order in which the files first appear.
func byFile(hits []*hit) (groups [][]*hit) {
	index := map[*file]int{}
	for _, h := range hits {
		if _, ok := index[h.file]; !ok {
			index[h.file], groups = len(groups), append(groups, nil)
		}
		groups[index[h.file]] = append(groups[index[h.file]], h)
	}
	return groups
}

// writeRows writes a file's name and hits. One that lies in the same definition
// as the row above it is indented, in place of the name.
func writeRows(b *strings.Builder, hits []*hit) {
	slices.SortFunc(hits, func(a, b *hit) int { return a.line - b.line })
	b.WriteString(hits[0].file.name + "\n")
	last := ""
	for _, h := range hits {
		place := h.place()
		switch place {
		case "":
			fmt.Fprintf(b, "%d: %s\n", h.line, h.text)
		case last:
			fmt.Fprintf(b, " %d: %s\n", h.line, h.text)
		default:
			fmt.Fprintf(b, "%d in %s: %s\n", h.line, place, h.text)
		}
		last = place
	}
}

// unshown returns a row for the hits of f that are not shown, or "".
func (r *report) unshown(f *file, shown map[*hit]bool) string {
	var numbers []string
	left := f.count
	for _, h := range f.hits {
		if shown[h] {
			left--
		} else if len(numbers) < maxNumbers {
			numbers = append(numbers, strconv.Itoa(h.line))
		}
	}
	switch {
	case left <= 0:
		return ""
	case left == len(numbers) && len(r.files) <= fewFiles:
		return "also at " + strings.Join(numbers, " ") + "\n"
	}
	return fmt.Sprintf("and %d more\n", left)
}

// counts lists the files that have none of the shown hits.
func (r *report) counts(shown []*hit, tokens int) string {
	named := map[*file]bool{}
	for _, h := range shown {
		named[h.file] = true
	}
	rest := slices.DeleteFunc(slices.Clone(r.files), func(f *file) bool { return named[f] })
	if len(rest) == 0 {
		return ""
	}
	return "\n" + list(rest, tokens)
}
