package search

import (
	"bytes"
	"path/filepath"
	"strings"
)

// A rank says how much a matching line is likely to tell. The best is least.
type rank int

const (
	rankNamed   rank = iota // it defines the very name that was matched
	rankDefines             // it declares that name, or defines one that holds the match
	rankCode
	rankComment
)

// guess ranks a line by its look alone. It only chooses the files to outline
// first, when there are too many to outline them all.
func guess(m match) rank {
	start, end := wordAround(m.line, m.end)
	before, after := bytes.TrimRight(m.line[:start], " \t*"), m.line[end:]
	keyword, _ := wordAround(before, len(before))
	switch string(before[keyword:]) {
	case "func", "type", "def", "class", "function", "interface", "fn", "struct", "enum", "trait", "module", "define":
	default:
		signature := bytes.HasPrefix(after, []byte("(")) && bytes.HasSuffix(after, []byte("{"))
		if !signature || bytes.ContainsAny(before, ".=!") || bytes.Contains(before, []byte("if ")) {
			return rankCode
		}
	}
	return rankOfName(m, start, end)
}

// rankOfName ranks a match that touches the name defined at line[start:end].
func rankOfName(m match, start, end int) rank {
	if m.start <= start && end <= m.end {
		return rankNamed
	}
	return rankDefines
}

// wordAround returns the span of the identifier that touches line[i].
func wordAround(line []byte, i int) (start, end int) {
	for start = i; start > 0 && isWordByte(line[start-1]); {
		start--
	}
	for end = i; end < len(line) && isWordByte(line[end]); {
		end++
	}
	return start, end
}

func isWordByte(b byte) bool {
	return 'a' <= b|0x20 && b|0x20 <= 'z' || '0' <= b && b <= '9' || b == '_' || b >= 0x80
}

func isComment(line []byte) bool {
	first, _, _ := strings.Cut(string(bytes.TrimSpace(line[:min(len(line), 80)])), " ")
	return strings.HasPrefix(first, "//") || strings.HasPrefix(first, "/*") || first == "*" || first == "#"
}

// isTest reports whether a path is that of a test or of its data.
func isTest(path string) bool {
	dir, name := filepath.Split(path)
	for folder := range strings.SplitSeq(dir, "/") {
		switch folder {
		case "test", "tests", "__tests__", "spec", "testdata":
			return true
		}
	}
	name = strings.TrimSuffix(name, filepath.Ext(name))
	for _, suffix := range []string{"_test", "_tests", "_unittest", "_spec", ".test", ".spec", "Test", "Tests"} {
		if strings.HasSuffix(name, suffix) {
			return true
		}
	}
	return strings.HasPrefix(name, "test_") || name == "tests"
}
