package workspace

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTextReadsTheSameHoweverItWasSaved(t *testing.T) {
	for _, saved := range []string{"é\n", "é\r\n", "\ufeffé\r\n", "\xff\xfe\xe9\x00\r\x00\n\x00", "\xfe\xff\x00\xe9\x00\n"} {
		if got, err := ReadText(strings.NewReader(saved), 4); err != nil || got != "é\n" {
			t.Errorf("%q reads as %q, error %v", saved, got, err)
		}
	}
}

func TestTextPastTheLimitIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	succeed(t, os.WriteFile(path, []byte(strings.Repeat("a", 1025)), 0o644))
	text, err := ReadTextFile(path, 1024)
	if !errors.Is(err, ErrTooLarge) || err.Error() != path+" is too large: the limit is 1 KiB" || len(text) != 1024 {
		t.Errorf("got %d bytes, error %v", len(text), err)
	}
}
