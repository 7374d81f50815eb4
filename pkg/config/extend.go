package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"minion/pkg/workspace"
)

// defaultTimeout bounds a call of a user's tool or of an MCP server.
const defaultTimeout = 120 * time.Second

// maxName is the longest function name that hosted APIs accept.
const maxName = 64

// builtinTools are the names that a user's tool cannot take.
var builtinTools = []string{"read_file", "write_file", "edit_file", "list_dir", "search", "run_bash", "mcp"}

func (d document) checkName(name string, s section) error {
	if !isName(name, "-") || len(name) > maxName {
		return d.errorf(s.path, "needs a name of at most %d letters, digits, _ and -", maxName)
	}
	return nil
}

func (d document) tool(name string, s section) error {
	t := Tool{Name: name, Timeout: defaultTimeout}
	if err := cmp.Or(d.checkName(name, s), d.decode(s, "", t.settings())); err != nil {
		return err
	}
	if slices.Contains(builtinTools, strings.ToLower(name)) {
		return d.errorf(s.path, "has the name of a built-in tool; choose another")
	}
	if t.Command == "" {
		return d.errorf(s.path, "needs a command")
	}
	params := slices.Concat(t.Params, t.Optional)
	if len(params) > maxNames {
		return d.errorf(s.path, "has more than %d parameters", maxNames)
	}
	for i, p := range params {
		// Upper-case variables such as PATH and BASH_ENV steer the shell: the
		// model's argument would no longer be data.
		if !isName(p, "") || p != strings.ToLower(p) || p[0] < 'a' {
			return d.errorf(s.path, "has the parameter %q; use lower-case letters, digits and _, with a letter first", p)
		}
		if slices.Contains(params[:i], p) {
			return d.errorf(s.path, "has the parameter %q twice", p)
		}
	}
	d.Tools = append(d.Tools, t)
	return nil
}

func (t *Tool) settings() []setting {
	return []setting{
		{key: "description", field: &t.Description},
		{key: "params", field: &t.Params},
		{key: "optional", field: &t.Optional},
		{key: "command", field: &t.Command},
		{key: "timeout", field: &t.Timeout},
	}
}

func (d document) mcpServer(name string, s section) error {
	m := MCPServer{Name: name, Timeout: defaultTimeout}
	var args []string
	if err := cmp.Or(d.checkName(name, s), d.decode(s, "", m.settings(&args))); err != nil {
		return err
	}
	if (len(m.Command) == 0) == (m.URL == "") || m.URL != "" && args != nil {
		return d.errorf(s.path, "needs either a command or a url")
	}
	if u, err := url.Parse(m.URL); m.URL != "" && (err != nil || u.Scheme != "http" && u.Scheme != "https") {
		return d.errorf(s.path+"url", "must start with http:// or https://")
	}
	if _, isLine := s.values["command"].(string); isLine && args == nil {
		m.Command = []string{"sh", "-c", m.Command[0]}
	}
	m.Command = append(m.Command, args...)
	for i, word := range m.Command {
		m.Command[i] = workspace.ExpandHome(word, d.home)
	}
	// A relative path must not come to mean a program of the project.
	if len(m.Command) > 0 && strings.Contains(m.Command[0], "/") {
		m.Command[0] = d.absFrom(filepath.Dir(d.File), m.Command[0])
	}
	m.Dir = filepath.Dir(d.File)
	m.Unset = cmp.Or(d.expandAll(m.Env), d.expandAll(m.Headers))
	d.MCP = append(d.MCP, m)
	return nil
}

func (m *MCPServer) settings(args *[]string) []setting {
	return []setting{
		{key: "command", field: (*words)(&m.Command)},
		{key: "args", field: (*words)(args)},
		{key: "env", field: &m.Env},
		{key: "in_project", field: &m.InProject},
		{key: "url", field: &m.URL},
		{key: "headers", field: (*headers)(&m.Headers)},
		{key: "timeout", field: &m.Timeout},
	}
}

// byExtension respells the keys py, .py and *.PY as .py.
func byExtension(linters map[string]string) map[string]string {
	byExt := make(map[string]string, len(linters))
	for ext, command := range linters {
		byExt["."+strings.ToLower(strings.TrimLeft(ext, "*."))] = command
	}
	return byExt
}

// Commands returns the text of each commands/NAME.md in minion's home, by NAME
// in lower case. The error tells of files that it could not read; the others
// are returned all the same.
func (c *Config) Commands() (map[string]string, error) {
	dir := filepath.Join(c.Home, "commands")
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	commands, errs := map[string]string{}, []error{err}
	for _, e := range entries {
		name, ok := strings.CutSuffix(strings.ToLower(e.Name()), ".md")
		if !ok || name == "" || name[0] == '.' {
			continue
		}
		text, err := readCommand(filepath.Join(dir, e.Name()))
		if errs = append(errs, err); err == nil {
			commands[strings.Join(strings.Fields(name), "-")] = text
		}
	}
	return commands, errors.Join(errs...)
}

func readCommand(file string) (string, error) {
	if info, err := os.Stat(file); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a regular file", file)
	}
	text, err := workspace.ReadTextFile(file, maxFileSize)
	if text = strings.TrimSpace(text); err == nil && text == "" {
		err = fmt.Errorf("%s is empty; write the command's prompt in it", file)
	}
	return text, err
}

// ExpandCommand returns the prompt that a command's text makes of what was
// typed after its name. Without $ARGUMENTS in the text, that goes at the end.
func ExpandCommand(text, arguments string) string {
	if strings.Contains(text, "$ARGUMENTS") || arguments == "" {
		return strings.ReplaceAll(text, "$ARGUMENTS", arguments)
	}
	return text + "\n\n" + arguments
}
