package search

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"
	"strings"
	"sync"

	"minion/pkg/chat"
	"minion/pkg/spell"
)

const (
	maxOutlined  = 1 << 20 // the bytes of source that are outlined for a digest
	maxNumbers   = 12      // the most unshown lines of a file that are given by number
	fewFiles     = 20      // in a report on more, none are
	numberTokens = 3       // the least that a line's number takes
	tokenBytes   = 6       // the most bytes that a token of real text averages
	fewInTests   = 8       // more lines than this in tests are only counted, unless nothing else matched
	briefTokens  = 200     // about what it costs in time to write the call that would read it
	fileTokens   = 25      // what a file with a line or two takes
)

// A report is the matches of a search, ready to be shown in more or less detail.
type report struct {
	files []*file // the most telling first
	total int
	hits  []*hit // the lines that could be shown, the most telling first
	focus *hit   // the hit whose whole definition is worth showing, or nil
}

// describe tells of the matches in the given tokens: every line if they all
// fit in whole, or else a digest.
func describe(ctx context.Context, s *Scope, p *pattern, files []*file, whole, digest int) string {
	r := newReport(s, files)
	if r.mayFit(whole) && !r.crowdedByTests() {
		r.load(ctx, p, r.files)
		for _, focus := range []*hit{r.focus, nil} {
			if text := r.lines(r.hits, focus); len(r.hits) >= r.total && chat.Tokens(text) <= whole {
				return text
			}
		}
	}
	return r.digest(ctx, p, digest)
}

func newReport(s *Scope, files []*file) *report {
	r := &report{files: files}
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

func (r *report) crowdedByTests() bool {
	inTests := 0
	for _, f := range r.files {
		if f.test {
			inTests += f.count
		}
	}
	return inTests > fewInTests && !r.files[0].test
}

// mayFit reports whether every line could fit in tokens, at the very best.
func (r *report) mayFit(tokens int) bool {
	for _, f := range r.files {
		tokens -= f.count*numberTokens + f.matched/tokenBytes
	}
	return tokens >= 0
}

// worthReading returns the files from which a digest takes its lines. Tests
// are not among them, unless nothing else matched.
func (r *report) worthReading(tokens int) []*file {
	outlined := 0
	for i, f := range r.files {
		if i > 0 && (f.test != r.files[0].test || i > tokens/fileTokens || outlined > maxOutlined) {
			return r.files[:i]
		}
		outlined += f.outlined()
	}
	return r.files
}

// load reads and ranks the hits of the given files.
func (r *report) load(ctx context.Context, p *pattern, files []*file) {
	var workers sync.WaitGroup
	slots := make(chan struct{}, workerCount())
	for _, f := range files {
		if f.hits == nil {
			slots <- struct{}{}
			workers.Go(func() { f.hits = load(ctx, f, p); <-slots })
		}
	}
	workers.Wait()

	turn := map[*hit]int{} // so that each file has a line before any has two
	r.hits = nil
	for _, f := range files {
		var seen [rankComment + 1]int
		for _, h := range f.hits {
			turn[h] = seen[h.rank]
			seen[h.rank]++
			r.hits = append(r.hits, h)
		}
	}
	slices.SortStableFunc(r.hits, func(a, b *hit) int { return cmp.Or(int(a.rank-b.rank), turn[a]-turn[b]) })
	r.focus = focus(r.hits)
}

// focus returns a hit in the one definition that the search is about: the one
// that holds every hit, or the only one of that name. A search that also finds
// uses may be about those, so it gets the definition only if that is brief.
func focus(hits []*hit) *hit {
	if len(hits) == 0 || hits[0].body == "" || hits[0].def.Line == hits[0].def.End {
		return nil
	}
	first := hits[0]
	elsewhere := func(h *hit) bool { return h.file != first.file || h.def != first.def }
	if !slices.ContainsFunc(hits, elsewhere) {
		return first
	}
	isUsed := slices.ContainsFunc(hits, func(h *hit) bool { return elsewhere(h) && !h.defines() })
	if first.defines() && hits[1].rank > first.rank && (!isUsed || chat.Fits(first.body, briefTokens)) {
		return first
	}
	return nil
}

// digest shows the most telling lines and counts the rest.
func (r *report) digest(ctx context.Context, p *pattern, tokens int) string {
	r.load(ctx, p, r.worthReading(tokens))
	if r.focus != nil && chat.Tokens(r.focus.body) > tokens/3 {
		r.focus = nil
	}
	// Every file is named if that leaves some room for lines.
	names := tokens * 3 / 4
	if !allFit(r.files, names) {
		names = tokens / 3
	}
	head := fmt.Sprintf("%s in %s", spell.Plural(r.total, "matching line"), spell.Plural(len(r.files), "file"))
	if head += "; for those not shown, narrow the pattern"; len(r.files) > 1 {
		head += " or path"
	}
	show := func(n int) string { return head + "\n" + r.lines(r.hits[:n], r.focus) + r.counts(r.hits[:n], names) }
	most := min(len(r.hits), max(tokens, 0)/numberTokens)
	return show(sort.Search(most, func(n int) bool { return chat.Tokens(show(n+1)) > tokens }))
}
