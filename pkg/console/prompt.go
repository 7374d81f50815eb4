package console

import (
	"context"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/chzyer/readline"

	"minion/pkg/cells"
)

// maxChoices is how many completions are listed.
const maxChoices = 60

// A Prompt says how to read a message. Its functions may be nil.
type Prompt struct {
	Text string
	Bold bool // it and the message stand out in the scrollback

	// Complete is given the message up to the cursor. It returns the end of
	// that which is being completed, and the words that could replace it.
	Complete func(before string) (word string, choices []string)

	// Typing is told of the message after each key.
	Typing func(draft string)
}

// ReadLine reads a message of any number of lines, starting with whatever was
// typed during the turn before. It returns ErrInterrupt for Ctrl+C and io.EOF
// for Ctrl+D on an empty line, or when the terminal is gone.
func (c *Console) ReadLine(ctx context.Context, p Prompt) (string, error) {
	return c.edit(ctx, c.draft, p, func(key rune) (rune, error) {
		if key == readline.CharInterrupt && len(c.draft.line) == 0 && !c.draft.searching {
			return key, ErrInterrupt
		}
		return key, nil
	})
}

// Restore puts text back before the message that is being written.
func (c *Console) Restore(text string) {
	e := c.draft
	if len(e.line) > 0 {
		text += "\n"
	}
	line := append(e.fold(text), e.line...)
	e.set(line, len(line))
}

// A field is an editor on the screen.
type field struct {
	*Console
	*editor
	Prompt
	view view
}

// edit runs e on the screen until it has a message. Each key first passes filter.
func (c *Console) edit(ctx context.Context, e *editor, p Prompt, filter func(key rune) (rune, error)) (string, error) {
	f := &field{Console: c, editor: e, Prompt: p, view: view{dumb: c.dumb}}
	defer f.leave()
	for {
		f.draw()
		key, pasted, err := c.keys.next(ctx, forever)
		if err == nil {
			key, err = filter(key)
		}
		if err == nil {
			err = f.command(key)
		}
		if err != nil {
			return "", err
		}
		if key == readline.CharEnter && e.searching { // leave the usual prompt in the scrollback
			e.search(keyNone)
			f.draw()
		}
		if message, done := e.handle(key, pasted); done {
			return message, nil
		}
		if p.Typing != nil {
			p.Typing(e.display(e.line))
		}
	}
}

// command acts on the keys that concern more than the message.
func (f *field) command(key rune) error {
	switch key {
	case readline.CharDelete:
		if len(f.line) == 0 && !f.searching {
			return io.EOF
		}
	case readline.CharTab:
		f.complete()
	case readline.CharCtrlL:
		f.leave()
		f.control("\x1b[H\x1b[2J")
	case readline.CharCtrlZ:
		f.leave()
		return f.suspend()
	case keyOverflow:
		f.leave()
		f.write(overflowed + "\n")
	}
	return nil
}

func (f *field) draw() {
	prompt := f.Text
	if f.searching {
		prompt = f.searchPrompt()
	}
	layout := strings.NewReplacer("\n", "\n  ", "\t", "    ")
	before := prompt + layout.Replace(f.display(f.line[:f.pos]))
	columns, rows := Size(f.out)
	if f.Bold && f.view.text == "" {
		f.control(boldOn)
	}
	f.write(f.view.draw(before+layout.Replace(f.display(f.line[f.pos:])), len(before), columns, rows))
}

func (f *field) leave() {
	if f.view.text == "" {
		return
	}
	if f.write(f.view.leave(Size(f.out))); f.Bold {
		f.control(boldOff)
	}
}

// complete types as much as the choices share, or else lists them.
func (f *field) complete() {
	if f.Complete == nil || f.searching {
		return
	}
	word, choices := f.Complete(string(f.line[:f.pos]))
	if len(choices) == 0 {
		return
	}
	shared := choices[0]
	for _, choice := range choices {
		shared = shared[:commonPrefix(shared, choice)]
	}
	if len(choices) == 1 && !strings.HasSuffix(shared, "/") {
		shared += " "
	}
	if len(shared) > len(word) {
		f.replace(utf8.RuneCountInString(word), f.fold(shared))
		return
	}
	f.leave()
	columns, _ := Size(f.out)
	if slash := strings.LastIndexByte(word, '/'); slash > 0 { // the folder is on the screen already
		for i, choice := range choices {
			choices[i] = strings.TrimPrefix(choice, word[:slash+1])
		}
	}
	f.write(inColumns(choices, columns))
}

func inColumns(choices []string, columns int) string {
	names, widest := make([]string, min(len(choices), maxChoices)), 0
	for i := range names {
		names[i] = cells.Line(choices[i], 200)
		widest = max(widest, cells.Width(names[i])+2)
	}
	var b strings.Builder
	for i, name := range names {
		if (i+1)%max(columns/widest, 1) == 0 || i == len(names)-1 {
			b.WriteString(name + "\n")
		} else {
			b.WriteString(name + strings.Repeat(" ", widest-cells.Width(name)))
		}
	}
	if more := len(choices) - len(names); more > 0 {
		fmt.Fprintf(&b, "and %d more\n", more)
	}
	return b.String()
}
