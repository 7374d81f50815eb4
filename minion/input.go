package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"minion/pkg/workspace"
)

// maxInput bounds a task or its material.
const maxInput = 64 << 20

// readTask returns the task from the arguments, a file or stdin. If it does not
// come from stdin, what is piped in is its material.
func (r *run) readTask(ctx context.Context) (task, material string, err error) {
	task = strings.Join(r.args, " ")
	useStdin := !r.noStdin && !isTerminal(os.Stdin)
	from := "the argument"
	switch {
	case len(r.args) > 0 && r.promptFile != "":
		return "", "", usage(errors.New("give the task as an argument or with --prompt-file, not both; material can be piped in"))
	case r.promptFile == "-" || len(r.args) == 0 && r.promptFile == "" && useStdin:
		from, useStdin = "stdin", false
		task, err = r.readInput(ctx, "-")
	case r.promptFile != "":
		from = r.promptFile
		task, err = r.readInput(ctx, r.promptFile)
	case len(r.args) == 0:
		return "", "", usage(errors.New(`there is no task; give one as in minion "task", or use --lines`))
	}
	if task = strings.TrimSpace(task); err == nil && task == "" {
		err = usage(fmt.Errorf(`%s is empty, so there is no task; give one as in minion "task"`, from))
	}
	if err == nil && useStdin {
		if material, err = r.readInput(ctx, "-"); strings.TrimSpace(material) == "" {
			material = ""
		}
	}
	return task, material, err
}

// readInput reads the named file, or stdin for "-", to its end. It says that it
// is waiting after a silent second, and gives up when ctx is cancelled.
func (r *run) readInput(ctx context.Context, name string) (string, error) {
	silence := time.NewTimer(time.Second)
	defer silence.Stop()
	var text string
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = readText(name, func() { silence.Reset(time.Second) })
		done <- err
	}()
	for silent := silence.C; ; silent = nil {
		select {
		case err := <-done:
			return text, usage(err)
		case <-ctx.Done():
			return "", context.Cause(ctx)
		case <-silent:
			if name == "-" {
				r.text.Hint("minion is waiting for stdin to end; use --no-stdin if nothing is coming")
			}
		}
	}
}

func readText(name string, heard func()) (text string, err error) {
	f := os.Stdin
	if name == "-" {
		name = "stdin"
	} else if f, err = os.Open(name); err != nil {
		return "", fmt.Errorf("--prompt-file: %w", err)
	} else {
		defer f.Close()
	}
	text, err = workspace.ReadText(textOnly{workspace.Decode(f), heard}, maxInput)
	if errors.Is(err, errBinary) || errors.Is(err, workspace.ErrTooLarge) {
		err = fmt.Errorf("%s is %w; keep it in a file in the project, and name that in the task", name, err)
	}
	return text, err
}

var errBinary = errors.New("binary, not text")

// A textOnly reader fails at the first NUL.
type textOnly struct {
	r     io.Reader
	heard func() // is called after each read
}

func (t textOnly) Read(p []byte) (int, error) {
	n, err := t.r.Read(p)
	if bytes.IndexByte(p[:n], 0) >= 0 {
		return 0, errBinary
	}
	t.heard()
	return n, err
}
