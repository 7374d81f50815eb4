package tools

import (
	"os"
	"slices"
	"testing"
)

func TestSearchTakesOtherAgentsCalls(t *testing.T) {
	c := converse(t, map[string]string{"src/a.txt": "Needle\n", "src/b.md": "needle\n", "c.txt": "needle\n"})
	c.call("grep", "query", "needle", "path", "src", "include", "*.txt", "-i", true, "-n", true, "output_mode", "content").is("src/a.txt\n1: Needle")
	c.call("Glob", "pattern", "**/*.md").has("src/b.md")
	c.call("grep", "pattern", "NEEDLE", "path", "c.txt", "case_sensitive", false, "-A", 3, "-B", 1).is("c.txt\n1: needle")
	c.call("find_files", "pattern", "b.md").has("taken as a glob:\nsrc/b.md")
	c.call("glob", "pattern", "src/*").has("src/a.txt\nsrc/b.md")
	c.call("search", "pattern", "os.Exit").has("no matches in 3 files")
	c.call("search", "path", "src").fails(`search {"pattern":"..."} (optional: path)`)
	c.call("search", "pattern", "x", "path", "scr").fails("did you mean src?")
}

func TestSearchPlansWhatItReads(t *testing.T) {
	c := converse(t, map[string]string{"src/a.go": "x\n"})
	home := c.env.Workspace.Home
	c.must(os.Symlink(home, c.path("link")))
	for path, want := range map[string]string{"": c.path(""), "src/*.go": c.path("src"), "link/*": home, "~/**/*.go": home} {
		if p, err := c.plan("search", "pattern", "x", "path", path); err != nil || !slices.Equal(p.Reads, []string{want}) {
			t.Errorf("%q: %+v, %v; want it to read %s", path, p, err, want)
		}
	}
}

func TestSearchPassesOverPrivatePaths(t *testing.T) {
	c := converse(t, map[string]string{"settings/config.toml": "key = 1\n"})
	c.env.Private = []string{c.path("settings")}
	c.call("search", "pattern", "key").has("no matches", "passed over 1 secret file").lacks("= 1")
}
