package repl

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode"

	"minion/pkg/app"
	"minion/pkg/config"
	"minion/pkg/spell"
)

// A command is one row of the table of slash commands.
type command struct {
	names   string // parted by spaces; the first is the usual one
	args    string // as the help shows them; "" if it takes none
	help    string
	run     func(r *repl, ctx context.Context, args string) error
	choices func(r *repl, word string) []string // completes its argument; may be nil
}

func commands() []command {
	return []command{
		{"help", "", "list the commands and keys", (*repl).help, nil},
		{"edit", "[TEXT]", "write the prompt in $EDITOR", (*repl).edit, nil},
		{"diff", "", "show what the last turn changed", (*repl).diff, nil},
		{"undo", "", "put back the files that the last turn changed", (*repl).undo, nil},
		{"redo", "", "take back an undo", (*repl).redo, nil},
		{"approval", "[LEVEL]", "show or set the highest risk that runs unasked", (*repl).approval, words(config.ApprovalNames()...)},
		{"yolo", "", "turn questions and the sandbox off, or on again", (*repl).yolo, nil},
		{"source", "[NAME [MODEL]]", "list the sources, or move to one", (*repl).source, (*repl).sourceNames},
		{"model", "[MODEL]", "list the source's models, or move to one", (*repl).model, (*repl).modelNames},
		{"think", "[on|off|auto]", "show or set whether the model reasons", (*repl).think, words("on", "off", "auto")},
		{"context", "", "show where the window's tokens are", (*repl).context, nil},
		{"usage", "", "show the session's token totals", (*repl).usage, nil},
		{"compress compact", "[plain]", "fold earlier steps into a summary", (*repl).compress, words("plain")},
		{"autocompress", "[PERCENT|on|off]", "show or set when that happens by itself", (*repl).autocompress, words("on", "off")},
		{"recover", "[NOTE]", "make a stuck model say where things stand", (*repl).recover, nil},
		{"new reset clear", "", "start a new session", (*repl).reset, nil},
		{"save title", "[TITLE]", "save the session now, and name it", (*repl).save, nil},
		{"sessions", "[QUERY]", "list or search sessions (-p PAGE, -n LIMIT)", (*repl).sessions, nil},
		{"resume", "[TARGET]", "go on with a session, by number, id or title", (*repl).resume, (*repl).sessionIDs},
		{"show", "[TARGET]", "show a session's transcript", (*repl).show, (*repl).sessionIDs},
		{"delete", "TARGET", "delete a session", (*repl).delete, (*repl).sessionIDs},
		{"transcript", "[FILE]", "write the session's events to a file", (*repl).transcript, (*repl).paths},
		{"exit quit", "", "leave", func(*repl, context.Context, string) error { return errExit }, nil},
	}
}

func (c command) usage() string {
	name, _, _ := strings.Cut(c.names, " ")
	return strings.TrimSpace("/" + name + " " + c.args)
}

func lookUp(name string) (command, bool) {
	for _, c := range commands() {
		if slices.Contains(strings.Fields(c.names), strings.ToLower(name)) {
			return c, true
		}
	}
	return command{}, false
}

// splitCommand parts a line such as "/model qwen". One that starts with a
// longer path, a file's name or a comment is no command.
func splitCommand(line string) (name, args string, ok bool) {
	line, ok = strings.CutPrefix(strings.TrimSpace(line), "/")
	args = strings.TrimLeftFunc(line, func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("-_?", r)
	})
	name = strings.TrimSuffix(line, args)
	trimmed := strings.TrimSpace(args)
	return name, trimmed, ok && (args == "" || name != "" && trimmed != args)
}

// command runs the built-in or the user's command of that name.
func (r *repl) command(ctx context.Context, name, args, line string) error {
	if name == "" || name == "?" {
		name = "help"
	}
	if c, ok := lookUp(name); ok {
		if c.args == "" && args != "" || args == "" && c.args != "" && c.args[0] != '[' {
			return usagef("usage: %s", c.usage())
		}
		return c.run(r, ctx, args)
	}
	own, err := r.app.Config.Commands()
	if text, ok := own[strings.ToLower(name)]; ok {
		return r.prompt(ctx, config.ExpandCommand(text, args))
	}
	if _, err := os.Lstat("/" + name); err == nil {
		return r.prompt(ctx, line) // as in "/tmp is full"
	}
	if err != nil {
		r.text.Error(err)
	}
	hint := spell.Hint("/"+name, r.commandNames())
	if hint == "" {
		hint = "; /help lists them"
	}
	return usagef("unknown command /%s%s", name, hint)
}

// commandNames returns every name that can be typed, with its slash.
func (r *repl) commandNames() (names []string) {
	for _, c := range commands() {
		for name := range strings.FieldsSeq(c.names) {
			names = append(names, "/"+name)
		}
	}
	own, _ := r.app.Config.Commands() // /help reports the files that are missed
	for _, name := range slices.Sorted(maps.Keys(own)) {
		names = append(names, "/"+name)
	}
	return names
}

var keys = [][]string{
	{"@path", "attach a file or a folder's listing"},
	{"!command", "run it, and keep its output for the next prompt"},
	{"Alt+Enter", `add a line; so do Ctrl+J and a \ at the end`},
	{"Tab", "complete a command, its argument or a path"},
	{"Ctrl+R", "search the history"},
	{"Esc", "stop the turn; or type a message to steer it"},
	{"Ctrl+D", "leave"},
}

func (r *repl) help(context.Context, string) error {
	var rows [][]string
	for _, c := range commands() {
		if aliases := strings.Fields(c.names)[1:]; len(aliases) > 0 {
			c.help += fmt.Sprintf(" (/%s)", strings.Join(aliases, ", /"))
		}
		rows = append(rows, []string{c.usage(), c.help})
	}
	own, err := r.app.Config.Commands()
	for _, name := range slices.Sorted(maps.Keys(own)) {
		help := fmt.Sprintf("%.50s", own[name])
		if _, taken := lookUp(name); taken {
			help = "yours is hidden by the built-in; rename its file"
		}
		rows = append(rows, []string{"/" + name, help})
	}
	if r.console != nil {
		rows = append(append(rows, nil), keys...)
	}
	r.text.Table(rows)
	return err
}

// usagef returns the error for a line that was typed wrong.
func usagef(format string, args ...any) error {
	return app.UsageError{Err: fmt.Errorf(format, args...)}
}
