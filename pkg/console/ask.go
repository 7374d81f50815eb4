package console

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/chzyer/readline"

	"minion/pkg/chat"
)

// typingPause is how long a question waits for someone who is in the middle of
// a message, whose next word would otherwise answer it.
const typingPause = time.Second

// Ask is Console.Ask on the controlling terminal, for a run with no REPL.
func Ask(ctx context.Context, q chat.Question, show func(chat.Question)) (chat.Answer, error) {
	f, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return chat.Answer{}, fmt.Errorf("cannot ask for approval: %w", err)
	}
	defer f.Close()
	c, err := Open(f, f)
	if err != nil {
		return chat.Answer{}, err
	}
	defer c.Close()
	return c.Ask(ctx, q, show)
}

// Available reports whether there is a controlling terminal for Ask to use.
func Available() bool {
	f, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	return err == nil && f.Close() == nil
}

// Ask has show print q, and reads the answer. Only what is typed after that
// counts: earlier keys go to the next message, and a paste can be no more than
// the reason for a no. Esc, Ctrl+C and Ctrl+D give ErrInterrupt. Watch pauses
// meanwhile, and ends with an error.
func (c *Console) Ask(ctx context.Context, q chat.Question, show func(chat.Question)) (_ chat.Answer, err error) {
	nothing := func(string) {}
	w := &Watcher{Message: nothing, Draft: nothing, Pause: func(sleep func()) { sleep() }}
	if c.watcher != nil {
		w = c.watcher
		c.Unwatch()
		defer func() {
			if err == nil {
				c.Watch(*w)
			}
		}()
	}
	if err := c.settle(ctx, w, typingPause); err != nil {
		return chat.Answer{}, err
	}
	show(q)
	// Printing can take long on a slow link, and what was typed meanwhile answers nothing.
	if err := c.settle(ctx, w, 0); err != nil {
		return chat.Answer{}, err
	}
	prompt := "  allow? [y/n] "
	if q.Rule != "" {
		prompt = "  allow? [y/n/a] "
	}
	for {
		line, err := c.Reply(ctx, prompt)
		if err != nil {
			return chat.Answer{}, err
		}
		if answer, ok := parseAnswer(line, q.Rule != ""); ok {
			return answer, nil
		}
	}
}

// settle hands w every key that has been typed, until an unfinished message
// has rested for the given pause.
func (c *Console) settle(ctx context.Context, w *Watcher, pause time.Duration) error {
	for {
		rest := pause
		if len(c.draft.line) == 0 {
			rest = min(pause, burstWait) // an unmarked paste may have more lines to come
		}
		before := len(c.keys.buf)
		key, pasted, err := c.keys.next(ctx, max(rest-time.Since(c.typed), 0))
		if err == nil {
			err = c.typeAhead(w, key, pasted)
		}
		if err != nil || key == keyNone && before == 0 && len(c.keys.buf) == 0 {
			return stopped(err)
		}
	}
}

// Reply reads one short typed line, which stays out of the history. It returns
// ErrInterrupt for Esc, Ctrl+C and Ctrl+D.
func (c *Console) Reply(ctx context.Context, prompt string) (string, error) {
	c.keys.wary = true
	defer func() { c.keys.wary = false }()
	for {
		line, err := c.reply(ctx, prompt)
		if !errors.Is(err, errPasted) {
			return line, stopped(err)
		}
		c.keys.buf = nil // whatever came on its heels
		c.write("  " + err.Error() + "\n")
	}
}

var errPasted = errors.New("a paste is no answer; please type it")

func (c *Console) reply(ctx context.Context, prompt string) (string, error) {
	e := newEditor()
	defer e.close()
	return c.edit(ctx, e, Prompt{Text: prompt}, func(key rune) (rune, error) {
		switch key {
		case keyEsc, readline.CharInterrupt:
			return key, ErrInterrupt
		case '\n':
			return readline.CharEnter, nil
		case keyPaste:
			if before := string(e.line[:e.pos]); !isRefusal(before) || !strings.Contains(before, " ") {
				return key, errPasted
			}
		}
		return key, nil
	})
}

// stopped makes the end of input an interruption.
func stopped(err error) error {
	if errors.Is(err, io.EOF) {
		return ErrInterrupt
	}
	return err
}

func isRefusal(line string) bool {
	answer, ok := parseAnswer(line, false)
	return ok && !answer.Yes
}

func parseAnswer(line string, always bool) (answer chat.Answer, ok bool) {
	line = strings.TrimSpace(line)
	rest := strings.TrimLeftFunc(line, unicode.IsLetter)
	switch strings.ToLower(strings.TrimSuffix(line, rest)) {
	case "y", "yes":
		return chat.Answer{Yes: true}, rest == ""
	case "a", "always":
		return chat.Answer{Yes: true, Always: true}, rest == "" && always
	case "n", "no":
		return chat.Answer{Reason: strings.TrimLeft(rest, " ,:;")}, true
	}
	return chat.Answer{}, false
}
