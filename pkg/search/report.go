package search

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"

	"minion/pkg/chat"
)

const (
	maxOutlined = 1 << 20 // the bytes of source that are outlined for a digest
	maxNumbers  = 12      // the most unshown lines of a file that are given by number
	fewFiles    = 20      // in a report on more, none are
	hitTokens   = 4       // the least that a shown line takes
	fileTokens  = 25      // what a file with a line or two takes
)

// A report is the matches of a search, ready to be shown in more or less detail.
type report struct {
	files []*file // the most telling first
	total int
	hits  []*hit // the lines that could be shown, the most telling first
	byRow map[*file][]*hit
	focus *hit // the hit whose whole definition is worth showing, or nil
}

// describe tells of the matches in the given tokens: every line if they all
// fit in whole, or else a digest.
func describe(ctx context.Context, s *Scope, p *pattern, files []*file, whole, digest int) string {
	r := newReport(s, files)
	if r.total*hitTokens <= whole {
		r.load(ctx, p, whole, func(*file) bool { return true })
		for _, focus := range []*hit{r.focus, nil} {
			if text := r.lines(r.hits, focus); len(r.hits) >= r.total && chat.Tokens(text) <= whole {
				return text
			}
		}
	}
	return r.digest(ctx, p, digest)
}

func newReport(s *Scope, files []*file) *report {
	r := &report{files: files, byRow: map[*file][]*hit{}}
	for _, f := range files {
		f.name, f.test = s.name(f.path), isTest(f.path[len(s.Path):])
		r.total += f.count
	}
	order := func(f *file) int {
		if f.test {
			return int(rankComment + f.guess)
		}
		return int(f.guess)
	}
	slices.SortFunc(files, func(a, b *file) int {
		return cmp.Or(order(a)-order(b), strings.Count(a.path, "/")-strings.Count(b.path, "/"), b.count-a.count, cmp.Compare(a.path, b.path))
	})
	return r
}

// load reads the hits of the wanted files, as many as tokens might show.
func (r *report) load(ctx context.Context, p *pattern, tokens int, want func(*file) bool) {
	var rd reader
	turn := map[*hit]int{} // so that each file has a line before any has two
	outlined, everything := 0, r.total*hitTokens*3 <= tokens
	r.hits = nil
	for i, f := range r.files {
		if !everything && i > 0 && (i > tokens/fileTokens || outlined > maxOutlined) {
			break
		}
		if !want(f) {
			continue
		}
		if r.byRow[f] == nil {
			hits, size := load(ctx, f, p, &rd)
			r.byRow[f], outlined = hits, outlined+size
		}
		var seen [rankComment + 1]int
		for _, h := range r.byRow[f] {
			turn[h] = seen[h.rank]
			seen[h.rank]++
			r.hits = append(r.hits, h)
		}
	}
	slices.SortStableFunc(r.hits, func(a, b *hit) int { return cmp.Or(int(a.rank-b.rank), turn[a]-turn[b]) })
	r.focus = focus(r.hits)
}

// focus returns a hit in the one definition that the search is about: the
// only one of that name, or the one that holds every hit.
func focus(hits []*hit) *hit {
	if len(hits) == 0 || hits[0].body == "" || hits[0].def.Line == hits[0].def.End {
		return nil
	}
	first := hits[0]
	if first.defines() && (len(hits) == 1 || hits[1].rank > first.rank) ||
		!slices.ContainsFunc(hits, func(h *hit) bool { return h.file != first.file || h.def != first.def }) {
		return first
	}
	return nil
}

// digest shows the most telling lines and counts the rest. Tests are only
// counted, unless nothing else matched.
func (r *report) digest(ctx context.Context, p *pattern, tokens int) string {
	onlyTests := r.files[0].test
	r.load(ctx, p, tokens, func(f *file) bool { return onlyTests || !f.test })
	if r.focus != nil && chat.Tokens(r.focus.body) > tokens/3 {
		r.focus = nil
	}
	// Every file is named if that leaves some room for lines.
	names := tokens * 3 / 4
	if !allFit(r.files, names) {
		names = tokens / 3
	}
	head := fmt.Sprintf("%s in %s", plural(r.total, "matching line"), plural(len(r.files), "file"))
	if head += "; for those not shown, narrow the pattern"; len(r.files) > 1 {
		head += " or path"
	}
	show := func(n int) string { return head + "\n" + r.lines(r.hits[:n], r.focus) + r.counts(r.hits[:n], names) }
	most := min(len(r.hits), tokens/hitTokens)
	return show(sort.Search(most, func(n int) bool { return chat.Tokens(show(n+1)) > tokens }))
}

// lines shows the given hits by file: first the definitions, then the others.
func (r *report) lines(hits []*hit, focus *hit) string {
	if len(hits) == 0 {
		return ""
	}
	var b strings.Builder
	shown, pending := map[*hit]bool{}, map[*hit]bool{}
	for _, h := range hits {
		shown[h], pending[h] = true, true
	}
	if focus != nil {
		fmt.Fprintf(&b, "%s:%d-%d\n%s\n", focus.file.name, focus.def.Line, focus.def.End, focus.body)
		for _, h := range r.byRow[focus.file] {
			if focus.def.Line <= h.line && h.line <= focus.def.End {
				shown[h], pending[h] = true, false
			}
		}
	}
	noted := map[*file]bool{}
	for _, defines := range []bool{true, false} {
		wanted := func(h *hit) bool { return pending[h] && h.defines() == defines }
		start := b.Len()
		for _, h := range hits {
			if !wanted(h) {
				continue
			}
			b.WriteString(h.file.name + "\n")
			writeRows(&b, r.byRow[h.file], wanted)
			for _, row := range r.byRow[h.file] {
				pending[row] = pending[row] && !wanted(row)
			}
			if !slices.ContainsFunc(r.byRow[h.file], func(row *hit) bool { return pending[row] }) {
				b.WriteString(r.unshown(h.file, shown))
				noted[h.file] = true
			}
		}
		if defines && b.Len() > start {
			b.WriteString("\n")
		}
	}
	if focus != nil && !noted[focus.file] && r.unshown(focus.file, shown) != "" {
		b.WriteString(focus.file.name + "\n" + r.unshown(focus.file, shown))
	}
	return strings.TrimRight(b.String(), "\n") + "\n"
}

// writeRows writes a file's wanted hits. One that lies in the same definition
// as the row above it is indented, in place of the name.
func writeRows(b *strings.Builder, hits []*hit, wanted func(*hit) bool) {
	last := ""
	for _, h := range hits {
		if !wanted(h) {
			continue
		}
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
	for _, h := range r.byRow[f] {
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
