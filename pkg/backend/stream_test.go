package backend

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"minion/pkg/chat"
	"minion/pkg/textcall"
)

const (
	stop   = `{"choices":[{"delta":{},"finish_reason":"stop"}]}`
	length = `{"choices":[{"delta":{},"finish_reason":"length"}]}`
)

func sse(events ...string) string {
	return "data: " + strings.Join(append(events, done), "\n\ndata: ") + "\n\n"
}

func deltaOf(fields string) string { return `{"choices":[{"delta":{` + fields + `}}]}` }
func say(text string) string       { return deltaOf(`"content":` + chat.Quote(text)) }

// piece returns a call's delta. Head holds its index and id, if it has them.
func piece(head, name, args string) string {
	return deltaOf(fmt.Sprintf(`"tool_calls":[{%s"function":{"name":%q,"arguments":%s}}]`, head, name, chat.Quote(args)))
}

func assemble(req chat.Request, body io.Reader) (chat.Reply, error) {
	s := newStream(req, false, func(chat.Event) {})
	err := s.read(body, func([]byte) {})
	reply, _ := s.reply(err != nil)
	return reply, err
}

// digest describes all of a reply that does not depend on the clock.
func digest(reply chat.Reply, err error) string {
	m := reply.Message
	var parts []string
	add := func(when bool, format string, args ...any) {
		if when {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	add(m.Reasoning != "", "(%s)", m.Reasoning)
	add(m.Details != nil, "%s", m.Details)
	add(m.Text != "", "%s", m.Text)
	for _, call := range m.Calls {
		add(true, "%s%s%s", call.Name, call.Args, call.Extra)
	}
	add(reply.Finish != chat.Finished, "finish %d", reply.Finish)
	add(reply.Fault != nil, "fault: %v", reply.Fault)
	add(err != nil, "error: %v", err)
	return strings.Join(parts, " ")
}

const (
	i0, i1   = `"index":0,`, `"index":1,`
	idA, idB = `"id":"a",`, `"id":"b",`
	argsA    = `{"path":"a}"}`
	argsB    = `{"path":"b"}`
	both     = "read_file" + argsA + " read_file" + argsB
)

var streams = []struct{ name, body, want string }{
	{"standard", sse(piece(i0+idA, "read_file", ""), piece(i0, "", argsA), piece(i1+idB, "read_file", "{"), piece(i1, "", argsB[1:]), stop), both},
	{"interleaved", sse(piece(i0, "read_file", "{"), piece(i1, "read_file", "{"), piece(i0, "", argsA[1:]), piece(i1, "", argsB[1:]), stop), both},
	{"interleaved by id", sse(piece(idA, "read_file", ""), piece(idB, "read_file", ""), piece(idA, "", argsA), piece(idB, "", argsB), stop), both},
	{"no index or id", sse(piece("", "read_file", argsA[:11]), piece("", "", argsA[11:]), piece("", "read_file", argsB), stop), both},
	{"one index", sse(piece(i0+idA, "read_file", argsA), piece(i0+idB, "read_file", argsB), stop), both},
	{"one index and id", sse(piece(i0+idA, "read_file", argsA), piece(i0+idA, "read_file", argsB), stop), both},
	{"one index and id, split", sse(piece(i0+idA, "read_file", ""), piece(i0, "", argsA), piece(i0+idA, "read_file", ""), piece(i0, "", argsB), stop), both},
	{"one id", sse(piece(i0+idA, "read_file", argsA), piece(i1+idA, "read_file", argsB), stop), both},
	{"a name in each piece", sse(piece(i0, "read_file", argsA[:11]), piece(i0, "read_file", argsA[11:]), piece(i1, "read_file", argsB), stop), both},
	{"an id for each piece", sse(piece(i0+idA, "read_file", "{"), piece(i0+idB, "", argsB[1:]), stop), "read_file" + argsB},
	{"a split name", sse(piece(i0, "read", ""), piece(i0, "_file", ""), piece(i0, "", argsB), stop), "read_file" + argsB},
	{"sent again", sse(piece(i0+idA, "read_file", argsB), piece(i0+idA, "read_file", argsB), piece(i0+idA, "read_file", ""), stop), "read_file" + argsB},
	{"opened empty", sse(piece(i0, "read_file", "{}"), piece(i0, "", argsB), stop), "read_file" + argsB},
	{"no arguments", sse(piece("", "list_dir", ""), piece("", "read_file", argsB), stop), "list_dir{} read_file" + argsB},
	{"an object", sse(deltaOf(`"tool_calls":[{"function":{"name":"read_file","arguments":`+argsB+`}}]`), stop), "read_file" + argsB},
	{"function_call", sse(deltaOf(`"function_call":{"name":"list_dir","arguments":"{}"}`), stop), "list_dir{}"},
	{"a late signature", sse(piece("", "list_dir", "{}"), deltaOf(`"tool_calls":[{"extra_content":{"s":"x"}}]`), stop), `list_dir{}{"s":"x"}`},
	{"mended", sse(piece(i0, "read_file", "{\"path\":\"a\n<·think>\",}"), stop), `read_file{"path":"a\n<think>"}`},
	{"in text", sse(say("So.<tool_"), say("call>list_dir</tool_call>"), stop), "So. list_dir{}"},

	{"cut, said to have stopped", sse(piece(i0, "read_file", `{"path":"a`), stop), "fault: read_file: " + textcall.ErrCut.Error()},
	{"cut, and closed by the server", sse(piece(i0, "list_dir", "{}"), piece(i1, "read_file", argsB), length), "list_dir{} finish 1 fault: " + textcall.ErrCut.Error()},
	{"a call after a broken one", sse(piece(i0, "read_file", "[1]"), piece(i1, "list_dir", "{}"), stop), "fault: read_file: the arguments are not a JSON object"},
	{"cut after a text call's closing tag", sse(say(`<tool_call>{"name":"list_dir","arguments":{}}</tool_call><tool_response>a`), length), "list_dir{} finish 1"},
	{"cut between a text call's arguments", sse(say("<tool_call>read_file<arg_key>path</arg_key><arg_value>a</arg_value>"), length), "finish 1 fault: " + textcall.ErrCut.Error()},
	{"a namespace", sse(piece(i0, "functions.list_dir", "{}"), stop), "list_dir{}"},
	{"the older protocol", `{"choices":[{"text":"Hi.","finish_reason":"stop"}]}`, "Hi."},
	{"another protocol", `{"response":"Hi."}`, `error: the answer is not a chat completion: {"response":"Hi."} (HTTP 404)`},
	{"a cut answer", sse(say("Half"), length), "Half finish 1"},
	{"dropped", "data: " + say("Half") + "\n\ndata: " + piece(i0, "list_dir", "{}") + "\n\n", "Half error: " + errDropped.Error()},
	{"dropped after the end", "data: " + say("All") + "\n\ndata: " + stop + "\n\ndata: {", "All"},
	{"a bad line", sse(say("a"), "{oops", say("b"), stop), `a error: a part of the reply is not JSON: "{oops"`},
	{"an error", sse(say("a"), `{"error":{"code":502,"message":"gone"}}`), "a error: gone (HTTP 502)"},
	{"a bare error", `{"error":"gone"}`, "error: gone (HTTP 500)"},
	{"an error field", "error: {\"code\":400,\"message\":\"no\"}\n\n", "error: no (HTTP 400)"},
	{"aborted", sse(say("a"), `{"choices":[{"finish_reason":"abort"}]}`), "a error: the server ended the reply: abort (HTTP 503)"},
	{"a web page", "<html>\n", "error: the answer is not a chat completion: <html> (HTTP 404)"},

	{"reasoning", sse(deltaOf(`"reasoning_content":"a","reasoning":"a","content":null`), deltaOf(`"reasoning":"b"`), say("\n\nc"), stop), "(ab) c"},
	{"parts", sse(deltaOf(`"content":[{"thinking":[{"text":"a"}]},{"text":"b"}]`), stop), "(a) b"},
	{"a loading note", sse(deltaOf(`"reasoning_content":"━━━━━\nllama-swap loading model: m\n..\n━━━━━\n \nHm"`), say("b"), stop), "(Hm) b"},
	{"details", sse(deltaOf(`"reasoning_details":[{"type":"reasoning.text","text":"a","signature":null}]`),
		deltaOf(`"reasoning_details":[{"type":"reasoning.text","text":"b","signature":"s"},{"type":"reasoning.encrypted","data":"d"}]`), stop),
		`[{"signature":"s","text":"ab","type":"reasoning.text"},{"data":"d","type":"reasoning.encrypted"}]`},
	{"untidy framing", "\uFEFF: ping\r\n\r\nevent: x\r\ndata:" + say("é") + "\r\ndata: {\"error\":null,\r\ndata: \"choices\":[]}\r\n\r\ndata:\n\ndata: " + stop, "é"},
	{"not streamed", "{\n  \"choices\": [\n {\"message\": {\"content\": \"Hi\"}}\n  ]\n}", "Hi"},
}

func TestStreams(t *testing.T) {
	for _, test := range streams {
		for _, body := range []io.Reader{strings.NewReader(test.body), iotest.OneByteReader(strings.NewReader(test.body))} {
			if got := digest(assemble(request(), body)); got != test.want {
				t.Errorf("%s:\ngot  %s\nwant %s", test.name, got, test.want)
			}
		}
	}
}

func TestCallsGetIDsThatAreNewToTheHistory(t *testing.T) {
	body := sse(piece(i0+`"id":"old",`, "list_dir", ""), piece(i1+idA, "list_dir", ""), piece(`"index":2,`+idA, "list_dir", ""), piece(`"index":3,`, "list_dir", ""), stop)
	reply, _ := assemble(request(assistant("", "old"), result("old", "x")), strings.NewReader(body))
	seen := map[string]bool{"old": true}
	for i, call := range reply.Message.Calls {
		if seen[call.ID] || (i == 1) != (call.ID == "a") || i != 1 && !isShortID(call.ID) {
			t.Errorf("call %d has the id %q", i, call.ID)
		}
		seen[call.ID] = true
	}
	if len(seen) != 5 {
		t.Errorf("got %v", reply.Message.Calls)
	}
}

func TestUsage(t *testing.T) {
	req := request()
	req.Estimate = 50
	for figures, want := range map[string][5]int{
		`"usage":{"prompt_tokens":100,"completion_tokens":9,"prompt_tokens_details":{"cached_tokens":60},"completion_tokens_details":{"reasoning_tokens":4}}`: {40, 60, 5, 4, 109},
		`"usage":{"prompt_tokens":100,"completion_tokens":9,"prompt_tokens_details":null,"prompt_cache_hit_tokens":64}`:                                       {36, 64, 9, 0, 109},
		`"timings":{"cache_n":31000,"prompt_n":40,"predicted_n":9}`:                                                                                           {40, 31000, 9, 0, 31049},
		`"usage":null`: {50, 0, chat.Tokens("Hi"), 0, 50 + chat.Tokens("Hi")},
	} {
		reply, _ := assemble(req, strings.NewReader(sse(say("Hi"), stop, "{"+figures+"}")))
		u := reply.Usage
		if got := [5]int{u.Input, u.CacheRead, u.Output, u.Reasoning, u.Context}; got != want || u.Requests != 1 {
			t.Errorf("%s gave %v, want %v", figures, got, want)
		}
	}
}

// endless repeats a text for ever.
type endless struct {
	text string
	at   int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.at:])
	e.at = (e.at + n) % len(e.text)
	return n, nil
}

func TestEndlessRepliesEnd(t *testing.T) {
	req := request()
	req.ReasoningLimit = 100
	reply, err := assemble(req, &endless{text: "data: " + deltaOf(`"reasoning":"and so "`) + "\n\n"})
	if reply.Finish != chat.Overthought || err != nil {
		t.Errorf("endless reasoning gave %v, %v", reply.Finish, err)
	}
	long := strings.Repeat("x", 1<<16)
	for _, text := range []string{long, "data: {" + long + "\n", "data: " + piece(i0, "", long) + "\n\n"} {
		if _, err := assemble(req, &endless{text: text}); !errors.Is(err, errTooLarge) {
			t.Errorf("%.30s gave %v", text, err)
		}
	}
	_, err = assemble(req, &endless{text: "data: " + piece("", "list_dir", "{}") + "\n\n"})
	contains(t, fmt.Sprint(err), "more than 256 calls")
}

func TestNoCallsMeansNone(t *testing.T) {
	req := request()
	req.NoCalls = true
	for _, call := range []string{piece(i0, "list_dir", "{}"), say("<tool_call>list_dir</tool_call>")} {
		contains(t, digest(assemble(req, strings.NewReader(sse(say("So."), call, stop)))), "So. fault: no tool")
	}
}

// chop returns a reader that gives text in reads of random sizes.
func chop(r *rand.Rand, text string) io.Reader {
	var parts []io.Reader
	for most := 1 + r.IntN(200); text != ""; {
		n := min(1+r.IntN(most), len(text))
		parts, text = append(parts, strings.NewReader(text[:n])), text[n:]
	}
	return io.MultiReader(parts...)
}

// The same reply is split at random into deltas, in each server's manner, and
// then into reads.
func TestAnyChunkingGivesTheSameReply(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	pick := func(options ...string) string { return options[r.IntN(len(options))] }
	for range 500 {
		var events, want []string
		spread := func(text string, event func(part string, first bool) string) {
			for runes, first := []rune(text), true; len(runes) > 0; first = false {
				n := 1 + r.IntN(min(len(runes), 1+r.IntN(30)))
				events, runes = append(events, event(string(runes[:n]), first)), runes[n:]
			}
		}
		text := func(part string, _ bool) string { return say(part) }
		thought, answer := pick("Hm, a < b.", "日本語 `<tool_call>`"), pick("Café [1].", "```\n<tool_call>list_dir</tool_call>\n```")
		if key := pick("reasoning", "reasoning_content", "<think>", ""); key == "" || key[0] == '<' {
			spread(key+thought+"</think>\n", text)
		} else {
			spread(thought, func(part string, _ bool) string { return deltaOf(chat.Quote(key) + ":" + chat.Quote(part)) })
		}
		spread(answer, text)
		want = append(want, "("+thought+")", answer)
		manner := pick("index", "id", "same index", "nothing", "text")
		for i := range r.IntN(4) {
			call := chat.Call{Name: pick("read_file", "list_dir"), Args: fmt.Sprintf(`{"path":%s,"limit":%d}`, chat.Quote(pick("a", `}"\`, "😀\n{")), i)}
			want = append(want, call.Name+call.Args)
			if manner == "text" {
				spread("\n"+textcall.FormatCall(call), text)
				continue
			}
			head := map[string]string{"index": fmt.Sprintf(`"index":%d,`, i), "id": fmt.Sprintf(`"id":"c%d",`, i), "same index": i0}[manner]
			spread(call.Args, func(part string, first bool) string {
				return piece(head, map[bool]string{true: call.Name}[first], part)
			})
		}
		body := sse(append(events, stop)...)
		if got := digest(assemble(request(), chop(r, body))); got != strings.Join(want, " ") {
			t.Fatalf("got  %s\nwant %s\nfrom %s", got, strings.Join(want, " "), body)
		}
	}
}

func FuzzStream(f *testing.F) {
	for _, test := range streams {
		f.Add(test.body, uint64(1))
	}
	f.Fuzz(func(t *testing.T, body string, seed uint64) {
		reply, err := assemble(request(), strings.NewReader(body))
		if got, want := digest(assemble(request(), chop(rand.New(rand.NewPCG(seed, 0)), body))), digest(reply, err); got != want {
			t.Fatalf("in pieces %s\nwhole %s", got, want)
		}
		ids := map[string]bool{"": true}
		for _, call := range reply.Message.Calls {
			if err != nil || ids[call.ID] || call.Name == "" || !json.Valid([]byte(call.Args)) || call.Args[0] != '{' {
				t.Fatalf("invalid call %+v, with error %v", call, err)
			}
			ids[call.ID] = true
		}
		if _, _, err := (form{server: server{kind: openRouter}}).encode(request(reply.Message), new(history)); err != nil {
			t.Fatalf("the reply cannot be sent back: %v", err)
		}
	})
}

// The time for each byte should be the same at both sizes.
func BenchmarkOneByteChunks(b *testing.B) {
	for _, size := range []int{10_000, 100_000} {
		for name, body := range map[string]string{
			"text": strings.Repeat("data: "+say("x")+"\n\n", size) + sse(stop),
			"call": "data: " + piece(i0, "read_file", `{"path":"`) + "\n\n" + strings.Repeat("data: "+piece(i0, "read_file", "}")+"\n\n", size) + sse(piece(i0, "", `"}`), stop),
			"line": sse(say(strings.Repeat("x", size*40)), stop),
		} {
			b.Run(fmt.Sprintf("%s/%d", name, size), func(b *testing.B) {
				b.SetBytes(int64(len(body)))
				for b.Loop() {
					if _, err := assemble(request(), iotest.OneByteReader(strings.NewReader(body))); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
