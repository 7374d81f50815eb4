package workspace

import "testing"

func TestDiff(t *testing.T) {
	const header = "--- a/f\n+++ b/f\n"
	for _, tt := range []struct {
		what, name string
		old, new   []byte
		want       string
	}{
		{"same", "f", []byte("a\n"), []byte("a\n"), ""},
		{"changed", "f", []byte("a\nb\n"), []byte("a\nc\n"), header + "@@ -1,2 +1,2 @@\n a\n-b\n+c\n"},
		{"created", "f", nil, []byte("a\n"), "--- /dev/null\n+++ b/f\n@@ -0,0 +1,1 @@\n+a\n"},
		{"created empty", "f", nil, []byte{}, "--- /dev/null\n+++ b/f\n"},
		{"deleted", "/x/f", []byte("a\n"), nil, "--- /x/f\n+++ /dev/null\n@@ -1,1 +0,0 @@\n-a\n"},
		{"last newline", "f", []byte("a"), []byte("a\n"), header + "@@ -1,1 +1,1 @@\n-a\n\\ No newline at end of file\n+a\n"},
		{"Latin-1", "f", []byte("\xe9\n"), []byte("\xe8\n"), header + "@@ -1,1 +1,1 @@\n-\xe9\n+\xe8\n"},
		{"UTF-16", "f", []byte("\xff\xfea\x00\n\x00"), []byte("\xff\xfeb\x00\n\x00"), header + "@@ -1,1 +1,1 @@\n-a\n+b\n"},
		{"encoding alone", "f", []byte("\xff\xfea\x00"), []byte("a"), "Binary files a/f and b/f differ\n"},
		{"binary", "f", []byte("\x00a"), []byte("\x00b"), "Binary files a/f and b/f differ\n"},
		{"newline in the name", "f\n+x", nil, []byte{}, "--- /dev/null\n+++ \"b/f\\n+x\"\n"},
	} {
		if got := Diff(tt.name, tt.old, tt.new); got != tt.want {
			t.Errorf("%s: got %q, want %q", tt.what, got, tt.want)
		}
	}
}
