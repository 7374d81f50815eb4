package textcall

import (
	"encoding/json"
	"strings"
	"testing"

	"minion/pkg/chat"
)

var controlTokens = []string{
	"<|im_end|>", "<|im_start|>", "<|eot_id|>", "<|endoftext|>", "<｜User｜>", "<end_of_turn>", "<|turn>", "<turn|>", `<|"|>`,
	"[INST]", "[/INST]", "</s>", "<think>", "</think>", "<tool_response>", "</tool_response>", "</parameter>", `<tool_call id="1">`,
}

func TestEscapeBreaksEveryMarker(t *testing.T) {
	markers := controlTokens
	for _, d := range dialects {
		if d.place == anywhere {
			markers = append(markers, d.open, d.close)
		}
	}
	for _, marker := range markers {
		if got := Escape("a" + marker + "b"); marker != "" && strings.Contains(got, marker) {
			t.Errorf("%q is still whole in %q", marker, got)
		}
	}
}

func TestEscapeLeavesCodeAlone(t *testing.T) {
	const code = "Vec<S> a <|> b; f <| x; x |> f; <div class=\"s\"></div> a[i] [args] <parameter> <string> a<·b"
	if got := Escape(code); got != code {
		t.Errorf("got %q", got)
	}
}

func TestAnAnswerQuotesMarkersWithoutTheirDot(t *testing.T) {
	const answer = "It has `<|im_end|>`, <s>old</s> and <·think>:\n```\n[INST]\n```\n" + hermes + " <"
	if got := parse(strings.Split(Escape(answer), "")...); got != (view{text: answer, shown: answer}) {
		t.Errorf("got %+v", got)
	}
	if got := parse(Escape(hermes)); got != (view{text: hermes, shown: hermes}) {
		t.Errorf("a quoted call gave %+v", got)
	}
}

func TestAFaultDoesNotQuoteTheMarker(t *testing.T) {
	if got := parse("<tool_call>{'name':1}</tool_call>").fault; got != "expected a key in double quotes after `{`" {
		t.Errorf("got %q", got)
	}
}

func TestTheProtocolReadsItsOwnCalls(t *testing.T) {
	call := chat.Call{Name: "read_file", Args: `{"path":"a.go"}`}
	if got := parse(FormatCall(call)); got != (view{calls: readA}) {
		t.Errorf("got %+v", got)
	}
}

// A model copies text from a result into a call, and servers encode that in
// their own ways. The file's own bytes must come out.
func FuzzEscape(f *testing.F) {
	f.Add(strings.Join(controlTokens, " "))
	f.Add(`<|0">`)
	f.Add("<·|im_end|> [··INST] <·<think>\n<tool_call\n")
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(text, "?")
		seen := Escape(text)
		if got := Unescape(seen); got != text {
			t.Fatalf("%q came back as %q", text, got)
		}
		var u unescaper
		shown := ""
		for i := range len(seen) {
			shown += u.next(seen[i : i+1])
		}
		if shown += u.held; shown != text && len(text) < 200 {
			t.Fatalf("%q was shown as %q", text, shown)
		}
		goStyle, _ := json.Marshal(seen)
		for _, quoted := range []string{chat.Quote(seen), string(goStyle), strings.ReplaceAll(chat.Quote(seen), mark, `\u00b7`)} {
			args := UnescapeArgs(quoted)
			if unquote(args) != text || unquote(EscapeArgs(args)) != seen {
				t.Fatalf("%s came back as %s", quoted, args)
			}
		}
	})
}
