package shell

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"minion/pkg/chat"
)

// Text returns the output for a model. If it fits in budget tokens it comes
// whole; but past digest tokens, look-alike lines fold unless verbatim is set.
// Otherwise at most digest tokens stand in for it: the start, the errors and
// the end. Whatever leaves something out names a file that has it.
func (o *Output) Text(budget, digest int, verbatim bool) string {
	whole := strings.TrimRight(string(o.whole), "\n")
	tokens := chat.Tokens(whole)
	if o.size > maxWhole || tokens > budget {
		return o.digest(digest)
	}
	if verbatim || tokens <= digest || len(o.tail) > 0 || !slices.ContainsFunc(o.head, func(l line) bool { return l.folded > 0 }) {
		return whole
	}
	if folded := join(o.head, 0) + o.footer(); chat.Tokens(folded) < tokens*3/4 {
		return folded
	}
	return whole
}

// footer says where all of the output is.
func (o *Output) footer() string {
	switch path := o.log.save(); {
	case path == "":
		return fmt.Sprintf("[%d lines; the rest could not be saved]", o.Lines)
	case o.log.isTrimmed():
		return fmt.Sprintf("[%d lines; the first %d MiB and the end are in %s]", o.Lines, logHead>>20, path)
	case o.Lines == 1:
		return "[all of it is in " + path + "]"
	default:
		return fmt.Sprintf("[all %d lines are in %s]", o.Lines, path)
	}
}

// fewLines is the number of lines up to which they share all the room, however long.
const fewLines = 4

// digest picks lines in order of worth. The end of the output comes first, as
// it holds the verdict; what errors and rare lines do not need goes to the ends.
func (o *Output) digest(tokens int) string {
	if o.count == 0 {
		return ""
	}
	footer := o.footer()
	ends := slices.Concat(o.head, o.tail)
	backward := slices.Clone(ends)
	slices.Reverse(backward)
	errors := slices.DeleteFunc(slices.Clone(o.errors), func(l line) bool { return !l.isError })
	for room := tokens - chat.Tokens(footer); room > 0; room -= room/16 + 1 {
		p := picker{lines: map[int]line{}, width: min(maxShown, room/2)}
		if len(ends) <= fewLines {
			p.width = max(p.width, room*2/len(ends))
		}
		p.take(backward[:1], room)
		p.take(ends, p.used+room/8)
		p.take(backward, p.used+room/4)
		p.take(errors, room)
		p.take(o.rare.lines(), p.used+(room-p.used)/2)
		p.take(o.errors, room)
		p.take(backward, p.used+(room-p.used)/2)
		if len(errors) == 0 {
			p.take(ends, room)
		}
		lines := slices.SortedFunc(maps.Values(p.lines), byIndex)
		text := join(lines, p.width) + o.unshown(errors, p) + footer
		if chat.Tokens(text) <= tokens {
			return text
		}
	}
	return footer
}

// unshown says how many kinds of error a digest has no room for.
func (o *Output) unshown(errors []line, p picker) string {
	n := o.missed
	for _, l := range errors {
		if _, ok := p.lines[l.index]; !ok {
			n += 1 + l.repeats
		}
	}
	if n == 0 {
		return ""
	}
	return fmt.Sprintf("[%d more error lines are not shown]\n", n)
}

// A picker collects lines, and counts their tokens.
type picker struct {
	lines map[int]line // by index
	width int
	used  int
}

// gapTokens is the cost of saying that lines are left out.
const gapTokens = 9

// take adds lines in order, until the total would pass limit.
func (p *picker) take(lines []line, limit int) {
	for _, l := range lines {
		if old, ok := p.lines[l.index]; ok {
			old.repeats = max(old.repeats, l.repeats)
			p.lines[l.index] = old
			continue
		}
		cost := chat.Tokens(clip(l.text, p.width) + "\n")
		_, follows := p.lines[l.index-1]
		if _, leads := p.lines[l.index+1]; !follows && !leads {
			cost += gapTokens
		}
		if p.used+cost > limit {
			return
		}
		p.lines[l.index], p.used = l, p.used+cost
	}
}

// join writes lines, with a mark wherever some are missing. A positive width clips them.
func join(lines []line, width int) string {
	var b strings.Builder
	last := line{index: -1}
	for _, l := range lines {
		switch gap := l.index - last.index - 1; {
		case gap == 0:
		case gap == l.folded:
			fmt.Fprintf(&b, "[… %d similar lines]\n", gap)
		case l.number-last.number < 2: // within one long line
			b.WriteString("[…]\n")
		default:
			fmt.Fprintf(&b, "[… lines %d-%d]\n", last.number+1, l.number-1)
		}
		if width > 0 {
			l.text = clip(l.text, width)
		}
		b.WriteString(l.text)
		if l.repeats > 0 {
			fmt.Fprintf(&b, " [%d like this]", l.repeats+1)
		}
		b.WriteByte('\n')
		last = l
	}
	return b.String()
}

// clip shortens s to about width bytes by leaving out its middle.
func clip(s string, width int) string {
	if len(s) <= width {
		return s
	}
	head, tail := width*2/3, len(s)-width/3
	for head > 0 && !utf8.RuneStart(s[head]) {
		head--
	}
	for tail < len(s) && !utf8.RuneStart(s[tail]) {
		tail++
	}
	return s[:head] + "[…]" + s[tail:]
}
