package outline

import (
	"bytes"
	"strings"
)

// parseMarkdown returns the sections of a document. Each runs to the next
// heading of its level or above.
func parseMarkdown(src *source) []Def {
	var n nest
	fence, paragraph := "", 0 // what closes the open block; the first line of the open paragraph
	text := func(line int) string { return string(bytes.TrimSpace(src.line(src.text, line))) }
	heading := func(name string, line, level int) {
		last := line - 1
		for last > 1 && text(last) == "" {
			last--
		}
		if paragraph = 0; name != "" && len(name) <= maxDefLine {
			n.leave(level, last)
			n.enter(Def{Name: name, Kind: Section, Line: line, Doc: line}, level)
		}
	}
	for line := 1; line <= len(src.starts); line++ {
		s := text(line)
		indent, _, _ := split(src.line(src.text, line))
		title := strings.TrimLeft(s, "#")
		switch level := len(s) - len(title); {
		case fence != "":
			if strings.HasPrefix(s, fence) && strings.Trim(s, fence[:1]) == "" || fence == "-->" && strings.Contains(s, fence) {
				fence = ""
			}
		case closerOf(s, line) != "":
			fence, paragraph = closerOf(s, line), 0
		case s == "" || indent > 3:
			paragraph = 0
		case 1 <= level && level <= 6 && strings.IndexAny(title, " \t") == 0:
			if bare := strings.TrimRight(title, "#"); strings.HasSuffix(bare, " ") {
				title = bare
			}
			heading(strings.TrimSpace(title), line, level)
		case paragraph > 0 && (strings.Trim(s, "=") == "" || strings.Trim(s, "-") == ""):
			heading(text(paragraph), paragraph, 1+strings.IndexByte("=-", s[0]))
		case strings.Trim(s, "-") == "" || strings.ContainsAny(s[:1], "|><") || strings.HasPrefix(s, "- ") || strings.HasPrefix(s, "* "):
			paragraph = -1
		case paragraph == 0:
			paragraph = line
		}
	}
	n.leave(0, len(src.starts))
	return n.defs
}

// closerOf returns the line that closes the block of code, front matter or
// comment that s opens, or "".
func closerOf(s string, line int) string {
	info := strings.TrimLeft(s, "`~")
	switch fence := s[:len(s)-len(info)]; {
	case len(fence) >= 3 && !strings.Contains(info, "`"):
		return fence
	case line == 1 && (s == "---" || s == "+++"):
		return s
	case strings.HasPrefix(s, "<!--") && !strings.Contains(s, "-->"):
		return "-->"
	}
	return ""
}
