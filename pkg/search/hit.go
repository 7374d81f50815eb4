package search

import (
	"bytes"
	"context"
	"strings"
	"unicode/utf8"

	"minion/pkg/outline"
)

const (
	maxHits     = 2000 // the lines of one file that are kept for showing
	maxWidth    = 240  // the bytes of a line that are shown
	maxBody     = 50   // the lines of a definition that is shown whole
	maxNameLine = 3    // how far below a definition's first line its name may stand
)

// A hit is a matching line, with what is known of its place.
type hit struct {
	file *file
	line int
	text string
	rank rank
	def  outline.Def // what it defines or else lies in; zero if nothing
	body string      // the text of def, if that is short
}

func (h *hit) defines() bool { return h.rank <= rankDefines }

// place returns the definition to name beside the line, or "".
func (h *hit) place() string {
	switch {
	case !h.defines():
		return h.def.Symbol()
	case h.def.Kind == outline.Section || strings.Contains(h.text, h.def.Parent):
		return ""
	}
	return h.def.Parent
}

// outlined returns how many bytes of f an outline takes in: all or none.
func (f *file) outlined() int {
	if f.size > outline.MaxSize || !outline.Knows(f.path) {
		return 0
	}
	return f.size
}

// load reads a file's hits.
func load(ctx context.Context, f *file, p *pattern) (hits []*hit) {
	var r reader
	src := make([]byte, 0, f.outlined())
	var matches []match
	line, whole := 1, f.outlined() > 0
	// The first pass has reported a file that cannot be read.
	_ = r.chunks(f.path, func(lines []byte) bool {
		if whole = whole && len(src)+len(lines) <= outline.MaxSize; whole {
			src = append(src, lines...)
		}
		counted := 0
		for m := range p.matches(lines) {
			if len(hits) == maxHits {
				break
			}
			line += bytes.Count(lines[counted:m.offset], []byte("\n"))
			counted = m.offset
			h := &hit{file: f, line: line, text: excerpt(m), rank: rankCode}
			if isComment(m.line) {
				h.rank = rankComment
			}
			hits, matches = append(hits, h), append(matches, match{start: m.start, end: m.end})
		}
		line += bytes.Count(lines[counted:], []byte("\n"))
		return ctx.Err() == nil && (whole || len(hits) < maxHits)
	})
	if whole {
		locate(hits, matches, outline.Parse(f.path, src), src)
	}
	return hits
}

// locate finds the definition of each hit in src.
func locate(hits []*hit, matches []match, defs []outline.Def, src []byte) {
	if defs == nil {
		return
	}
	lines := bytes.Split(src, []byte("\n"))
	var last *hit
	for i, h := range hits {
		def, ok := outline.Enclosing(defs, h.line)
		if !ok {
			continue
		}
		h.def = def
		if line, start := findName(def, lines); line == h.line {
			m, end := matches[i], start+len(def.Name)
			if m.start < end && m.end > start || m.end <= start && len(bytes.TrimSpace(lines[line-1][:m.start])) == 0 {
				if h.rank = rankOfName(m, start, end); def.Kind == outline.Decl {
					h.rank = rankDefines // so that the one with the body comes first
				}
			}
		}
		if last != nil && last.def == def {
			h.body = last.body
		} else if def.End-def.Line < maxBody && (last == nil || h.defines()) {
			h.body = body(def, lines)
		}
		last = h
	}
}

// findName returns the line and offset at which a definition's name stands.
func findName(def outline.Def, lines [][]byte) (line, offset int) {
	for line = def.Line; line <= min(def.End, def.Line+maxNameLine); line++ {
		text := lines[line-1]
		text = text[:min(len(text), maxWidth)]
		for offset = range text {
			end := offset + len(def.Name)
			if bytes.HasPrefix(text[offset:], []byte(def.Name)) &&
				(offset == 0 || !isWordByte(text[offset-1])) && (end == len(text) || !isWordByte(text[end])) {
				return line, offset
			}
		}
	}
	return 0, 0
}

func body(def outline.Def, lines [][]byte) string {
	var b strings.Builder
	for _, line := range lines[def.Line-1 : def.End] {
		if len(line) > maxWidth {
			return ""
		}
		b.Write(bytes.TrimSuffix(line, []byte("\r")))
		b.WriteByte('\n')
	}
	return strings.ToValidUTF8(b.String(), "\uFFFD")
}

// excerpt returns a matching line without its indentation, or of a long one
// the part around the match.
func excerpt(m match) string {
	start := len(m.line) - len(bytes.TrimLeft(m.line, " \t"))
	end := max(start, len(bytes.TrimRight(m.line, " \t")))
	var before, after string
	if from := min(m.start-maxWidth/3, end-maxWidth); from > start {
		start, before = runeStart(m.line, from), "…"
	}
	if end-start > maxWidth+utf8.UTFMax {
		end, after = runeStart(m.line, start+maxWidth), "…"
	}
	return before + strings.ToValidUTF8(string(m.line[start:end]), "\uFFFD") + after
}

func runeStart(text []byte, i int) int {
	for limit := max(i-utf8.UTFMax+1, 0); i > limit && !utf8.RuneStart(text[i]); {
		i--
	}
	return i
}
