package config

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// source reads a [sources.NAME] table.
func (d document) source(name string, table section) error {
	if name == "" || d.find(name) != nil || sameName(name, Unnamed) {
		return d.errorf(table.path, "needs another name")
	}
	s := Source{Name: name}
	err := d.decode(table, "", s.fileSettings())
	d.Sources = append(d.Sources, s)
	return err
}

func (s *Source) fileSettings() []setting {
	return append(s.settings(), setting{key: "body", field: &s.Body}, setting{key: "headers", field: (*headers)(&s.Headers)})
}

// gatherSources adds to those of config.toml the sources that variables and
// plain keys describe, and then the ready ones.
func (l *loader) gatherSources() error {
	byVariables, err := l.variableSources()
	if err != nil {
		return err
	}
	l.addSecret("key", l.local.APIKey)
	if byVariables {
		// The Python minion ignored these beside named sources, so env files hold stale ones.
		if l.origin["base_url"] == fromProcess && l.local.BaseURL != "" {
			l.warn("MINION_BASE_URL is ignored, since variables define named sources; use --url")
		}
		l.local.BaseURL, l.local.APIKey, l.local.Model = "", "", ""
	}
	l.addLocal()
	l.chooseDefault()
	for _, h := range hostedSources {
		l.addSecret(h.variable, l.vars.get(h.variable))
		if l.vars.get(h.variable) != "" && l.find(h.name) == nil {
			l.Sources = append(l.Sources, Source{Name: h.name})
		}
	}
	for i := range l.Sources {
		if err := l.complete(&l.Sources[i]); err != nil {
			return err
		}
	}
	return nil
}

// variableSources applies the variables MINION_SOURCE_<NAME>_<KEY>, and
// reports whether any gave a URL. The sources that they add come first.
func (l *loader) variableSources() (found bool, err error) {
	names := l.variableSourceNames()
	if len(names) > maxNames {
		return false, fmt.Errorf("variables name more than %d sources", maxNames)
	}
	var sources []Source
	for _, name := range slices.Concat(names, l.SourceNames()) {
		if slices.ContainsFunc(sources, func(s Source) bool { return sameName(s.Name, name) }) {
			continue
		}
		s := cmp.Or(l.find(name), &Source{Name: name})
		hasURL, err := l.applySourceVariables(s)
		if err != nil {
			return false, err
		}
		if h, ok := hosted(name); hasURL || l.find(name) != nil || ok && l.vars.get(h.variable) != "" {
			sources, found = append(sources, *s), found || hasURL
		} else {
			l.warn("MINION_SOURCES names %s, but MINION_SOURCE_%s_BASE_URL is not set", name, variablePart(name))
		}
	}
	l.Sources = sources
	return found, nil
}

// variableSourceNames returns those in MINION_SOURCES, or else all that have a URL.
func (l *loader) variableSourceNames() []string {
	listed := l.listedSources()
	names := listed
	for _, variable := range l.vars.names("MINION_SOURCE_") {
		name, ok := strings.CutSuffix(variable[len("MINION_SOURCE_"):], "_BASE_URL")
		if listed != nil {
			l.known = append(l.known, variable) // left out of the list on purpose
		} else if ok && name != "" && l.vars.get(variable) != "" {
			names = append(names, strings.ToLower(name))
		}
	}
	return names
}

func (l *loader) listedSources() []string {
	names, _ := list(l.vars.get("MINION_SOURCES")) // a text is always a list
	return names
}

func (l *loader) applySourceVariables(s *Source) (hasURL bool, err error) {
	var given Source
	for _, setting := range given.settings() {
		key := "_" + strings.ToUpper(setting.key)
		if _, err := l.applyVariable(setting, "MINION_SOURCE_"+variablePart(s.Name)+key, "MINION_SOURCE_"+strings.ToUpper(s.Name)+key); err != nil {
			return false, err
		}
	}
	s.overlay(given)
	s.BaseURL = cmp.Or(given.BaseURL, s.BaseURL)
	return given.BaseURL != "", nil
}

// addLocal makes the source that the plain keys describe. There is one if they
// give a URL, or if no other source has one.
func (l *loader) addLocal() {
	s := l.find(Local)
	if s == nil {
		if l.local.BaseURL == "" && slices.ContainsFunc(l.Sources, func(s Source) bool { return s.BaseURL != "" }) {
			if l.local.APIKey != "" {
				l.warn("the plain api_key is for the source local, and there is none; give each source its own")
			}
			return
		}
		l.Sources = slices.Insert(l.Sources, 0, Source{Name: Local})
		s = &l.Sources[0]
	}
	if l.local.BaseURL != "" {
		*s = s.At(l.local.BaseURL)
		s.Name = Local
	}
	s.APIKey = cmp.Or(l.local.APIKey, s.APIKey)
}

// chooseDefault names the source to start on when no flag does. It is a hosted
// one only if the user named it, or gave its URL and no other.
func (l *loader) chooseDefault() {
	if l.local.BaseURL != "" && (l.Source == "" || l.origin["base_url"] > l.origin["source"]) {
		l.Source = Local
	}
	if l.Source != "" {
		return
	}
	listed := l.listedSources()
	i := slices.IndexFunc(l.Sources, func(s Source) bool {
		return s.BaseURL != "" && !isHosted(s.BaseURL) || sameName(s.Name, Local) ||
			slices.ContainsFunc(listed, func(name string) bool { return sameName(name, s.Name) })
	})
	if i < 0 {
		i = slices.IndexFunc(l.Sources, func(s Source) bool { return s.BaseURL != "" })
	}
	l.Source = l.Sources[i].Name
}

// isFor reports whether a plain key speaks of s. It speaks of the default
// source, unless there is a plain URL, or a stronger place chose that source.
func (l *loader) isFor(key string, s *Source) bool {
	if l.local.BaseURL != "" || l.origin[key] < l.origin["source"] {
		return sameName(s.Name, Local)
	}
	return sameName(s.Name, l.Source)
}

// complete fills in what s leaves to a default or to a variable.
func (l *loader) complete(s *Source) error {
	if l.isFor("model", s) {
		s.overlay(Source{Model: l.local.Model})
	}
	if l.isFor("context", s) {
		s.overlay(Source{Context: l.local.Context})
	}
	if l.isFor("tool_calls", s) {
		s.overlay(Source{ToolCalls: l.local.ToolCalls})
	}
	if h, ok := hosted(s.Name); ok && (s.BaseURL == "" || server(s.BaseURL) == server(h.url)) {
		s.BaseURL, s.Model = cmp.Or(s.BaseURL, h.url), cmp.Or(s.Model, h.model)
		s.APIKey = cmp.Or(s.APIKey, l.vars.get(h.variable), "$"+h.variable)
	}
	if s.BaseURL == "" && !sameName(s.Name, Local) {
		return fmt.Errorf("%s: sources.%s needs a base_url", l.File, s.Name)
	}
	s.Hosted, s.ToolCalls = isHosted(s.BaseURL), cmp.Or(s.ToolCalls, "auto")
	s.APIKey, s.unset = l.expand(s.APIKey)
	s.unset = cmp.Or(s.unset, l.expandAll(s.Headers))
	l.addSecret("key", s.APIKey)
	if u, err := url.Parse(s.BaseURL); err == nil {
		password, _ := u.User.Password()
		l.addSecret("password", password)
	}
	return nil
}

// chooseStart applies what the flags say of the server. A wrong name is left
// for Select to report, so that it stops only what needs a source.
func (l *loader) chooseStart(flags Source) {
	if l.start, l.startErr = l.Select(l.Source); l.startErr != nil {
		return
	}
	l.Source = l.start.Name
	if flags.BaseURL != "" {
		l.start = l.start.At(flags.BaseURL)
	}
	l.start.overlay(flags)
	if l.start.unset != "" {
		l.warn("the source %s names $%s, which is not set", l.start.Name, l.start.unset)
	}
}
