// Package outline lists the definitions in a source file.
//
// Go is parsed. The other languages are read by their brackets or
// their indentation, which is fast and copes with code that does not compile,
// but expands no macro and can miss a definition that is laid out oddly.
package outline

import (
	"bytes"
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// MaxSize is the size in bytes past which a file has no outline.
const MaxSize = 4 << 20

// maxDepth is the nesting below which definitions are not looked for.
const maxDepth = 100

// A Def is one definition. Its lines count from 1.
type Def struct {
	Name   string
	Parent string // the name of the type, function or section that holds it, or ""
	Kind   string
	Line   int
	End    int // its last line
	Doc    int // the first line of its comment or decorators, or else Line
}

// The kinds of definition.
const (
	Func    = "func"    // a function or method
	Decl    = "decl"    // a function or method without its body
	Type    = "type"    // a type, class, interface, trait or module
	Impl    = "impl"    // a block of methods for a type that is defined elsewhere
	Value   = "value"   // a constant, a variable or a macro without arguments
	Section = "section" // a heading with its text
)

// Symbol returns the name by which Find finds d: Name or Parent.Name.
func (d Def) Symbol() string {
	if d.Parent == "" || d.Kind == Section {
		return d.Name
	}
	return d.Parent + "." + d.Name
}

// Parse returns the definitions in src, in order. It tells the language by
// the file's name or its #! line, and returns nil for one that it does not know.
func Parse(name string, src []byte) []Def {
	parse := parserFor(name, src)
	if parse == nil || len(src) > MaxSize {
		return nil
	}
	defs := parse(newSource(bytes.TrimPrefix(src, []byte("\ufeff"))))
	slices.SortStableFunc(defs, func(a, b Def) int { return cmp.Compare(a.Line, b.Line) })
	return defs
}

// Knows reports whether Parse may know the language of a file with this name.
func Knows(name string) bool { return filepath.Ext(name) == "" || parserFor(name, nil) != nil }

func parserFor(name string, src []byte) func(*source) []Def {
	key := strings.ToLower(cmp.Or(filepath.Ext(name), Interpreter(src), filepath.Base(name)))
	switch key {
	case ".go":
		return parseGo
	case ".py", ".pyi", ".pyw", "python":
		return parsePython
	case ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", "node", "deno", "bun":
		return javaScript.parse
	case ".rs":
		return rust.parse
	case ".c", ".h", ".cc", ".cpp", ".cxx", ".c++", ".hh", ".hpp", ".hxx", ".tcc", ".inl", ".cu", ".cuh":
		return cFamily.parse
	case ".java":
		return java.parse
	case ".rb", ".rake", ".gemspec", "rakefile", "ruby":
		return parseRuby
	case ".sh", ".bash", ".bashrc", ".zsh", ".zshrc", ".ksh", "sh", "bash", "dash", "zsh", "ksh":
		return parseShell
	case ".md", ".markdown", ".mdx":
		return parseMarkdown
	}
	return nil
}

// Interpreter returns the program that a #! line names, without its version, or "".
func Interpreter(src []byte) string {
	if !bytes.HasPrefix(src, []byte("#!")) {
		return ""
	}
	line, _, _ := bytes.Cut(src[2:], []byte("\n"))
	for word := range strings.FieldsSeq(string(line)) {
		if word = filepath.Base(word); word != "env" && word[0] != '-' {
			return strings.TrimRight(word, "0123456789.")
		}
	}
	return ""
}

// Find returns the definitions that symbol names best. It takes Name and
// Parent.Name, also as other languages write them: (*T).m, T::m, T#m, or a signature.
// A declaration is returned only if there is no definition with a body.
func Find(defs []Def, symbol string) []Def {
	heading := strings.TrimSpace(strings.TrimLeft(symbol, "# "))
	path := normalize(symbol)
	last := path[strings.LastIndexByte(path, '.')+1:]
	for _, matches := range []func(Def) bool{
		func(d Def) bool { return d.Symbol() == symbol || d.Symbol() == heading || d.Symbol() == path },
		func(d Def) bool { return d.Name == path || d.Parent+"."+d.Name == symbol },
		func(d Def) bool { return d.Parent != "" && strings.HasSuffix("."+path, "."+d.Parent+"."+d.Name) },
		func(d Def) bool { return strings.EqualFold(d.Name, heading) || strings.EqualFold(d.Symbol(), path) },
		func(d Def) bool { return d.Name == "#"+last && (path == last || path == d.Parent+"."+last) }, // a private member
		func(d Def) bool { return d.Parent == "" && d.Name == last && !hasParent(defs, path) },        // package.Name
	} {
		found := filter(defs, matches)
		if whole := filter(found, func(d Def) bool { return d.Kind != Decl && d.Kind != Impl }); whole != nil {
			return whole
		}
		if found != nil {
			return found
		}
	}
	return nil
}

// What a symbol that is copied from code or from an outline may have beside its names.
var (
	receiverPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:func *)?\((?:\w+ +)?\*?(\w+)[^)]*\)[ .]*`) })
	trimmingPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b<[\w\s,'&]*>|\(.*|\s+\d+$|[\s:{]+$`) })
)

// normalize rewrites a symbol as names joined by dots.
func normalize(symbol string) string {
	symbol = trimmingPattern().ReplaceAllString(receiverPattern().ReplaceAllString(symbol, "$1."), "")
	words := strings.Fields(strings.NewReplacer("::", ".", ".#", ".", "#", ".", "*", "").Replace(symbol))
	if len(words) == 0 {
		return ""
	}
	return strings.Trim(words[len(words)-1], ".")
}

// hasParent reports whether path starts with the name of a type in defs.
func hasParent(defs []Def, path string) bool {
	first, _, _ := strings.Cut(path, ".")
	return slices.ContainsFunc(defs, func(d Def) bool { return d.Parent == first || d.Name == first && d.Kind == Type })
}

func filter(defs []Def, keep func(Def) bool) (kept []Def) {
	for _, d := range defs {
		if keep(d) {
			kept = append(kept, d)
		}
	}
	return kept
}

// Enclosing returns the innermost definition that holds the line, in its body
// or in its comment.
func Enclosing(defs []Def, line int) (Def, bool) {
	for _, d := range slices.Backward(defs) {
		if d.Doc <= line && line <= d.End {
			return d, true
		}
	}
	return Def{}, false
}
