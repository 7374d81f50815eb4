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

func TestListCountsWhatItLeavesOut(t *testing.T) {
	for few, want := range map[int]string{1: "a and 2 more", 2: "a, b and 1 more", 3: "a, b, c"} {
		if got := List([]string{"a", "b", "c"}, few); got != want {
			t.Errorf("List of %d: got %q, want %q", few, got, want)
		}
	}
}
