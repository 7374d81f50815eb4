package mock

import (
	"io"
	"net/http"
	"strings"
	"testing"
)

func post(t *testing.T, s *Server, body string) (status int, text string, err error) {
	t.Helper()
	resp, err := http.Post(s.URL+"/chat/completions", "application/json", strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	return resp.StatusCode, string(data), err
}

const hey = `{"stream":true,"messages":[{"role":"user","content":[{"type":"text","text":"hey"}]}]}`

func TestRepliesOnTheWire(t *testing.T) {
	for _, tt := range []struct {
		reply  Reply
		status int
		want   string
	}{
		{Say("hello"), 200, `{"content":"hello"}`},
		{Reply{Text: "né", Chunk: 1}, 200, `{"content":"é"}`},
		{Call("a", "{}").And("b", Args("z", 1, "y", "<")), 200, `{"arguments":"{\"z\":1,\"y\":\"<\"}"},"index":1`},
		{Reply{Text: "cut", Finish: "length"}, 200, `"finish_reason":"length"`},
		{Reply{Raw: "data: junk\n\n"}, 200, "data: junk\n\n"},
		{Reply{Text: "half", Drop: true}, 200, `{"content":"half"}`},
		{Fail(503, "Loading model"), 503, `"message":"Loading model"`},
	} {
		status, text, err := post(t, New(t, tt.reply), hey)
		if status != tt.status || !strings.Contains(text, tt.want) || (err != nil) != tt.reply.Drop {
			t.Errorf("%+v: got %d, %v, %s\nwant %d with %s", tt.reply, status, err, text, tt.status, tt.want)
		}
	}
}

func TestOverflowAndWarmupLeaveTheScriptAlone(t *testing.T) {
	s := New(t, Say("first"))
	s.SetWindow(50)
	for _, step := range []struct{ body, want string }{
		{strings.Replace(hey, "hey", strings.Repeat("long ", 100), 1), "exceed_context_size_error"},
		{strings.Replace(hey, `"stream":true`, `"max_tokens":1`, 1), `"finish_reason":"length"`},
		{hey, "first"},
	} {
		if _, text, _ := post(t, s, step.body); !strings.Contains(text, step.want) {
			t.Errorf("got %s, want %s", text, step.want)
		}
	}
	if r := s.Wait(2); r.Last().Text != "hey" || r.Cached != r.Tokens || len(s.Warmups()) != 1 {
		t.Errorf("after one warm-up, got %+v and %d warm-ups", r, len(s.Warmups()))
	}
}
