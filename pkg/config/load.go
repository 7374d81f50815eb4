package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"minion/pkg/spell"
	"minion/pkg/workspace"
)

const (
	maxFileSize = 1 << 20 // of config.toml, the env file and each command's file
	maxNames    = 500     // sources, tools, MCP servers, or parameters of a tool
)

// Options says where the settings are.
type Options struct {
	Environ []string          // as from os.Environ
	File    string            // --config, which must exist; "" for config.toml in minion's home
	Flags   map[string]string // by key, with "url" for --url; only those that were given
}

// A loader holds what Load needs until the Config is whole.
type loader struct {
	*Config
	home   string           // the user's
	local  Source           // what the plain keys say of a server
	plain  []setting        // the table, bound to Config and local
	origin map[string]layer // where each plain key got its value
	known  []string         // the variables that mean something
}

// Load reads the settings. Its error names the key at fault and where it is set.
func Load(o Options) (*Config, error) {
	l := &loader{Config: &Config{}, origin: map[string]layer{}}
	l.plain = l.settings(&l.local)
	for _, s := range l.plain {
		if err := set(s.field, s.preset, l.abs); err != nil {
			return nil, fmt.Errorf("the default of %s %w", s.key, err)
		}
	}
	if err := l.readEnvironment(o.Environ); err != nil {
		return nil, err
	}
	if err := l.readFile(o.File); err != nil {
		return nil, err
	}
	if err := l.applyVariables(); err != nil {
		return nil, err
	}
	if err := l.gatherSources(); err != nil {
		return nil, err
	}
	if err := l.applyFlags(o.Flags); err != nil {
		return nil, err
	}
	l.SessionsDir = cmp.Or(l.SessionsDir, filepath.Join(l.Home, "sessions"))
	l.warnOfMisspeltVariables()
	return l.Config, nil
}

// readEnvironment reads the variables, and from them finds minion's home.
func (l *loader) readEnvironment(environ []string) error {
	l.vars.process = make(map[string]string, len(environ))
	for _, pair := range environ {
		if name, value, ok := strings.Cut(pair, "="); ok {
			l.vars.process[name] = value
		}
	}
	if l.home = l.vars.get("HOME"); l.home == "" {
		if u, err := user.Current(); err == nil {
			l.home = u.HomeDir
		}
	}
	if l.EnvFile = l.abs(l.vars.get("MINION_ENV_FILE")); l.EnvFile == "" && l.home != "" {
		l.EnvFile = l.abs("~/.env")
	}
	text, err := workspace.ReadTextFile(l.EnvFile, maxFileSize)
	switch {
	case err == nil:
		l.vars.file, l.vars.fileText = ParseEnv(text), text
	case !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.EISDIR): // ~/.env is often a Python environment
		l.warn("the env file was not read: %v", err)
	}
	if l.vars.get("MINION_HOME") == "" && l.home == "" {
		return errors.New("there is no home folder; set HOME or MINION_HOME")
	}
	l.Home = l.abs(cmp.Or(l.vars.get("MINION_HOME"), "~/.minion"))
	l.known = []string{"MINION_HOME", "MINION_ENV_FILE", "MINION_SOURCES"}
	return nil
}

// readFile reads config.toml, or the file that stands in for it.
func (l *loader) readFile(name string) error {
	l.File = cmp.Or(l.abs(name), filepath.Join(l.Home, "config.toml"))
	text, err := workspace.ReadTextFile(l.File, maxFileSize)
	if name == "" && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("cannot read the settings: %w", err)
	}
	return l.decodeFile(text)
}

// variableAliases holds a second variable for some keys.
var variableAliases = map[string]string{"source": "MINION_ACTIVE", "base_url": "MINION_URL"}

func (l *loader) applyVariables() error {
	for _, s := range l.plain {
		from, err := l.applyVariable(s, variableName(s.key), variableAliases[s.key])
		if err != nil {
			return err
		}
		l.origin[s.key] = max(l.origin[s.key], from)
	}
	return nil
}

// applyVariable sets s from the strongest of the named variables, and returns its layer.
func (l *loader) applyVariable(s setting, names ...string) (layer, error) {
	name, from := "", fromDefault
	for _, n := range slices.DeleteFunc(names, func(n string) bool { return n == "" }) {
		l.known = append(l.known, n)
		if _, at := l.vars.lookup(n); at > from {
			name, from = n, at
		}
	}
	if name == "" {
		return fromDefault, nil
	}
	if err := set(s.field, l.vars.get(name), l.abs); err != nil {
		return from, fmt.Errorf("%s %w", l.describe(name), err)
	}
	return from, nil
}

// describe names a variable so that the user can find it.
func (l *loader) describe(name string) string {
	if _, from := l.vars.lookup(name); from == fromEnvFile {
		return name + " in " + l.EnvFile
	}
	return name
}

// applyFlags comes last, since --url, --model and --context change the start
// source alone.
func (l *loader) applyFlags(flags map[string]string) error {
	var given Source
	settings := l.settings(&given)
	for _, key := range slices.Sorted(maps.Keys(flags)) {
		flag := "--" + strings.ReplaceAll(key, "_", "-")
		i := slices.IndexFunc(settings, func(s setting) bool { return s.key == key || s.key == "base_url" && key == "url" })
		if i < 0 {
			return fmt.Errorf("%s is not a setting", flag)
		}
		if strings.TrimSpace(flags[key]) == "" {
			return fmt.Errorf("%s needs a value", flag)
		}
		if err := set(settings[i].field, flags[key], l.abs); err != nil {
			return fmt.Errorf("%s %w", flag, err)
		}
	}
	l.chooseStart(given)
	return nil
}

// warnOfMisspeltVariables passes over a name that is like none of minion's,
// since other programs use the prefix too.
func (l *loader) warnOfMisspeltVariables() {
	const prefix = len("MINION_")
	for _, name := range l.vars.names("MINION_") {
		if slices.Contains(l.known, name) {
			continue
		}
		var keys []string
		for _, known := range l.known {
			keys = append(keys, known[prefix:])
		}
		if rest, ok := strings.CutPrefix(name, "MINION_SOURCE_"); ok {
			source, _, _ := strings.Cut(rest, "_")
			keys = append(keys, "SOURCE_"+source+"_BASE_URL")
		}
		if near := spell.Nearest(name[prefix:], keys); near != "" && near != name[prefix:] {
			l.warn("%s is not a setting; did you mean MINION_%s?", l.describe(name), near)
		}
	}
}

func (l *loader) warn(format string, args ...any) {
	l.Warnings = append(l.Warnings, fmt.Sprintf(format, args...))
}

// abs makes a path from a variable or a flag absolute. It leaves "" alone.
func (l *loader) abs(name string) string { return l.absFrom("", name) }

// absFrom makes a path absolute from dir, or with no dir from the working folder.
func (l *loader) absFrom(dir, name string) string {
	if name == "" {
		return ""
	}
	for _, home := range []string{"$HOME", "${HOME}"} {
		if rest, ok := strings.CutPrefix(name+"/", home+"/"); ok {
			name = "~/" + rest
		}
	}
	if name = workspace.ExpandHome(name, l.home); filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	if dir == "" {
		dir, _ = os.Getwd() // without one the path stays relative, and fails where it is used
	}
	return filepath.Join(dir, name)
}
