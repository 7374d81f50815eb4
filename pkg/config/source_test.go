package config

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestStartSource(t *testing.T) {
	const two = `
		[sources.zed]
		base_url = "http://z:1/v1"
		api_key = "zk"
		model = "zm"
		headers = { X = "y" }
		[sources.abe]
		base_url = "http://a:1"`
	const vars = "MINION_SOURCE_B_BASE_URL=http://b MINION_SOURCE_MY_A_BASE_URL=http://a MINION_SOURCE_MY_A_API_KEY=$K K=ak "
	const gemini = "https://generativelanguage.googleapis.com/v1beta/openai"
	type flags = map[string]string
	for name, test := range map[string]struct {
		setup
		want string // name, URL, key, model, window, headers
	}{
		"nothing":                         {setup{}, "local||||0|0"},
		"plain model, detected":           {setup{env: "MINION_MODEL=m MINION_CONTEXT=9"}, "local|||m|9|0"},
		"first in the file":               {setup{toml: two}, "zed|http://z:1/v1|zk|zm|0|1"},
		"named in the file":               {setup{toml: "source = 'ABE'" + two}, "abe|http://a:1|||0|0"},
		"variable over the file":          {setup{toml: two, env: "MINION_SOURCE_ZED_MODEL=m"}, "zed|http://z:1/v1|zk|m|0|1"},
		"plain model over the file":       {setup{toml: two, env: "MINION_MODEL=m"}, "zed|http://z:1/v1|zk|m|0|1"},
		"plain key is only for local":     {setup{toml: two, env: "MINION_API_KEY=k"}, "zed|http://z:1/v1|zk|zm|0|1"},
		"plain model from a weaker place": {setup{toml: two, envFile: "MINION_MODEL=m", env: "MINION_SOURCE=abe"}, "abe|http://a:1|||0|0"},
		"plain ones stay with theirs":     {setup{toml: two, env: "MINION_MODEL=m MINION_API_KEY=k", flags: flags{"source": "abe"}}, "abe|http://a:1|||0|0"},
		"plain URL over the file":         {setup{toml: "source = 'zed'" + two, env: "MINION_BASE_URL=http://p"}, "local|http://p|||0|0"},
		"plain URL drops the file's key":  {setup{toml: strings.Replace(two, "zed", "local", 1), env: "MINION_URL=http://p"}, "local|http://p|||0|0"},
		"variables, alphabetical":         {setup{env: vars}, "b|http://b|||0|0"},
		"variables, listed":               {setup{env: vars + "MINION_SOURCES=none,my-a,b"}, "my-a|http://a|ak||0|0"},
		"variables, active":               {setup{env: vars + "MINION_ACTIVE=my_a"}, "my_a|http://a|ak||0|0"},
		"variables ignore plain ones":     {setup{envFile: "MINION_BASE_URL=http://p\nMINION_MODEL=m\nMINION_API_KEY=k", env: vars}, "b|http://b|||0|0"},
		"flags":                           {setup{toml: two, flags: flags{"model": "m", "context": "9"}}, "zed|http://z:1/v1|zk|m|9|1"},
		"URL on the same server":          {setup{toml: two, flags: flags{"url": "Z:1"}}, "zed|Z:1|zk|zm|0|1"},
		"URL on another port":             {setup{toml: two, flags: flags{"url": "http://z:2/v1"}}, "url|http://z:2/v1|||0|0"},
		"URL in another scheme":           {setup{toml: two, flags: flags{"url": "https://z:1"}}, "url|https://z:1|||0|0"},
		"URL and a key with no server":    {setup{env: "MINION_API_KEY=k", flags: flags{"url": "http://u"}}, "local|http://u|k||0|0"},
		"URL and a hosted source":         {setup{env: "GEMINI_API_KEY=g", flags: flags{"source": "gemini", "url": "http://u"}}, "url|http://u|||0|0"},
		"hosted keys choose nothing":      {setup{env: "GEMINI_API_KEY=g OPENAI_API_KEY=o TOGETHER_API_KEY=t OPENROUTER_API_KEY=r"}, "local||||0|0"},
		"a hosted table chooses nothing":  {setup{toml: "[sources.gemini]\nmodel = 'm'", env: "GEMINI_API_KEY=g"}, "local||||0|0"},
		"own server before a hosted one":  {setup{toml: "[sources.x]\nbase_url = 'https://api.openai.com/v1'" + two}, "zed|http://z:1/v1|zk|zm|0|1"},
		"hosted by name":                  {setup{env: "GEMINI_API_KEY=g", flags: flags{"source": "Gemini"}}, "gemini|" + gemini + "|g|gemini-flash-latest|0|0"},
		"hosted, first in the list":       {setup{env: vars + "GEMINI_API_KEY=g MINION_SOURCES=gemini,b"}, "gemini|" + gemini + "|g|gemini-flash-latest|0|0"},
		"hosted with its own model":       {setup{toml: "source = 'gemini'\n[sources.gemini]\nmodel = 'm'", env: "GEMINI_API_KEY=g"}, "gemini|" + gemini + "|g|m|0|0"},
		"hosted gets no plain key":        {setup{env: "GEMINI_API_KEY=g MINION_ACTIVE=gemini MINION_API_KEY=k"}, "gemini|" + gemini + "|g|gemini-flash-latest|0|0"},
		"hosted name on another server":   {setup{toml: "[sources.openai]\nbase_url = 'http://p'", env: "OPENAI_API_KEY=o"}, "openai|http://p|||0|0"},
		"hosted key by reference, active": {setup{env: "TOGETHER_API_KEY=$T T=t MINION_ACTIVE=together MINION_BASE_URL=http://p MINION_MODEL=m"}, "together|https://api.together.xyz/v1|t|zai-org/GLM-5.2|0|0"},
	} {
		s, err := test.load(t).Select("")
		if got := fmt.Sprintf("%s|%s|%s|%s|%d|%d", s.Name, s.BaseURL, s.APIKey, s.Model, s.Context, len(s.Headers)); got != test.want || err != nil {
			t.Errorf("%s: got %s, %v; want %s", name, got, err, test.want)
		}
		if s.Hosted != (strings.HasPrefix(s.BaseURL, "https://") && s.Name != Unnamed) {
			t.Errorf("%s: Hosted is %v", name, s.Hosted)
		}
	}
}

func TestFlagsChangeOnlyTheStartSource(t *testing.T) {
	c := setup{toml: "[sources.a]\nbase_url = 'http://a'", flags: map[string]string{"url": "http://u", "model": "m"}}.load(t)
	if s, err := c.Select("a"); err != nil || s.BaseURL != "http://a" || s.Model != "" {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestUnknownSource(t *testing.T) {
	for name, want := range map[string]string{
		"lapotp":  `there is no source "lapotp"; did you mean laptop?`,
		"gemnii":  `there is no source "gemnii"; did you mean gemini?`,
		"nothing": `there is no source "nothing"; the sources are laptop, openai`,
		"gemini":  "the source gemini needs a key; set GEMINI_API_KEY",
	} {
		c := setup{env: "MINION_SOURCE_LAPTOP_BASE_URL=x OPENAI_API_KEY=k", flags: map[string]string{"source": name}}.load(t)
		if _, err := c.Select(""); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestWhatIsPassedOverIsSaid(t *testing.T) {
	for want, s := range map[string]setup{
		"names $NO_KEY, which is not set":     {toml: "base_url = 'x'\napi_key = '$NO_KEY'"},
		"MINION_SOURCE_B_BASE_URL is not set": {env: "MINION_SOURCES=a,b MINION_SOURCE_A_BASE_URL=x MINION_SOURCE_C_BASE_URL=x MINION_SOURCE_C_MODEL=m"},
		"api_key is for the source local":     {toml: "api_key = 'k'\n[sources.a]\nbase_url = 'x'"},
		"MINION_BASE_URL is ignored":          {env: "MINION_SOURCE_A_BASE_URL=x MINION_BASE_URL=y"},
	} {
		c := s.load(t)
		if !slices.EqualFunc(c.Warnings, []string{want}, strings.Contains) || c.Sources[0].APIKey != "" {
			t.Errorf("got %q and %+v, want %q", c.Warnings, c.Sources, want)
		}
	}
}
