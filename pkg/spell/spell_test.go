package spell

import "testing"

func TestNearest(t *testing.T) {
	names := []string{"source", "model", "max_steps", "max_tokens", "approval", "yolo"}
	for word, want := range map[string]string{
		"sorce": "source", "MODEL": "model", "modl": "model", "max-steps": "max_steps",
		"approve": "approval", "appr": "approval", "banana": "", "x": "", "": "",
	} {
		if got := Nearest(word, names); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}
