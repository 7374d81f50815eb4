package config

import (
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

func readRepoFile(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile("../../" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// uncommentedExample returns config.toml.example with every setting in use.
func uncommentedExample(t testing.TB) string {
	return regexp.MustCompile(`(?m)^#(\S)`).ReplaceAllString(readRepoFile(t, "config.toml.example"), "$1")
}

func TestExampleChangesNothingAsItStands(t *testing.T) {
	home := t.TempDir()
	got, err := setup{toml: readRepoFile(t, "config.toml.example")}.loadIn(t, home)
	if want, _ := (setup{}).loadIn(t, home); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestExampleShowsEveryKeyWithItsDefault(t *testing.T) {
	text := uncommentedExample(t)
	shown, preset, lines := setup{toml: text}.load(t).settings(&Source{}), setup{}.load(t).settings(&Source{}), keyLines([]byte(text))
	for i, s := range preset {
		if lines[s.key] == 0 {
			t.Errorf("the example lacks %s", s.key)
		}
		if s.preset != "" && !reflect.DeepEqual(s.field, shown[i].field) {
			t.Errorf("the example's %s is not the default, %s", s.key, s.preset)
		}
	}
}

func TestExamplesTablesLoad(t *testing.T) {
	c := setup{toml: uncommentedExample(t), env: "GPU_API_KEY=g DOCS_TOKEN=d"}.load(t)
	gpu, _ := c.Select("gpu")
	got := []any{gpu, c.Tools, c.MCP, c.Linters, c.Permissions}
	want := []any{
		Source{Name: "gpu", BaseURL: "http://gpu-box:8000/v1", APIKey: "g", Model: "my-large-model", Context: 131072, ToolCalls: "native",
			Body: map[string]any{"top_k": int64(20)}, Headers: map[string]string{"X-Team": "tools"}},
		[]Tool{{"lint", "Lint one file", []string{"path"}, []string{"rule"}, `ruff check ${rule:+--select="$rule"} -- "$path"`, 2 * time.Minute}},
		[]MCPServer{
			{Name: "docs", Dir: c.Home, Command: []string{"docs-server", "--stdio"}, Env: map[string]string{"DOCS_TOKEN": "d"}, Timeout: 2 * time.Minute},
			{Name: "tracker", Dir: c.Home, URL: "http://localhost:3000/mcp", Headers: map[string]string{}, Timeout: 2 * time.Minute, Unset: "TRACKER_TOKEN"},
		},
		map[string]string{".js": `node --check "$path"`},
		Permissions{[]string{"go test", "mcp docs"}, []string{"git push"}, "rules"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

// rows returns the first cells of the table rows between two headings, in order, without backticks.
func rows(page, from, to string, cells int) []string {
	_, page, _ = strings.Cut(page, from)
	page, _, _ = strings.Cut(page, to)
	var found []string
	for line := range strings.Lines(page) {
		if strings.HasPrefix(line, "| `") {
			row := strings.Join(strings.Split(line, "|")[1:1+cells], "")
			found = append(found, strings.Join(strings.Fields(strings.ReplaceAll(row, "`", "")), " "))
		}
	}
	slices.Sort(found)
	return found
}

func keysAndDefaults(settings []setting) []string {
	var texts []string
	for _, s := range settings {
		texts = append(texts, strings.TrimSpace(s.key+" "+s.preset))
	}
	slices.Sort(texts)
	return texts
}

func TestDocsListTheTables(t *testing.T) {
	settings, extending := readRepoFile(t, "docs/settings.md"), readRepoFile(t, "docs/extending.md")
	var ready []string
	for _, h := range hostedSources {
		ready = append(ready, h.name+" "+h.variable+" "+h.model)
	}
	slices.Sort(ready)
	for _, pair := range [][2][]string{
		{rows(settings, "## Keys", "### Tables", 2), keysAndDefaults(new(Config).settings(&Source{}))},
		{rows(settings, "### Hosted", "## The env", 3), ready},
		{rows(extending, "## Tools", "## Slash", 1), keysAndDefaults(new(Tool).settings())},
		{rows(extending, "## MCP", "A server starts", 1), keysAndDefaults(new(MCPServer).settings(nil))},
	} {
		if !slices.Equal(pair[0], pair[1]) {
			t.Errorf("the docs have %q\nthe code has %q", pair[0], pair[1])
		}
	}
}

func TestDocsExamplesLoad(t *testing.T) {
	text := readRepoFile(t, "docs/settings.md") + readRepoFile(t, "docs/extending.md")
	blocks := regexp.MustCompile("(?s)```toml\n(.*?)```").FindAllStringSubmatch(text, -1)
	if len(blocks) == 0 {
		t.Fatal("no examples found")
	}
	for _, block := range blocks {
		setup{toml: block[1]}.load(t)
	}
}
