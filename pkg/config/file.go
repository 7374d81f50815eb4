package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"minion/pkg/spell"
)

// A document is config.toml while it is being read.
type document struct {
	*loader
	lines map[string]int // the line on which each dotted key first stands
}

// A section is a table of config.toml.
type section struct {
	path   string // dotted, with a dot at the end unless it is the top
	values map[string]any
}

func (l *loader) decodeFile(text string) error {
	var top map[string]any
	if err := toml.Unmarshal([]byte(text), &top); err != nil {
		return syntaxError(l.File, text, err)
	}
	d := document{l, keyLines([]byte(text))}
	settings := append(slices.Clone(l.plain),
		setting{key: "sources", field: each(d.source)},
		setting{key: "tools", field: each(d.tool)},
		setting{key: "mcp", field: each(d.mcpServer)},
		setting{key: "linters", field: &l.Linters},
	)
	if err := d.decode(section{"", top}, "", settings); err != nil {
		return err
	}
	l.Linters = byExtension(l.Linters)
	return nil
}

// syntaxError words a TOML error without the text at fault, which the
// library quotes and which may be a key.
func syntaxError(file, text string, err error) error {
	message := `this is not TOML; a setting reads key = "value", with its text in straight quotes`
	if strings.Contains(err.Error(), "already") {
		message = strings.TrimPrefix(err.Error(), "toml: ")
	}
	de, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return fmt.Errorf("%s: %s", file, message)
	}
	line, column := de.Position()
	if lines := strings.Split(text, "\n"); line <= len(lines) {
		for _, r := range lines[line-1] {
			if r != '\t' && !unicode.IsPrint(r) {
				message = fmt.Sprintf("this line has the invisible character %+q; remove it, or retype the line", r)
				break
			}
		}
	}
	return fmt.Errorf("%s:%d:%d: %s", file, line, column, message)
}

// keyLines finds the keys of a valid TOML document. Decoding into a map
// forgets their order, which decides the first source.
func keyLines(data []byte) map[string]int {
	lines := map[string]int{}
	var p unstable.Parser
	p.Reset(data)
	header, line, offset := "", 1, 0
	for p.NextExpression() {
		e := p.Expression()
		path := header
		if e.Kind != unstable.KeyValue {
			path = ""
		}
		for key := e.Key(); key.Next(); {
			for ; offset < int(key.Node().Raw.Offset); offset++ {
				if data[offset] == '\n' {
					line++
				}
			}
			path += string(key.Node().Data)
			lines[path] = cmp.Or(lines[path], line)
			path += "."
		}
		if e.Kind != unstable.KeyValue {
			header = path
		}
	}
	return lines
}

// line returns the line of a dotted key, or of the inline table that holds it.
func (d document) line(path string) int {
	for d.lines[path] == 0 && strings.Contains(path, ".") {
		path = path[:strings.LastIndexByte(path, '.')]
	}
	return d.lines[path]
}

func (d document) errorf(path, format string, args ...any) error {
	path = strings.TrimSuffix(path, ".")
	return fmt.Errorf("%s:%d: %s %w", d.File, d.line(path), path, fmt.Errorf(format, args...))
}

// keys returns the keys of s in the order of the file.
func (d document) keys(s section) []string {
	return slices.SortedFunc(maps.Keys(s.values), func(a, b string) int {
		return cmp.Or(d.line(s.path+a)-d.line(s.path+b), cmp.Compare(a, b))
	})
}

// each is the field of a table such as [sources], whose keys the user chooses.
// It is called for the table under each.
type each func(name string, s section) error

// decode fills settings from s. A key of s stands for the setting prefix+key,
// whatever its case and with - for _.
func (d document) decode(s section, prefix string, settings []setting) error {
	seen := map[string]bool{}
	for _, written := range d.keys(s) {
		path, value := s.path+written, s.values[written]
		key := prefix + strings.ToLower(strings.ReplaceAll(written, "-", "_"))
		if seen[key] {
			return d.errorf(path, "is set twice")
		}
		seen[key], s.values[key[len(prefix):]] = true, value // for the caller, under its proper name
		var err error
		if i := slices.IndexFunc(settings, func(s setting) bool { return s.key == key }); i >= 0 {
			err = d.set(settings[i], path, value)
		} else if inner, ok := value.(map[string]any); ok && slices.Contains(groups(settings), key) {
			err = d.decode(section{path + ".", inner}, key+".", settings)
		} else {
			err = d.errorf(path, "is not a setting%s", d.advice(key, settings))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d document) set(s setting, path string, value any) error {
	values, isTable := value.(map[string]any)
	read, isEach := s.field.(each)
	switch {
	case isEach:
		return d.readEach(path, value, read)
	case path == "source" && isTable && len(values) > 0:
		return d.errorf(path, "names one source; did you mean [sources.%s]?", d.keys(section{"source.", values})[0])
	}
	if err := set(s.field, value, func(name string) string { return d.absFrom(filepath.Dir(d.File), name) }); err != nil {
		return d.errorf(path, "%w", err)
	}
	if !strings.Contains(path, ".") {
		d.origin[s.key] = fromFile
	}
	return nil
}

func (d document) readEach(path string, value any, read each) error {
	values, ok := value.(map[string]any)
	if !ok {
		return d.errorf(path, "must be written as tables, each under [%s.NAME]", path)
	}
	if len(values) > maxNames {
		return d.errorf(path, "has more than %d tables", maxNames)
	}
	for _, name := range d.keys(section{path + ".", values}) {
		inner, ok := values[name].(map[string]any)
		if !ok {
			return d.errorf(path+"."+name, "must stand under a name, as in [%s.NAME]", path)
		}
		if err := read(name, section{path + "." + name + ".", inner}); err != nil {
			return err
		}
	}
	return nil
}

// groups returns the tables, such as sandbox, that the keys of settings lie in.
func groups(settings []setting) []string {
	var names []string
	for _, s := range settings {
		if group, _, ok := strings.Cut(s.key, "."); ok {
			names = append(names, group)
		}
	}
	return names
}

// advice says what to write in place of an unknown key. The usual slip, after
// spelling, is a right key under the wrong [header].
func (d document) advice(key string, settings []setting) string {
	if slices.Contains(groups(settings), key) {
		return " but a table; write [" + key + "] with its keys below"
	}
	name := key[strings.LastIndexByte(key, '.')+1:]
	for _, s := range d.plain {
		group, last, grouped := strings.Cut(s.key, ".")
		if s.key == name {
			return "; " + name + " belongs at the top of the file, above the first [table]"
		} else if grouped && last == name {
			return "; " + name + " belongs under [" + group + "]"
		}
	}
	prefix := strings.TrimSuffix(key, name)
	var names []string
	for _, s := range settings {
		if rest, ok := strings.CutPrefix(s.key, prefix); ok {
			names = append(names, rest)
		}
	}
	if prefix == "" {
		names = append(names, groups(settings)...)
	}
	if hint := spell.Hint(strings.TrimPrefix(name, "minion_"), names); hint != "" {
		return hint
	}
	if i := slices.IndexFunc(names, func(n string) bool { return strings.HasSuffix(n, "_"+name) }); i >= 0 {
		return "; did you mean " + names[i] + "?"
	}
	return "; config.toml.example lists them"
}
