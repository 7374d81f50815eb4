package workspace

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrTooLarge is returned by ReadText and ReadTextFile for input past their limit.
var ErrTooLarge = errors.New("too large")

// Decode returns r as UTF-8, going by its byte order mark if it has one.
func Decode(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
}

// ReadText reads what a person wrote, such as settings or a prompt, as UTF-8
// with plain newlines. Past limit bytes it stops, and returns the text so far
// with ErrTooLarge.
func ReadText(r io.Reader, limit int) (string, error) {
	data, err := io.ReadAll(io.LimitReader(Decode(r), int64(limit)+1))
	if err == nil && len(data) > limit {
		data, err = data[:limit], fmt.Errorf("%w: the limit is %d KiB", ErrTooLarge, limit>>10)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n"), err
}

// ReadTextFile is ReadText for the file at path.
func ReadTextFile(path string, limit int) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	text, err := ReadText(f, limit)
	if errors.Is(err, ErrTooLarge) {
		err = fmt.Errorf("%s is %w", path, err)
	}
	return text, err
}
