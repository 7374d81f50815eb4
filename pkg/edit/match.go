package edit

import (
	"iter"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// maxPlaces is where the search for further occurrences stops.
const maxPlaces = 1000

// A match is the place where a text has old, line for line.
type match struct {
	start, end int
	old, new   string // with plain endings, and without pasted line numbers
	loose      bool   // the place differs from old in layout
	verbatim   bool   // new is to be written as it is
}

// locate finds old in text. The strictest way of comparing that finds
// anything decides, so a forgiving one never settles an ambiguity.
func locate(text, old, new string) (match, error) {
	type attempt struct {
		old, new         string
		loose, lineStart bool
	}
	attempts := []attempt{{old, new, false, false}, {old, new, true, false}}
	if old, new, ok := stripNumbers(old, new); ok {
		attempts = append(attempts, attempt{old, new, false, true}, attempt{old, new, true, true})
	}
	for _, a := range attempts {
		m := match{old: a.old, new: a.new, loose: a.loose}
		if a.loose {
			a.lineStart = m.trimEdges() || a.lineStart || indentOf(m.old) != ""
		}
		haystack, needle := fold(text, a.loose), fold(m.old, a.loose)
		if a.loose && strings.TrimSpace(needle) == "" {
			continue
		}
		if a.loose && !strings.HasSuffix(text, "\n") {
			haystack += "\n"
		}
		switch places := occurrences(haystack, needle, a.loose, a.lineStart); {
		case len(places) == 1:
			m.cover(text, places[0], places[0]+len(needle))
			return m, nil
		case len(places) > 1:
			return match{}, ambiguous(text, haystack, needle, places)
		}
		old, new = a.old, a.new
	}
	return match{}, missing(text, old, new)
}

// occurrences returns where haystack has needle, overlaps included. With
// whole, an occurrence must not begin or end inside a word.
func occurrences(haystack, needle string, whole, lineStart bool) []int {
	var places []int
	// Text that nearly matches everywhere must not take quadratic time.
	for at, work := 0, 0; len(places) < maxPlaces; at++ {
		i := strings.Index(haystack[at:], needle)
		if i < 0 {
			break
		}
		if work += len(needle); work > maxPlaces*len(haystack) {
			return nil
		}
		at += i
		if (!lineStart || at == 0 || haystack[at-1] == '\n') &&
			(!whole || !inWord(haystack, at) && !inWord(haystack, at+len(needle))) &&
			!inRune(haystack, at) && !inRune(haystack, at+len(needle)) {
			places = append(places, at)
		}
	}
	return places
}

func inWord(s string, i int) bool {
	isWord := func(c byte) bool {
		return c == '_' || c < utf8.RuneSelf && unicode.In(rune(c), unicode.Letter, unicode.Digit)
	}
	return i > 0 && i < len(s) && isWord(s[i-1]) && isWord(s[i])
}

// inRune reports whether s[i] continues a character.
func inRune(s string, i int) bool {
	for start := i - 1; start >= max(i-utf8.UTFMax+1, 0); start-- {
		if _, size := utf8.DecodeRuneInString(s[start:]); start+size > i {
			return true
		}
	}
	return false
}

// trimEdges drops the blank lines that old and new both begin or end with,
// and reports whether they began with any.
func (m *match) trimEdges() (leading bool) {
	for strings.HasPrefix(m.old, "\n") && strings.HasPrefix(m.new, "\n") {
		m.old, m.new, leading = m.old[1:], m.new[1:], true
	}
	for strings.HasSuffix(m.old, "\n\n") && strings.HasSuffix(m.new, "\n\n") {
		m.old, m.new = m.old[:len(m.old)-1], m.new[:len(m.new)-1]
	}
	return leading
}

// cover sets m to the bytes of text that fold to the offsets from and to.
func (m *match) cover(text string, from, to int) {
	at := 0
	for p := range pieces(text, m.loose) {
		if at <= from {
			m.start = p.start + from - at
		}
		if at += len(p.folded); at >= to {
			m.end = p.end - (at - to)
			break
		}
	}
	if at < to { // old ends in a newline that the file's last line lacks
		m.end, m.old, m.new = len(text), strings.TrimRight(m.old, " \t"), strings.TrimRight(m.new, " \t")
		m.old, m.new = strings.TrimSuffix(m.old, "\n"), strings.TrimSuffix(m.new, "\n")
	}
	lineStart := strings.LastIndexByte(text[:m.start], '\n') + 1
	if lineStart < m.start && isBlank(text[lineStart:m.start]) && (m.loose || m.lacksIndent()) {
		m.start, m.loose = lineStart, true
	}
	if m.loose && strings.TrimRight(m.old, " \t") != m.old {
		m.end += len(indentOf(text[m.end:]))
	}
}

// lacksIndent reports whether old, found exactly but within a line's
// indentation, was meant as that whole line: it has only some of the
// indentation and new has further lines, or its lines are to be deleted.
func (m *match) lacksIndent() bool {
	first, _, _ := strings.Cut(m.old, "\n")
	return !isBlank(first) && (indentOf(first) != "" && strings.Contains(m.new, "\n") ||
		m.new == "" && strings.HasSuffix(m.old, "\n"))
}

// fold returns s in the form in which texts are compared. It has as many lines.
func fold(s string, loose bool) string {
	if !loose {
		return plainEndings(s)
	}
	var b strings.Builder
	b.Grow(len(s))
	for p := range pieces(s, true) {
		b.WriteString(p.folded)
	}
	return b.String()
}

// A piece is a stretch of text, and what it counts as in a comparison.
type piece struct {
	folded     string
	start, end int
}

// pieces cuts s up for comparing. CRLF counts as LF. If loose, space at either
// end of a line is left out, any other counts as one blank, and typographic
// characters count as their plain forms.
func pieces(s string, loose bool) iter.Seq[piece] {
	return func(yield func(piece) bool) {
		last := piece{folded: "\n"}
		for i := 0; i < len(s); {
			r, size := utf8.DecodeRuneInString(s[i:])
			p := piece{s[i : i+size], i, i + size}
			switch {
			case isGraphicASCII(s[i]): // a run of these counts as it is
				for p.end < len(s) && isGraphicASCII(s[p.end]) {
					p.end++
				}
				p.folded = s[i:p.end]
			case strings.HasPrefix(s[i:], "\r\n"):
				p = piece{"\n", i, i + 2}
			case loose && r != '\n':
				p.folded = plain(r, p.folded)
			}
			if i = p.end; p.folded == "" {
				continue
			}
			spaced := last.end < p.start && last.folded != "\n" && p.folded != "\n"
			if spaced && !yield(piece{" ", last.end, p.start}) || !yield(p) {
				return
			}
			last = p
		}
	}
}

func isGraphicASCII(c byte) bool { return '!' <= c && c <= '~' }

// plain returns what a keyboard has for r, which is written as s; "" for space.
func plain(r rune, s string) string {
	switch {
	case unicode.IsSpace(r):
		return ""
	case r < utf8.RuneSelf:
		return s
	case r == utf8.RuneError:
		return unknown
	case strings.ContainsRune("‘’‚‛′", r):
		return "'"
	case strings.ContainsRune("“”„‟″«»", r):
		return `"`
	case strings.ContainsRune("‐‑‒–—―−", r):
		return "-"
	case r == '…':
		return "..."
	}
	return s
}

var numberPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*L?(\d+)(?:\t|→| ?[|│:] ?|-| |$)`)
})

// stripNumbers removes line numbers that were pasted from a listing. Each line
// of old must have one, in sequence. Lines of new lose numbers of that range.
func stripNumbers(old, new string) (_, _ string, ok bool) {
	number := func(line string) (n int, rest string, ok bool) {
		parts := numberPattern().FindStringSubmatch(line)
		if parts == nil {
			return 0, line, false
		}
		n, err := strconv.Atoi(parts[1])
		return n, line[len(parts[0]):], err == nil
	}
	oldLines, newLines := strings.Split(old, "\n"), strings.Split(new, "\n")
	first := -1
	for i, line := range oldLines {
		if isBlank(line) {
			continue
		}
		n, rest, ok := number(line)
		if first < 0 {
			first = n - i
		}
		if !ok || n != first+i {
			return "", "", false
		}
		oldLines[i] = rest
	}
	for i, line := range newLines {
		if n, rest, ok := number(line); ok && n >= first && n < first+len(oldLines)+len(newLines) {
			newLines[i] = rest
		}
	}
	old = strings.Join(oldLines, "\n")
	return old, strings.Join(newLines, "\n"), !isBlank(old)
}

func isBlank(s string) bool { return strings.TrimSpace(s) == "" }

func indentOf(s string) string { return s[:len(s)-len(strings.TrimLeft(s, " \t\u00a0"))] }
