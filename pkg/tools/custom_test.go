package tools

import (
	"os"
	"strings"
	"testing"

	"minion/pkg/chat"
	"minion/pkg/config"
	"minion/pkg/mcp"
	"minion/pkg/shell"
)

func TestCustomArgumentsStayData(t *testing.T) {
	c := converse(t, nil)
	t.Setenv("extra", "from the environment")
	runner := shell.New(shell.Options{Workspace: c.env.Workspace, Scratch: t.TempDir()})
	defer runner.Close()
	def := config.Tool{Name: "note", Params: []string{"text"}, Optional: []string{"extra"}, Command: `printf '%s|%s' "$text" "$extra" > note`}
	tool := Custom(def, runner)

	const text = "$(touch a) `touch b`; touch c \"' *\né"
	p, err := c.planWith(tool, `{"text":`+chat.Quote(text)+`}`)
	if c.must(err); p.Command != def.Command {
		t.Errorf("the command became %q", p.Command)
	}
	c.run(p, nil).is("(no output)")
	c.wantFile("note", text+"|")
	if made, _ := os.ReadDir(c.path("")); len(made) != 1 {
		t.Errorf("the argument ran: %v", made)
	}
	c.run(c.planWith(tool, `{}`)).fails(`"text" is missing`)
	c.run(c.planWith(tool, `{"text":"a","PATH":"."}`)).fails(`no argument "PATH"`)
	c.run(c.planWith(tool, `{"text":"a\u0000"}`)).fails("no NUL")
	c.run(c.planWith(tool, `{"text":"`+strings.Repeat("a", maxCustomArgument+1)+`"}`)).fails("at most 100 KiB")
}

func TestCustomToolCannotTakeABuiltInName(t *testing.T) {
	c := converse(t, nil)
	for _, tool := range append(Builtin(Env{}), MCP(mcp.New(nil, nil))) {
		c.save("config.toml", "tools."+tool.Name+".command = 'true'")
		_, err := config.Load(config.Options{Environ: []string{"HOME=" + c.env.Workspace.Home}, File: c.path("config.toml")})
		if err == nil || !strings.Contains(err.Error(), "built-in") {
			t.Errorf("%s: got %v", tool.Name, err)
		}
	}
}
