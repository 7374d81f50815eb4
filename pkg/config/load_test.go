package config

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// A setup is what a user has written, in each place.
type setup struct {
	toml, envFile string
	env           string // NAME=value pairs, with spaces between
	flags         map[string]string
}

func write(t testing.TB, name, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func (s setup) loadIn(t testing.TB, home string) (*Config, error) {
	t.Helper()
	write(t, home+"/.minion/config.toml", s.toml)
	write(t, home+"/.env", s.envFile)
	return Load(Options{Environ: append(strings.Fields(s.env), "HOME="+home), Flags: s.flags})
}

func (s setup) load(t testing.TB) *Config {
	t.Helper()
	c, err := s.loadIn(t, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestNothingSetGivesSafeDefaults(t *testing.T) {
	home := t.TempDir()
	c, err := Load(Options{Environ: []string{"HOME=" + home}})
	if err != nil {
		t.Fatal(err)
	}
	if c.Approval != ApproveLow || c.MaxSteps != 200 || c.SessionsDir != home+"/.minion/sessions" || len(c.Detect) != 5 || c.Warnings != nil {
		t.Errorf("got %+v", c)
	}
	if made, _ := os.ReadDir(home); len(made) > 0 {
		t.Errorf("Load made %v", made)
	}
}

func TestEachPlaceBeatsTheNext(t *testing.T) {
	s := setup{"max_steps = 1", "MINION_MAX_STEPS=2", "MINION_MAX_STEPS=3", map[string]string{"max_steps": "4"}}
	for _, step := range []struct {
		drop func()
		want int
	}{
		{func() {}, 4},
		{func() { s.flags = nil }, 3},
		{func() { s.env = "MINION_MAX_STEPS=" }, 1}, // hides the env file
		{func() { s.env = "" }, 2},
		{func() { s.envFile = "" }, 1},
		{func() { s.toml = "" }, 200},
	} {
		if step.drop(); s.load(t).MaxSteps != step.want {
			t.Errorf("%+v: got %d, want %d", s, s.load(t).MaxSteps, step.want)
		}
	}
}

func TestPythonMinionsVariablesWork(t *testing.T) {
	c := setup{envFile: `
		MINION_BASE_URL=http://box:1/v1
		MINION_API_KEY=$ecret
		MINION_MODEL=m
		MINION_HOME=/state
		MINION_SESSION_DESC_REFRESH=7
		MINION_METRICS_URL=http://box:2/m
		MINION_APPROVAL=MED
		MINION_MAX_TOKENS=-1
		MINION_READ_FILE_LINES=11
		MINION_TOOL_RESULT_CHARS=12
		MINION_AUTOCOMPRESS_PERCENT=130
		MINION_FORCED_FINAL_MAX_TOKENS=13
		MINION_REASONING_ONLY_CHARS=14
		MINION_REASONING_ONLY_RETRIES=15
		MINION_MALFORMED_STREAM_RETRIES=16
		MINION_EMPTY_TURN_RETRIES=17
		MINION_RISK_RETRIES=18
		MINION_RISK_RETRY_SECONDS=19
		MINION_RECOVERY_TEMPERATURE=-1
		MINION_RECOVERY_TOP_P=.2
		MINION_RECOVERY_MIN_P=0.3
		MINION_RECOVERY_REPEAT_PENALTY=4
		MINION_RECOVERY_REPEAT_LAST_N=-1
		MINION_RECOVERY_DRY_MULTIPLIER=6
		MINION_RECOVERY_DRY_BASE=7
		MINION_RECOVERY_DRY_ALLOWED_LENGTH=8`}.load(t)
	got := []any{c.Sources, c.SessionsDir, c.SessionDescRefresh, c.MetricsURL, c.Approval, c.MaxTokens, c.ReadFileLines, c.ToolResultChars,
		c.AutocompressPercent, c.ForcedFinalMaxTokens, c.ReasoningOnlyChars, c.ReasoningOnlyRetries, c.MalformedStreamRetries,
		c.EmptyTurnRetries, c.RiskRetries, c.RiskRetrySeconds, c.Recovery, len(c.Warnings)}
	want := []any{[]Source{{Name: "local", BaseURL: "http://box:1/v1", APIKey: "$ecret", Model: "m", ToolCalls: "auto"}},
		"/state/sessions", 7, "http://box:2/m", ApproveMedium, 0, 11, 12, 100, 13, 14, 15, 16, 17, 18, 19, Recovery{-1, .2, .3, 4, -1, 6, 7, 8}, 0}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestPaths(t *testing.T) {
	home := t.TempDir()
	write(t, home+"/other.env", "MINION_SESSIONS_DIR=~/s\nMINION_ENV_FILE=/nowhere")
	c, err := setup{
		toml: "traffic_log = 'log'\n[sandbox]\nwritable = ['~/a', '$HOME/b/', '/c']\n[mcp.x]\ncommand = ['./server', '~/d']",
		env:  "MINION_ENV_FILE=~/other.env",
	}.loadIn(t, home)
	if err != nil {
		t.Fatal(err)
	}
	got := slices.Concat([]string{c.SessionsDir, c.TrafficLog}, c.Sandbox.Writable, c.MCP[0].Command)
	want := []string{home + "/s", home + "/.minion/log", home + "/a", home + "/b", "/c", home + "/.minion/server", home + "/d"}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestProjectsFilesChangeNothing(t *testing.T) {
	project := t.TempDir()
	write(t, project+"/.env", "MINION_APPROVAL=yolo")
	write(t, project+"/config.toml", `approval = "yolo"`)
	write(t, project+"/.minion/config.toml", `approval = "yolo"`)
	t.Chdir(project)
	if c := (setup{}).load(t); c.Approval != ApproveLow {
		t.Errorf("approval is %v", c.Approval)
	}
}

func TestErrorsNameTheKeyAndTheFix(t *testing.T) {
	numbered := func(format string) (text string) {
		for i := range maxNames + 1 {
			text += fmt.Sprintf(format, i)
		}
		return text
	}
	for _, test := range []struct {
		setup
		want string
	}{
		{setup{toml: "\napprovl = 'low'"}, "config.toml:2: approvl is not a setting; did you mean approval?"},
		{setup{toml: "[sandbx]\nnetwork = true"}, ":1: sandbx is not a setting; did you mean sandbox?"},
		{setup{toml: "[sandbox]\nwriteable = []"}, ":2: sandbox.writeable is not a setting; did you mean writable?"},
		{setup{toml: "[sources.a]\n\nbaseurl = 'x'"}, ":3: sources.a.baseurl is not a setting; did you mean base_url?"},
		{setup{toml: "\nsources = { a = { url = 'x' } }"}, ":2: sources.a.url is not a setting; did you mean base_url?"},
		{setup{toml: "[sources.a]\nbase_url = 'x'\napproval = 'all'"}, "approval belongs at the top of the file"},
		{setup{toml: "deny = ['rm']"}, "deny belongs under [permissions]"},
		{setup{toml: "sandbox = false"}, "write [sandbox] with its keys below"},
		{setup{toml: "MINION_MAX_STEPS = 3"}, "did you mean max_steps?"},
		{setup{toml: "[source.a]\nbase_url = 'x'"}, "did you mean [sources.a]?"},
		{setup{toml: "[[sources]]\nbase_url = 'x'"}, "each under [sources.NAME]"},
		{setup{toml: "[sources]\nbase_url = 'x'"}, "sources.base_url must stand under a name"},
		{setup{toml: "[sources.a]\nmodel = 'x'"}, "sources.a needs a base_url"},
		{setup{toml: "[sources.a]\nbase_url = 'x'\n[sources.A]"}, ":3: sources.A needs another name"},
		{setup{toml: "max_steps = 1\nMax-Steps = 2"}, ":2: Max-Steps is set twice"},
		{setup{toml: "max_steps = 1\nmax_steps = 2"}, "max_steps is already defined"},
		{setup{toml: "max_steps = 0"}, "max_steps must be 1 or more"},
		{setup{toml: "max_tokens = 1.5"}, "max_tokens must be a whole number"},
		{setup{toml: "model = ['a']"}, "model must be one value"},
		{setup{toml: "warm = 'auto'"}, "warm must be true or false"},
		{setup{toml: "[recovery]\ntop_p = nan"}, "recovery.top_p must be a number"},
		{setup{toml: "[sources.a]\nbody = { top_p = inf }"}, "sources.a.body must hold only what JSON can"},
		{setup{toml: "[sources.a]\nheaders = { 'a b' = 'c' }"}, "sources.a.headers"},
		{setup{toml: "[permissions]\nallow = [['go']]"}, "permissions.allow must be a list of texts"},
		{setup{toml: "model = “m”"}, ":1:9: this is not TOML"},
		{setup{toml: "\nmodel =\u00a0'm'"}, `:2:8: this line has the invisible character '\u00a0'`},
		{setup{toml: "model = 'm'\rwarm = true"}, `invisible character '\r'`},
		{setup{toml: "[tools.t]\nparams = ['a']"}, "tools.t needs a command"},
		{setup{toml: "[tools.t]\ncommand = 'x'\nparams = ['BASH_ENV']"}, `has the parameter "BASH_ENV"; use lower-case`},
		{setup{toml: "[tools.t]\ncommand = 'x'\nparams = ['a']\noptional = ['a']"}, `"a" twice`},
		{setup{toml: "[tools.search]\ncommand = 'x'"}, "has the name of a built-in tool"},
		{setup{toml: "[tools.'a b']\ncommand = 'x'"}, "needs a name of at most 64"},
		{setup{toml: "[mcp.m]"}, "mcp.m needs either a command or a url"},
		{setup{toml: "[mcp.m]\nurl = 'box:1'"}, ":2: mcp.m.url must start with http"},
		{setup{toml: strings.Repeat("#\n", maxFileSize)}, "too large"},
		{setup{toml: "a = " + strings.Repeat("[", maxFileSize-9)}, "this is not TOML"},
		{setup{toml: numbered("[sources.s%d]\n")}, "sources has more than 500 tables"},
		{setup{toml: "[tools.t]\ncommand = 'x'\nparams = [" + numbered("'p%d',") + "]"}, "more than 500 parameters"},
		{setup{envFile: numbered("MINION_SOURCE_S%d_BASE_URL=x\n")}, "more than 500 sources"},
		{setup{env: "MINION_APPROVAL=meduim"}, "MINION_APPROVAL must be one of all, low, medium, high, yolo; did you mean medium?"},
		{setup{envFile: "MINION_CONTEXT=32k"}, "/.env must be a whole number"},
		{setup{flags: map[string]string{"max_steps": "x"}}, "--max-steps must be a whole number"},
		{setup{flags: map[string]string{"url": " "}}, "--url needs a value"},
		{setup{flags: map[string]string{"context": "-5"}}, "--context must be 0 or more"},
	} {
		if _, err := test.loadIn(t, t.TempDir()); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%.80q: got %v, want %q", test.toml+test.env+test.envFile, err, test.want)
		}
	}
}

func TestNoErrorPrintsAKey(t *testing.T) {
	const key = "9f8e7d6c5b4a39281706"
	for _, s := range []setup{
		{toml: "api_key = " + key},
		{toml: "api_key = 0x" + key + key},
		{toml: "api_key = \"" + key},
		{toml: "api_key = \"" + key + "\\q\""},
		{toml: "api_key = 'a' " + key},
		{toml: "api_key = ['" + key + "']"},
		{toml: key},
		{toml: "apikey = '" + key + "'"},
		{toml: "approval = '" + key + "'"},
		{toml: "[sources.a]\nheaders = '" + key + "'"},
		{toml: "[mcp.a]\nurl = 'ftp://" + key + "'"},
		{toml: "source = 'sk-" + key + "'"},
		{envFile: "MINION_MAX_TOKENS=" + key},
		{env: "MINION_ACTIVE=http://me:" + key + "@box"},
	} {
		c, err := s.loadIn(t, t.TempDir())
		if err == nil {
			_, err = c.Select("")
		}
		if err == nil || strings.Contains(err.Error(), key[2:10]) {
			t.Errorf("%+v: got %v", s, err)
		}
	}
}

func TestMisspeltVariableWarns(t *testing.T) {
	c := setup{envFile: "minion_model=x\nMINION_ID=salt", env: "MINION_APPROVL=all MINION_SOURCE_A_BASE_URL=x MINION_SOURCE_A_APIKEY=k MINION_SOURCE_B_BASEURL=x"}.load(t)
	want := []string{"MINION_APPROVAL?", "MINION_SOURCE_A_API_KEY?", "MINION_SOURCE_B_BASE_URL?", "MINION_MODEL?"}
	if !slices.EqualFunc(c.Warnings, want, strings.HasSuffix) {
		t.Errorf("got %q", c.Warnings)
	}
}

func TestUnreadableEnvFileStopsNothing(t *testing.T) {
	home := t.TempDir()
	write(t, home+"/.env/bin/activate", "")
	write(t, home+"/big", strings.Repeat("\n", maxFileSize+1))
	for file, warnings := range map[string]int{"": 0, "~/none": 0, "~/big": 1} {
		if c, err := Load(Options{Environ: []string{"HOME=" + home, "MINION_ENV_FILE=" + file}}); err != nil || len(c.Warnings) != warnings {
			t.Errorf("%q: got %+v, %v", file, c, err)
		}
	}
}

func TestNamedFileMustExist(t *testing.T) {
	home := t.TempDir()
	if _, err := Load(Options{Environ: []string{"HOME=" + home}, File: "~/none.toml"}); err == nil || !strings.Contains(err.Error(), home+"/none.toml") {
		t.Errorf("got %v", err)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := setup{toml: "approval = 'all'\nappend_prompt = '''é\nb'''\n[sandbox]\nnetwork = false\n", envFile: "MINION_MODEL=é\nMINION_MAX_STEPS=7\n"}
	same := func(f func(string) string) setup { return setup{toml: f(clean.toml), envFile: f(clean.envFile)} }
	for name, s := range map[string]setup{
		"clean": clean,
		"BOM":   same(func(s string) string { return "\uFEFF" + s }),
		"CRLF":  same(func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") }),
		"UTF-16": same(func(s string) string {
			s, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			return s
		}),
		"loose": {
			toml:    "Approval = ' ALL '  # careful\n\nappend-prompt = \"é\\nb\"\nSandbox.Network = 'no'",
			envFile: "what is this\n\n export MINION_MODEL = 'é' # mine\nMINION_MAX_STEPS=7\t# few",
		},
	} {
		c := s.load(t)
		if c.Approval != ApproveAll || c.AppendPrompt != "é\nb" || c.Sandbox.Network || c.Sources[0].Model != "é" || c.MaxSteps != 7 {
			t.Errorf("%s: got %+v", name, c)
		}
	}
}

func TestParseEnv(t *testing.T) {
	for text, want := range map[string]string{
		`A=b`: "b", `export	A = b `: "b", `A="b # c" # d`: "b # c", `A='b'#c`: "b", `A=b # c`: "b", `A=b#c`: "b#c", `A=#b`: "#b",
		`A= # none`: "", `A=""`: "", `A=pa$SWORD1`: "pa$SWORD1", `A=b=c==`: "b=c==", `A="b"c"`: `b"c`, `A="b`: `"b`, `A="b\n"`: `b\n`,
		`A="b" # the "first"`: "b", "A=1\nA=2": "1", "#A=1\nnot A=2\n=3\nA\nA=4": "4", "\rA=1\r": "1",
	} {
		if got := ParseEnv(text); !reflect.DeepEqual(got, map[string]string{"A": want}) {
			t.Errorf("ParseEnv(%q) = %q, want A=%q", text, got, want)
		}
	}
}

func TestKeysStayFromCommands(t *testing.T) {
	c := setup{
		toml: `[sources.a]
			base_url = "http://me:url-pass-1@box"
			api_key = "$MINE"
			headers = { Authorization = "Bearer header-key-1", X-Team = "the-tools-team" }
			[mcp.m]
			command = "m"
			env = { TOKEN = "${THEIRS}", PATH = "$PATH" }`,
		envFile: "DB_PASSWORD=file-key-1\nDEBUG=true\nPATH=/x\nMINION_SOURCE_A_MODEL=Qwen3-Coder-30B",
		env:     "MINE=mine-key-1 THEIRS=their-key-1 OPENAI_API_KEY=hosted-key-1 MINION_API_KEY=plain-key-1 DEBUG=true PATH=/bin EDITOR=vi",
	}.load(t)
	want := []string{"file-key-1", "header-key-1", "hosted-key-1", "mine-key-1", "plain-key-1", "their-key-1", "url-pass-1"}
	if got := c.Secrets(); !slices.Equal(got, want) {
		t.Errorf("Secrets() = %q", got)
	}
	want = strings.Fields("DB_PASSWORD DEBUG GEMINI_API_KEY MINE MINION_API_KEY MINION_SOURCE_A_MODEL OPENAI_API_KEY OPENROUTER_API_KEY THEIRS TOGETHER_API_KEY")
	if got := c.HiddenEnv(); !slices.Equal(got, want) {
		t.Errorf("HiddenEnv() = %q", got)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(uncommentedExample(f), "MINION_SOURCES=a,gemini\nMINION_SOURCE_A_BASE_URL=x")
	f.Add("sources = { a = { base_url = 'x' } }\n[[tools.t]]\n[mcp.m]\ncommand = []", "export MINION_SOURCE_BASE_URL='")
	home := f.TempDir()
	f.Fuzz(func(t *testing.T, toml, envFile string) {
		c, err := setup{toml: toml, envFile: envFile, env: "MINION_HOME=~/.minion"}.loadIn(t, home)
		if err != nil {
			return
		}
		if s, err := c.Select(""); err == nil && (s.Name == "" || c.MaxSteps < 1) {
			t.Errorf("got %+v", c)
		}
	})
}

func BenchmarkLoad(b *testing.B) {
	home := b.TempDir()
	write(b, home+"/.minion/config.toml", uncommentedExample(b))
	write(b, home+"/.env", "GPU_API_KEY=some-key-1\nMINION_APPROVAL=medium\n")
	for b.Loop() {
		c, err := Load(Options{Environ: []string{"HOME=" + home}})
		if err != nil || len(c.Secrets()) != 1 {
			b.Fatal(c, err)
		}
	}
}
