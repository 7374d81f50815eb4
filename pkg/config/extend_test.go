package config

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestCommands(t *testing.T) {
	c := setup{}.load(t)
	if commands, err := c.Commands(); len(commands) > 0 || err != nil {
		t.Errorf("with no folder: %v, %v", commands, err)
	}
	for name, text := range map[string]string{
		"review.md": "\uFEFFReview\r\n$ARGUMENTS\r\n", "Fix It.MD": "Fix", "notes.txt": "no", "._review.md": "no", "empty.md": "\n", "folder.md/x": "no",
	} {
		write(t, c.Home+"/commands/"+name, text)
	}
	commands, err := c.Commands()
	if want := map[string]string{"review": "Review\n$ARGUMENTS", "fix-it": "Fix"}; !maps.Equal(commands, want) {
		t.Errorf("got %q", commands)
	}
	if err == nil || !strings.Contains(err.Error(), "empty.md is empty") || !strings.Contains(err.Error(), "folder.md is not a regular file") {
		t.Errorf("got %v", err)
	}
}

func TestExpandCommand(t *testing.T) {
	for _, test := range [][3]string{
		{"a $ARGUMENTS b $ARGUMENTS", "$1 $ARGUMENTS", "a $1 $ARGUMENTS b $1 $ARGUMENTS"},
		{"a $ARGUMENTS", "", "a "},
		{"a", "x", "a\n\nx"},
		{"a", "", "a"},
	} {
		if got := ExpandCommand(test[0], test[1]); got != test[2] {
			t.Errorf("%q: got %q", test, got)
		}
	}
}

func TestMCPCommandForms(t *testing.T) {
	for text, want := range map[string][]string{
		`command = ["a", "b c", 1]`:          {"a", "b c", "1"},
		`command = "a 'b c'"`:                {"sh", "-c", "a 'b c'"},
		"Command = 'a b'\nargs = ['c', '']":  {"a b", "c", ""},
		"command = ['a', 'b']\nargs = ['c']": {"a", "b", "c"},
		"url = 'http://box'":                 nil,
	} {
		if got := (setup{toml: "[mcp.m]\n" + text}).load(t).MCP[0].Command; !slices.Equal(got, want) {
			t.Errorf("%s: got %q", text, got)
		}
	}
}
