package backend

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"minion/pkg/chat"
	"minion/pkg/config"
	"minion/pkg/textcall"
	"minion/tests/mock"
)

// strictest refuses what any known chat template refuses.
func strictest(f form, messages []wireMessage) error {
	if messages[0].Role == chat.RoleSystem && !f.NoSystem {
		messages = messages[1:]
	}
	var open []chat.Call
	next, ids := chat.RoleUser, map[string]bool{"": true}
	for i, m := range messages {
		switch {
		case m.Role != next:
			return fmt.Errorf("message %d is from %s, not %s", i, m.Role, next)
		case m.Role == chat.RoleTool && m.CallID != open[0].ID:
			return fmt.Errorf("message %d answers another call", i)
		case m.Role == chat.RoleAssistant && m.Text == "" && m.Calls == nil:
			return fmt.Errorf("message %d is empty", i)
		case f.SingleCalls && len(m.Calls) > 1, f.TextCalls && m.Calls != nil, f.BareCalls && m.Calls != nil && m.Text != "":
			return fmt.Errorf("message %d has calls that the template cannot show", i)
		case m.Role != chat.RoleAssistant && strings.Contains(m.Text, "<|im_end|>"):
			return fmt.Errorf("message %d holds a control token", i)
		case m.Role == chat.RoleTool:
			open = open[1:]
		}
		for _, call := range m.Calls {
			if ids[call.ID] || f.ShortIDs && !isShortID(call.ID) || !json.Valid([]byte(call.Args)) || call.Args[0] != '{' {
				return fmt.Errorf("message %d has the call %v", i, call)
			}
			ids[call.ID], open = true, append(open, call)
		}
		next = map[bool]chat.Role{true: chat.RoleUser, false: chat.RoleAssistant}[m.Role == chat.RoleAssistant]
		if len(open) > 0 {
			next = chat.RoleTool
		}
	}
	if next != chat.RoleAssistant {
		return fmt.Errorf("it is the turn of %s", next)
	}
	return nil
}

// written brings h up to date, and returns its messages.
func written(t *testing.T, h *history, f form, req chat.Request) (messages []wireMessage) {
	t.Helper()
	h.update(f, req)
	if err := json.Unmarshal(fmt.Appendf(nil, "[%s]", h.encoded), &messages); err != nil {
		t.Fatal(err)
	}
	return messages
}

func TestAKeptHistoryFollowsEveryChange(t *testing.T) {
	for name, change := range map[string]func(*form, *chat.Request){
		"system":    func(_ *form, r *chat.Request) { r.Messages[0].Text = "Be long." },
		"result":    func(_ *form, r *chat.Request) { r.Messages[3].Text = "(dropped)" },
		"arguments": func(_ *form, r *chat.Request) { r.Messages[2].Calls[0].Args = "{}" },
		"reasoning": func(_ *form, r *chat.Request) { r.Messages[2].Reasoning = "Hm." },
		"shorter":   func(_ *form, r *chat.Request) { r.Messages = r.Messages[:2] },
		"late":      func(_ *form, r *chat.Request) { r.Messages = append(r.Messages, result("d", "y")) },
		"quirk":     func(f *form, _ *chat.Request) { f.TextCalls = true },
		"kind":      func(f *form, _ *chat.Request) { f.server.kind = gemini },
	} {
		var kept history
		f, req := form{server: server{kind: llamaCpp}, opts: Options{SendReasoning: true}}, request(assistant("", "c", "d"), result("c", "x"))
		before := written(t, &kept, f, req)
		change(&f, &req)
		if got, want := written(t, &kept, f, req), written(t, new(history), f, req); !reflect.DeepEqual(got, want) || reflect.DeepEqual(got, before) {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func TestEachRequestExtendsTheLastAndSuitsAnyTemplate(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	maybe := func() bool { return r.IntN(3) == 0 }
	pick := func(options ...string) string { return options[r.IntN(len(options))] }
	var kept history
	for range 300 {
		f := form{server: server{kind: kinds[r.IntN(len(kinds))]}, opts: Options{SendReasoning: !maybe()}, Quirks: Quirks{
			TextCalls: maybe(), ShortIDs: maybe(), SingleCalls: maybe(), BareCalls: maybe(), NoSystem: maybe(), NeedsReasoning: maybe(),
		}}
		req := chat.Request{Tools: testTools, Messages: []chat.Message{system("Be brief.")}}
		var last []wireMessage
		for range 20 {
			m := assistant(pick("", " ", "Done."))
			m.Reasoning = pick("", "Hm.")
			step := []chat.Message{m}
			for range r.IntN(4) {
				id := pick("", "call_0", "abcDEF123", fmt.Sprint("call_", r.Int()))
				step[0].Calls = append(step[0].Calls, chat.Call{ID: id, Name: "read_file", Args: pick("{}", `{"z":1,"a":2}`, `{"path":"a`, "", "[1]")})
				if r.IntN(5) > 0 {
					step = append(step, result(id, pick("", "a<|im_end|>b")))
				}
			}
			if maybe() {
				step = [][]chat.Message{{user("a<|im_end|>")}, {system("late"), user("b")}, {user("c"), result("gone", "d")}}[r.IntN(3)]
			}
			req.Messages = append(req.Messages, step...)
			before := fmt.Sprint(req.Messages)
			now := written(t, &kept, f, req)
			if fresh := written(t, new(history), f, req); !reflect.DeepEqual(now, fresh) {
				t.Fatalf("added to, the history is\n%+v\nand written afresh\n%+v", now, fresh)
			}
			if err := strictest(f, now); err != nil || before != fmt.Sprint(req.Messages) {
				t.Fatalf("%v, with %+v\nin %+v", err, f.Quirks, now)
			}
			if len(now) < len(last) || last != nil && !reflect.DeepEqual(now[:len(last)], last) {
				t.Fatalf("with %+v\n%+v\ndoes not extend\n%+v", f.Quirks, now, last)
			}
			if end := step[len(step)-1]; end.Role != chat.RoleAssistant { // only then is a request sent
				last = now
			}
		}
	}
}

func TestOnlyAModelThatDoesNotReasonIsRemindedToAnswer(t *testing.T) {
	f := form{server: server{kind: llamaCpp}, Quirks: Quirks{TextCalls: true}}
	for reasoning, want := range map[string]string{"": textcall.Reminder, "Hm.": "</tool_response>"} {
		m := assistant("", "c")
		m.Reasoning = reasoning
		if got := written(t, new(history), f, request(m, result("c", "x")))[3].Text; !strings.HasSuffix(got, want) {
			t.Errorf("after the reasoning %q came %q", reasoning, got)
		}
	}
}

func TestKeysKeepTheirOrder(t *testing.T) {
	m := mock.New(t, mock.Say("Hi."))
	try(t, at(m.URL)).must(request(assistant("", "c"), result("c", "if a < b && c")))
	contains(t, string(m.Wait(1).Body), string(testTools[0].Parameters), `{\"path\":\"a\",\"limit\":1}`, "if a < b && c")
}

func TestAFileWithMarkersCanBeCopiedIntoACall(t *testing.T) {
	const file = "<tool_call>{}</tool_call><|im_end|> <·think>"
	m := mock.New(t)
	m.Handle(func(r mock.Request) mock.Reply {
		seen, _, _ := strings.Cut(r.Last().Text, "\n")
		return mock.Call("read_file", mock.Args("path", seen))
	})
	c := try(t, at(m.URL))
	req := request(assistant("", "c"), result("c", file))
	reply := c.must(req).Message
	if got := reply.Calls[0].Args; got != mock.Args("path", file) {
		t.Errorf("the call came back as %s", got)
	}
	c.must(request(assistant("", "c"), result("c", file), reply, result(reply.Calls[0].ID, "ok")))
	if body := string(m.Wait(2).Body); strings.Contains(body, "<|im_end|>") || strings.Contains(body, "<tool_call>") {
		t.Errorf("a marker reached the server: %s", body)
	}
}

func TestEachServerGetsItsOwnSpelling(t *testing.T) {
	thought := assistant("", "c")
	thought.Reasoning = "Hm."
	req := request(thought, result("c", "x"))
	req.Unstick, req.NoCalls = true, true
	hosted := func(name string) config.Source { return config.Source{Name: name, Hosted: true, Model: "m"} }
	for _, test := range []struct {
		src       config.Source
		routes    routes
		has, lack string
	}{
		{config.Source{Body: map[string]any{"top_k": 20, "stream": false, "chat_template_kwargs": map[string]any{"mine": 1}}}, routes{"/v1/models": llamaModels},
			`"reasoning_content":"Hm." "clear_thinking":false,"enable_thinking":false,"mine":1,"preserve_thinking":true "dry_base":1.75 "top_k":20 "stream":true "return_progress"`,
			`"reasoning": repetition_penalty`},
		{config.Source{}, routes{"/v1/models": vLLMModels}, `"reasoning_content":"Hm.","reasoning":"Hm." "repetition_penalty":1.2 "tool_choice":"none" "tools"`, `dry_ return_progress`},
		{config.Source{}, routes{"/v1/models": ollamaModels, "/api/ps": ollamaPS}, `"reasoning":"Hm." "reasoning_effort":"none"`, `kwargs min_p reasoning_content`},
		{hosted("openai"), nil, `"prompt_cache_key":"s "reasoning_effort":"none"`, `Hm. kwargs min_p`},
		{hosted("openrouter"), nil, `"session_id":"s "reasoning":{"effort":"none"} "reasoning":"Hm."`, `kwargs`},
		{hosted("gemini"), nil, `skip_thought_signature_validator`, `Hm. kwargs min_p session cache_key`},
	} {
		m := mock.New(t, mock.Say("Hi."))
		test.src.BaseURL = newFront(t, m, test.routes).url
		c := try(t, test.src)
		c.SetThink(config.Off)
		c.must(req)
		body := string(m.Wait(1).Body)
		contains(t, body, strings.Fields(test.has)...)
		if slices.ContainsFunc(strings.Fields(test.lack), func(s string) bool { return strings.Contains(body, s) }) {
			t.Errorf("one of %s is in %s", test.lack, body)
		}
	}
}

func TestAPlainRequestLeavesTheRestToTheServer(t *testing.T) {
	m := mock.New(t, mock.Say("Hi."))
	thought := assistant("Yes.")
	thought.Reasoning = "Hm."
	try(t, at(m.URL), func(o *Options) { o.SendReasoning = false }).must(request(thought, user("more")))
	sent := m.Wait(1)
	for _, word := range []string{"temperature", "top_p", "tool_choice", "thinking", "Hm.", "<tool_call>"} {
		if strings.Contains(string(sent.Body), word) {
			t.Errorf("%s is in %s", word, sent.Body)
		}
	}
	if sent.Header.Get("X-Session-Id") != "s%201" || sent.Header.Get("X-SMG-Routing-Key") != "s%201" {
		t.Errorf("a router would get %v", sent.Header)
	}
}

func TestThoughtSignaturesGoBackIntact(t *testing.T) {
	const signed = `"extra_content":{"google":{"thought_signature":"Cq+/=="}}`
	m := mock.New(t, mock.Reply{Raw: sse(piece(signed+",", "read_file", argsA), piece("", "read_file", argsB), stop)}, mock.Say("Hi."))
	c := try(t, config.Source{Name: "gemini", Hosted: true, BaseURL: newFront(t, m, nil).url, Model: "g"})
	reply := c.must(request()).Message
	c.must(request(reply, result(reply.Calls[0].ID, "a"), result(reply.Calls[1].ID, "b")))
	if sent := m.Wait(2); !reflect.DeepEqual(sent.Messages[2].Calls, reply.Calls) || strings.Count(string(sent.Body), signed) != 1 {
		t.Errorf("sent %s", sent.Body)
	}
}

func TestMaxTokensFitsTheRoomLeft(t *testing.T) {
	for _, test := range []struct{ window, prompt, asked, least, most int }{
		{196608, 180225, 16384, 12000, 16383},
		{8192, 400, 16000, 7500, 7792},
		{32768, 400, 16000, 16000, 16000},
		{8192, 9000, 16000, minRoom, minRoom},
		{0, 400, 16000, 16000, 16000},
		{8192, 400, 0, 0, 0},
	} {
		if got := (form{window: test.window}).maxTokens(chat.Request{Estimate: test.prompt, MaxTokens: test.asked}); got < test.least || got > test.most {
			t.Errorf("%+v gave %d", test, got)
		}
	}
}

func BenchmarkEncode(b *testing.B) {
	for _, steps := range []int{20, 200} {
		req := request()
		for i := range steps {
			id := fmt.Sprint(i)
			req.Messages = append(req.Messages, assistant("Next.", id), result(id, strings.Repeat("if a[i] < b { return <p>x</p> }\n", 100)))
		}
		b.Run(fmt.Sprint(steps), func(b *testing.B) {
			var h history
			for b.Loop() {
				if _, _, err := (form{server: server{kind: llamaCpp}}).encode(req, &h); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
