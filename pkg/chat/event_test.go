package chat

import (
	"reflect"
	"testing"
)

func TestEventsSurviveJSON(t *testing.T) {
	for _, e := range []Event{
		Start{Version: 1, Session: "s", Window: 8},
		User{"a <b>\n"}, Reasoning{"r"}, Assistant{"a"}, Notice{"n"}, Delta{Text: "d", Reasoning: true},
		ToolCall{ID: "1", Name: "x", Args: []byte(`{"z":1,"a":2}`)},
		Approval{ID: "1", Risk: High, Decision: Denied, Diff: "+x"},
		ToolResult{ID: "1", OK: true, Output: "o"},
		Usage{Input: 1, CacheRead: 2, Output: 3, Reasoning: 4, Context: 10},
		Outcome{Status: StatusLimit, ExitCode: 4, Files: []string{"a"}},
	} {
		line, err := MarshalEvent(e)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := UnmarshalEvent(line); err != nil || !reflect.DeepEqual(got, e) {
			t.Errorf("%s came back as %#v, %v", line, got, err)
		}
	}
}
