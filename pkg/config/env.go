package config

import (
	"maps"
	"slices"
	"strings"

	"minion/pkg/secret"
)

// A layer is a place that settings come from. A later one beats an earlier.
type layer int

const (
	fromDefault layer = iota
	fromFile
	fromEnvFile
	fromProcess
	fromFlag
)

// variables holds the process's environment and, beneath it, the env file.
type variables struct {
	process, file map[string]string
	fileText      string
}

// lookup returns a variable and where it is set: fromDefault if nowhere.
func (v variables) lookup(name string) (string, layer) {
	if value, ok := v.process[name]; ok {
		return value, fromProcess
	}
	if value, ok := v.file[name]; ok {
		return value, fromEnvFile
	}
	return "", fromDefault
}

func (v variables) get(name string) string {
	value, _ := v.lookup(name)
	return strings.TrimSpace(value)
}

// names returns the sorted names that start with prefix, in any case.
func (v variables) names(prefix string) []string {
	var names []string
	for _, set := range []map[string]string{v.process, v.file} {
		for name := range set {
			if len(name) > len(prefix) && strings.EqualFold(name[:len(prefix)], prefix) {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// ParseEnv returns the variables in the text of an env file. It knows export,
// quotes and comments, but no escapes, expansion or values of several lines.
// It skips what it cannot read. The first of two values for a name counts.
func ParseEnv(text string) map[string]string {
	vars := map[string]string{}
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		left, value, ok := strings.Cut(line, "=")
		words := strings.Fields(left)
		if len(words) == 2 && words[0] == "export" {
			words = words[1:]
		}
		if !ok || len(words) != 1 || !isName(words[0], ".-") {
			continue
		}
		if _, seen := vars[words[0]]; !seen {
			vars[words[0]] = envValue(value)
		}
	}
	return vars
}

// envValue removes the quotes and the comment from what follows an equals sign.
func envValue(text string) string {
	if quoted := strings.TrimSpace(text); quoted != "" && (quoted[0] == '"' || quoted[0] == '\'') {
		for i := 1; i < len(quoted); i++ {
			if quoted[i] != quoted[0] {
				continue
			}
			if rest := strings.TrimSpace(quoted[i+1:]); rest == "" || rest[0] == '#' {
				return quoted[1:i]
			}
		}
	}
	for _, comment := range []string{" #", "\t#"} {
		text, _, _ = strings.Cut(text, comment)
	}
	return strings.TrimSpace(text)
}

// isName reports whether s is made of ASCII letters, digits, _ and the
// characters of extra.
func isName(s, extra string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_' && !strings.ContainsRune(extra, r)
	})
}

// expand replaces a last word $NAME or ${NAME} with that variable, so that a
// key need not stand in config.toml. If the variable is not set, it returns ""
// and the name. A dollar sign anywhere else belongs to the value.
func (c *Config) expand(value string) (expanded, unset string) {
	i := strings.LastIndexByte(value, ' ') + 1
	name, ok := strings.CutPrefix(value[i:], "$")
	name = strings.TrimSuffix(strings.TrimPrefix(name, "{"), "}")
	if !ok || !isName(name, "") {
		return value, ""
	}
	if text := c.vars.get(name); text != "" {
		c.named = append(c.named, name)
		c.addSecret(name, text)
		return value[:i] + text, ""
	}
	if name != strings.ToUpper(name) {
		return value, "" // more likely a key that starts with a dollar sign
	}
	return "", name
}

// expandAll expands headers or variables in place, and drops those that name
// a variable that is not set. It returns the name of one such.
func (c *Config) expandAll(values map[string]string) (unset string) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		value, missing := c.expand(values[key])
		if values[key] = value; missing != "" {
			unset = missing
			delete(values, key)
		}
		if strings.EqualFold(key, "Authorization") {
			key, value = "key", value[strings.LastIndexByte(value, ' ')+1:]
		}
		c.addSecret(key, value)
	}
	return unset
}

// Secrets returns the values to hide from the model: keys, and what looks
// like a secret among the headers and in the env file.
func (c *Config) Secrets() []string {
	var values []string
	for _, s := range c.secrets {
		if secret.Is(s.name, s.value) {
			values = append(values, s.value)
		}
	}
	for name, value := range c.vars.file {
		if secret.Is(name, value) {
			values = append(values, value)
		}
	}
	if c.vars.fileText != "" {
		values = append(values, secret.Values(c.vars.fileText)...)
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// A namedValue may be a secret. Telling costs time, so it is left for Secrets.
type namedValue struct{ name, value string }

func (c *Config) addSecret(name, value string) {
	if value != "" {
		c.secrets = append(c.secrets, namedValue{name, value})
	}
}

// basicVariables reach a command even if the env file sets them too.
var basicVariables = []string{"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TMPDIR", "TZ", "LANG", "LC_ALL"}

// HiddenEnv returns the names of the variables that a command must not get:
// those that hold keys, and those that the env file sets.
func (c *Config) HiddenEnv() []string {
	names := slices.Clone(c.named)
	for _, h := range hostedSources {
		names = append(names, h.variable)
	}
	for _, name := range c.vars.names("MINION_") {
		if strings.HasSuffix(name, "_API_KEY") {
			names = append(names, name)
		}
	}
	names = slices.AppendSeq(names, maps.Keys(c.vars.file))
	names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(basicVariables, name) })
	slices.Sort(names)
	return slices.Compact(names)
}
