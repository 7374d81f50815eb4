package tools

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"minion/pkg/workspace"
)

// Limits on reading a file that is larger than maxLoad.
const (
	maxExcerpt = 1 << 20   // what is held of it
	maxSkip    = 512 << 20 // how far into it an offset may lie
)

// sniffSize is how much of a file's start must be free of NUL for it to be text.
const sniffSize = 8 << 10

// An excerpt is the text of a file, or the part that is wanted of a huge one.
type excerpt struct {
	text  string // UTF-8 with plain newlines
	first int    // the number of its first line
	ends  bool   // it reaches the end of the file
	size  int64

	// Known only if it is the whole file.
	sum   string
	lines int
}

func (e excerpt) whole() bool { return e.sum != "" }

// extent completes "lines 1-9 of".
func (e excerpt) extent() string {
	if e.whole() {
		return strconv.Itoa(e.lines)
	}
	return "a " + byteSize(e.size) + " file"
}

// readExcerpt reads all of t or, if it is huge, a stretch from the given line on.
func (t target) readExcerpt(ctx context.Context, line int) (excerpt, error) {
	content, _, err := t.load()
	if errors.Is(err, workspace.ErrTooLarge) {
		return t.readHuge(ctx, line)
	}
	if err != nil {
		return excerpt{}, err
	}
	e := excerpt{first: 1, ends: true, size: int64(len(content)), sum: contentSum(content), text: plainText(content)}
	e.lines = countLines(e.text)
	return e, t.refuseBinary(e.text, content, e.size)
}

func (t target) readHuge(ctx context.Context, line int) (excerpt, error) {
	f, info, err := t.open()
	if err != nil {
		return excerpt{}, err
	}
	defer f.Close()
	start := make([]byte, sniffSize)
	if _, err := f.ReadAt(start, 0); err != nil {
		return excerpt{}, t.failed(err)
	}
	e := excerpt{first: 1, size: info.Size()}
	if err := t.refuseBinary(plainText(start), start, e.size); err != nil {
		return e, err
	}
	tooFar := fmt.Errorf("%s is %s, too large to find that line quickly. Use run_bash with tail or grep", t.name, byteSize(e.size))
	if line < 0 {
		return e, tooFar
	}
	r := bufio.NewReaderSize(f, 64<<10)
	if bytes.IndexByte(start, 0) >= 0 { // UTF-16; decoding is too slow for other lines that are only passed
		r.Reset(workspace.Decode(f))
	}
	for skipped, ended := 0, false; e.first < line && !ended; {
		piece, err := r.ReadSlice('\n')
		skipped, ended = skipped+len(piece), errors.Is(err, io.EOF)
		switch {
		case skipped > maxSkip:
			return e, tooFar
		case ctx.Err() != nil:
			return e, ctx.Err()
		case err == nil || ended && len(piece) > 0:
			e.first++
		case !ended && !errors.Is(err, bufio.ErrBufferFull):
			return e, t.failed(err)
		}
	}
	if e.text, err = workspace.ReadText(r, maxExcerpt); errors.Is(err, workspace.ErrTooLarge) {
		return e, nil
	}
	e.ends = true
	return e, t.failed(err)
}

// plainText returns a file's content as the model reads it.
func plainText(content []byte) string {
	text, _ := workspace.ReadText(bytes.NewReader(content), 3*len(content)) // a byte decodes to three at most
	if !strings.Contains(text, "\n") {                                      // package edit, too, then takes a lone CR for the ending
		return strings.ReplaceAll(text, "\r", "\n")
	}
	return text
}

func isBinary(text string) bool { return strings.Contains(text[:min(len(text), sniffSize)], "\x00") }

// refuseBinary returns an error that describes t if text, decoded from the
// start of its content, is not text.
func (t target) refuseBinary(text string, content []byte, size int64) error {
	if !isBinary(text) {
		return nil
	}
	return fmt.Errorf("%s is a binary file (%s, %s). Inspect it with run_bash", t.name, http.DetectContentType(content), byteSize(size))
}
