package console

import (
	"context"
	"errors"
	"time"

	"github.com/chzyer/readline"
)

// A Watcher is told what the user does while minion works.
type Watcher struct {
	Stop    func()               // Esc or Ctrl+C was pressed, or the terminal is gone
	Message func(message string) // a message was entered
	Draft   func(draft string)   // the unfinished message changed
	Pause   func(sleep func())   // Ctrl+Z was pressed: it must call sleep, and write nothing meanwhile
}

// Watch reads keys in the background until Unwatch. It writes nothing. Of the
// other methods, only Ask and Close may be called meanwhile.
func (c *Console) Watch(w Watcher) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	c.watcher, c.stopWatch = &w, func() { cancel(); <-done }
	go func() {
		defer close(done)
		for ctx.Err() == nil {
			key, pasted, err := c.keys.next(ctx, forever)
			if err == nil {
				err = c.typeAhead(&w, key, pasted)
			}
			if err != nil && ctx.Err() == nil || errors.Is(err, ErrInterrupt) {
				w.Stop()
				return // the keys that follow are for the next prompt
			}
		}
	}()
}

// Unwatch ends Watch, and returns when its last call has.
func (c *Console) Unwatch() {
	if c.watcher != nil {
		c.stopWatch()
		c.watcher = nil
	}
}

// typeAhead acts on a key that was pressed while there was no prompt.
func (c *Console) typeAhead(w *Watcher, key rune, pasted string) error {
	switch key {
	case keyNone:
		return nil
	case keyEsc, readline.CharInterrupt:
		return ErrInterrupt
	case readline.CharCtrlZ:
		var err error
		w.Pause(func() { err = c.suspend() })
		return err
	}
	c.typed = time.Now()
	message, done := c.draft.handle(key, pasted)
	w.Draft(c.draft.display(c.draft.line))
	if done {
		w.Message(message)
	}
	return nil
}
