package outline

import (
	"bytes"
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
)

// parseGo outlines as much of a Go file as the parser can make out.
func parseGo(src *source) []Def {
	defs, err := parseGoText(newSource(withoutBodies(src)))
	if err != nil {
		defs, _ = parseGoText(src)
	}
	return defs
}

// withoutBodies empties the lines of those functions and tables that gofmt's layout
// makes plain to see, which spares the parser most of its work.
func withoutBodies(src *source) []byte {
	text := make([]byte, 0, len(src.text)/2)
	for n := 1; n <= len(src.starts); n++ {
		line := src.line(src.text, n)
		text = append(text, line...)
		declares := bytes.HasPrefix(line, []byte("func ")) || bytes.HasPrefix(line, []byte("var "))
		if !declares || !bytes.HasSuffix(line, []byte("{\n")) {
			continue
		}
		end := n + 1
		for end <= len(src.starts) && src.text[src.starts[end-1]] <= ' ' {
			end++
		}
		if end > len(src.starts) || string(src.line(src.text, end)) != "}\n" {
			continue
		}
		body := src.text[src.starts[n]:src.starts[end-1]]
		if bytes.IndexByte(body, '`') < 0 && !bytes.Contains(body, []byte("*/")) {
			for ; n+1 < end; n++ {
				text = append(text, '\n')
			}
		}
	}
	return text
}

func parseGoText(src *source) ([]Def, error) {
	file, err := parser.ParseFile(token.NewFileSet(), "", src.text, parser.ParseComments|parser.SkipObjectResolution|parser.AllErrors)
	g := goFile{src: src, base: file.FileStart}
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			g.add(decl.Name, receiver(decl), Func, decl, decl.Doc)
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				g.addSpec(decl, spec)
			}
		}
	}
	return g.defs, err
}

type goFile struct {
	src  *source
	base token.Pos
	defs []Def
}

func (g *goFile) add(name *ast.Ident, parent, kind string, node ast.Node, doc *ast.CommentGroup) {
	if name.Name == "_" {
		return
	}
	line := func(p token.Pos) int { return g.src.lineAt(int(p - g.base)) }
	d := Def{Name: name.Name, Parent: parent, Kind: kind, Line: line(node.Pos()), End: line(node.End() - 1)}
	if d.End < d.Line { // it is never closed
		d.End = len(g.src.starts)
	}
	if d.Doc = d.Line; doc != nil {
		d.Doc = line(doc.Pos())
	}
	g.defs = append(g.defs, d)
}

func (g *goFile) addSpec(decl *ast.GenDecl, spec ast.Spec) {
	var doc *ast.CommentGroup
	if !decl.Lparen.IsValid() {
		doc = decl.Doc
	}
	switch spec := spec.(type) {
	case *ast.ValueSpec:
		for _, name := range spec.Names {
			g.add(name, "", Value, spec, cmp.Or(spec.Doc, doc))
		}
	case *ast.TypeSpec:
		g.add(spec.Name, "", Type, spec, cmp.Or(spec.Doc, doc))
		if methods, ok := spec.Type.(*ast.InterfaceType); ok {
			for _, m := range methods.Methods.List {
				for _, name := range m.Names {
					g.add(name, spec.Name.Name, Decl, m, m.Doc)
				}
			}
		}
	}
}

// receiver returns the name of the type that f is a method of, or "".
func receiver(f *ast.FuncDecl) (name string) {
	if f.Recv == nil || len(f.Recv.List) == 0 {
		return ""
	}
	for node := range ast.Preorder(f.Recv.List[0].Type) {
		if id, ok := node.(*ast.Ident); ok {
			return id.Name
		}
	}
	return ""
}
