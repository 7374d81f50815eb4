package workspace

import (
	"bytes"
	"io"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
)

// Diff returns the unified diff between two contents of the named file, or ""
// if they are the same. A nil content stands for a file that does not exist.
// UTF-16 is compared as text; of a binary file it says only that it differs.
func Diff(name string, old, new []byte) string {
	if bytes.Equal(old, new) && (old == nil) == (new == nil) {
		return ""
	}
	from, to := diffLabel("a/", name, old), diffLabel("b/", name, new)
	header := "--- " + from + "\n+++ " + to + "\n"
	if len(old)+len(new) == 0 {
		return header
	}
	old, new = diffText(old), diffText(new)
	if hasNUL(old) || hasNUL(new) || bytes.Equal(old, new) {
		return "Binary files " + from + " and " + to + " differ\n"
	}
	unified := diff.Diff("", old, "", new)
	return header + string(unified[bytes.Index(unified, []byte("@@")):])
}

// diffLabel names one side of a diff as git does.
func diffLabel(side, name string, content []byte) string {
	if content == nil {
		return "/dev/null"
	}
	if !filepath.IsAbs(name) && !strings.HasPrefix(name, "~/") {
		name = side + name
	}
	return Printable(name)
}

// diffText decodes what may be UTF-16, and leaves every other byte to be seen.
func diffText(content []byte) []byte {
	if hasNUL(content) {
		content, _ = io.ReadAll(Decode(bytes.NewReader(content))) // neither step can fail
	}
	return content
}

func hasNUL(content []byte) bool { return bytes.IndexByte(content, 0) >= 0 }
