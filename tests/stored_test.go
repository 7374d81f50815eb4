package tests

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"minion/pkg/chat"
	"minion/tests/mock"
)

// Each folder of testdata/stored is minion's home as that release wrote it.
// The files never change.
func TestWhatEachReleaseStoredOpensWhole(t *testing.T) {
	releases, err := os.ReadDir("testdata/stored")
	must(t, err)
	for _, release := range releases {
		t.Run(release.Name(), func(t *testing.T) {
			server, u := serve(t, mock.Say("Still here."))
			must(t, os.CopyFS(u.path("~/.minion"), os.DirFS(filepath.Join("testdata/stored", release.Name()))))
			var stored struct {
				Tools    []chat.Spec
				Messages []chat.Message
			}
			must(t, json.Unmarshal([]byte(u.read("~/.minion/sessions/tidy.json")), &stored))

			if got, want := u.run("show", "tidy", "--json").exits(0).stdout, u.read("~/.minion/sessions/tidy.jsonl"); got != want {
				t.Errorf("the events are\n%s\nwant\n%s", got, want)
			}

			r := u.pipe("/diff\n/usage\nAnd now?\n", "--lines", "--url", server.URL, "--resume", "tidy").exits(0)
			mentions(t, r.stderr, "\n+the first line", "-old\n", "run.sh: file 644 -> file 755",
				"link: nothing -> link to notes.txt", "empty: nothing -> folder 755", "cached tokens     2500")
			req := server.Wait(1)
			same := func(a, b chat.Message) bool {
				return a.Role == b.Role && a.Text == b.Text && a.CallID == b.CallID && slices.EqualFunc(a.Calls, b.Calls, chat.Call.Equal)
			}
			if !slices.EqualFunc(req.Messages[:len(req.Messages)-1], stored.Messages, same) {
				t.Errorf("the history is now\n%s", req.Prompt())
			}
			mentions(t, req.Last().Text, "undid your changes to new.txt", "And now?")
			for _, tool := range stored.Tools {
				mentions(t, req.Field("tools"), string(tool.Parameters))
			}

			r = u.pipe("/source\n", "--lines", "--url", server.URL, "--config", u.path("~/.minion/every-setting.toml")).exits(0)
			mentions(t, r.stderr, "my-large-model", "gemini-pro-latest")
		})
	}
}
