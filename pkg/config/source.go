package config

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"minion/pkg/secret"
	"minion/pkg/spell"
)

// Local is the name of the source that the plain keys describe, and that is
// detected when nothing is set.
const Local = "local"

// Unnamed is the name of a source that is only a URL.
const Unnamed = "url"

// A hostedSource is a service for which a key is all the settings needed.
type hostedSource struct{ name, variable, url, model string }

var hostedSources = []hostedSource{
	{"together", "TOGETHER_API_KEY", "https://api.together.xyz/v1", "zai-org/GLM-5.2"},
	{"gemini", "GEMINI_API_KEY", "https://generativelanguage.googleapis.com/v1beta/openai", "gemini-flash-latest"},
	{"openai", "OPENAI_API_KEY", "https://api.openai.com/v1", "gpt-5-mini"},
	{"openrouter", "OPENROUTER_API_KEY", "https://openrouter.ai/api/v1", "openrouter/auto"},
}

func hosted(name string) (hostedSource, bool) {
	i := slices.IndexFunc(hostedSources, func(h hostedSource) bool { return sameName(h.name, name) })
	if i < 0 {
		return hostedSource{}, false
	}
	return hostedSources[i], true
}

// Select returns the named source. For "" it returns the one to start on, with
// the flags applied. A Source with no BaseURL is to be detected.
func (c *Config) Select(name string) (Source, error) {
	if name == "" {
		return c.start, c.startErr
	}
	if s := c.find(name); s != nil {
		return *s, nil
	}
	if h, ok := hosted(name); ok {
		return Source{}, fmt.Errorf("the source %s needs a key; set %s", h.name, h.variable)
	}
	if strings.Contains(name, "://") || secret.Is("", name) {
		return Source{}, fmt.Errorf("a source is chosen by its name (%s), not by a URL or a key; see --url", strings.Join(c.SourceNames(), ", "))
	}
	names := c.SourceNames()
	for _, h := range hostedSources {
		names = append(names, h.name)
	}
	hint := cmp.Or(spell.Hint(name, names), "; the sources are "+strings.Join(c.SourceNames(), ", "))
	return Source{}, fmt.Errorf("there is no source %q%s", name, hint)
}

// SourceNames returns the names of c.Sources.
func (c *Config) SourceNames() []string {
	names := make([]string, len(c.Sources))
	for i, s := range c.Sources {
		names[i] = s.Name
	}
	return names
}

func (c *Config) find(name string) *Source {
	if i := slices.IndexFunc(c.Sources, func(s Source) bool { return sameName(s.Name, name) }); i >= 0 {
		return &c.Sources[i]
	}
	return nil
}

// sameName compares names as their variables would.
func sameName(a, b string) bool { return variablePart(a) == variablePart(b) }

func variablePart(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || r == '.' {
			return '_'
		}
		return r
	}, strings.ToUpper(name))
}

// At returns s with another URL. If that is another server, nothing of s goes
// along, least of all its key. A source that had no URL is bound to no server.
func (s Source) At(baseURL string) Source {
	if s.BaseURL != "" && server(s.BaseURL) != server(baseURL) {
		s = Source{Name: Unnamed, ToolCalls: "auto"}
	}
	s.BaseURL, s.Hosted = baseURL, isHosted(baseURL)
	return s
}

// server returns the scheme, host and port of a base URL.
func server(baseURL string) string {
	if !strings.Contains(baseURL, "://") {
		baseURL = "http://" + baseURL
	}
	u, err := url.Parse(baseURL)
	if err != nil {
		return baseURL
	}
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	return u.Scheme + "://" + strings.ToLower(u.Hostname()) + ":" + port
}

func isHosted(baseURL string) bool {
	at := server(baseURL)
	return slices.ContainsFunc(hostedSources, func(h hostedSource) bool { return server(h.url) == at })
}

// overlay copies the fields that are set in from.
func (s *Source) overlay(from Source) {
	s.APIKey, s.Model = cmp.Or(from.APIKey, s.APIKey), cmp.Or(from.Model, s.Model)
	s.Context, s.ToolCalls = cmp.Or(from.Context, s.Context), cmp.Or(from.ToolCalls, s.ToolCalls)
}
