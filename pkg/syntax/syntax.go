// Package syntax finds the syntax errors that a change brought into a Go,
// JSON, TOML or shell file. It only parses: it knows nothing of types, imports
// or schemas, and passes over other languages and very large files.
package syntax

import (
	"bytes"
	"encoding/json"
	"errors"
	"go/parser"
	"go/scanner"
	"go/token"
	"path/filepath"
	"slices"
	"strings"

	"minion/pkg/outline"

	"github.com/pelletier/go-toml/v2"
	sh "mvdan.cc/sh/v3/syntax"
)

// The largest files that are checked. The shell's parser has no limit on
// nesting, so the size must keep its stack small.
const (
	maxSize      = 4 << 20
	maxShellSize = 128 << 10
)

// An Error is a fault in a file's syntax.
type Error struct {
	Line    int // counted from 1
	Message string
}

// Introduced returns the errors that the file at path has as new and did not
// have as old. Both are UTF-8.
func Introduced(path string, old, new []byte) []Error {
	parse := parserFor(path, new)
	if parse == nil || max(len(old), len(new)) > maxSize {
		return nil
	}
	after := parse(new)
	if len(after) == 0 || len(bytes.TrimSpace(old)) == 0 {
		return after
	}
	before := parse(old)
	if len(before) == 0 {
		return after
	}
	// A parser gives up or loses its way at an error, so mending one can bring
	// others to light. The change is to blame only for those in its own lines,
	// or in lines that parsed before.
	first, last := changedLines(old, new)
	last = max(last, before[0].Line+lineAt(new, len(new))-lineAt(old, len(old))-1)
	return slices.DeleteFunc(after, func(e Error) bool {
		return e.Line < first || e.Line > last || slices.ContainsFunc(before, func(b Error) bool { return b.Message == e.Message })
	})
}

// changedLines returns the first and last line in which new differs from old.
func changedLines(old, new []byte) (first, last int) {
	head, tail, n := 0, 0, min(len(old), len(new))
	for head < n && old[head] == new[head] {
		head++
	}
	for head+tail < n && old[len(old)-1-tail] == new[len(new)-1-tail] {
		tail++
	}
	return lineAt(new, head), lineAt(new, len(new)-tail)
}

// lineAt returns the line of src[offset]. The end is on the last line.
func lineAt(src []byte, offset int) int {
	return 1 + bytes.Count(src[:max(min(offset, len(src)-1), 0)], []byte("\n"))
}

func parserFor(path string, src []byte) func([]byte) []Error {
	ext := strings.ToLower(filepath.Ext(path))
	switch shell := outline.Interpreter(src); {
	case ext == ".go":
		return parseGo
	case ext == ".json" && !allowsComments(path):
		return parseJSON
	case ext == ".toml":
		return parseTOML
	case shell == "sh", shell == "bash", shell == "dash", shell == "" && (ext == ".sh" || ext == ".bash"):
		return parseShell
	}
	return nil
}

// allowsComments reports whether path is named .json but read more leniently.
func allowsComments(path string) bool {
	name, dir := filepath.Base(path), filepath.Base(filepath.Dir(path))
	return dir == ".vscode" || slices.ContainsFunc([]string{"tsconfig", "jsconfig", "devcontainer", ".devcontainer", ".eslintrc"},
		func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func parseGo(src []byte) (errs []Error) {
	_, err := parser.ParseFile(token.NewFileSet(), "", src, parser.SkipObjectResolution)
	list, _ := errors.AsType[scanner.ErrorList](err)
	for _, e := range list {
		errs = append(errs, Error{lineAt(src, e.Pos.Offset), e.Msg}) // Pos.Line obeys //line comments
	}
	return errs
}

func parseJSON(src []byte) []Error {
	if e, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(src, new(json.RawMessage))); ok {
		return []Error{{lineAt(src, int(e.Offset)-1), e.Error()}}
	}
	return nil
}

func parseTOML(src []byte) []Error {
	err := toml.Unmarshal(src, new(map[string]any))
	if err == nil {
		return nil
	}
	line := lineAt(src, len(src))
	if e, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ = e.Position()
	}
	return []Error{{line, strings.TrimPrefix(err.Error(), "toml: ")}}
}

func parseShell(src []byte) []Error {
	if len(src) > maxShellSize {
		return nil
	}
	_, err := sh.NewParser(sh.Variant(sh.LangBash)).Parse(bytes.NewReader(src), "")
	if e, ok := errors.AsType[sh.ParseError](err); ok {
		return []Error{{int(e.Pos.Line()), e.Text}}
	}
	return nil
}
