package backend

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"minion/pkg/chat"
	"minion/pkg/config"
	"minion/tests/mock"
)

func TestFailuresThatPassAreRetried(t *testing.T) {
	for name, test := range map[string]struct {
		reply mock.Reply
		wait  time.Duration
		says  string
	}{
		"a rate limit":    {mock.Reply{Status: 429, Body: "slow down", Header: http.Header{"Retry-After": {"7"}}}, 7 * time.Second, "slow down"},
		"Gemini's":        {mock.Reply{Status: 429, Body: `[{"error":{"message":"quota","details":[{"retryDelay":"13s"}]}}]`}, 13 * time.Second, "quota"},
		"a proxy's page":  {mock.Reply{Status: 502, Body: "<html>...</html>"}, firstWait, "bad gateway (HTTP 502)"},
		"a full queue":    {mock.Reply{Status: 503, Body: `{"object":"error","message":"The request queue is full."}`}, firstWait, "queue is full"},
		"a dropped reply": {mock.Reply{Text: "Half", Drop: true}.And("list_dir", "{}"), firstWait, "the reply so far is discarded"},
		"a shared pool":   {mock.Reply{Raw: sse(say("a"), `{"error":{"code":500,"message":"Context size has been exceeded."}}`)}, firstWait, "retry 1 of"},
	} {
		t.Run(name, func(t *testing.T) {
			m := mock.New(t, test.reply, mock.Say("Whole."))
			c := try(t, at(m.URL))
			if got := digest(c.complete(request())); got != "Whole." || len(c.waits) != 1 || c.waits[0] < test.wait {
				t.Fatalf("got %s after %v", got, c.waits)
			}
			contains(t, c.notices(), test.says)
			countdown := func(e chat.Event) bool { p, ok := e.(chat.Progress); return ok && !p.Until.IsZero() }
			if !slices.ContainsFunc(c.events, countdown) || string(m.Wait(1).Body) != string(m.Wait(2).Body) {
				t.Error("want a countdown, then the same request")
			}
		})
	}
}

func TestRetriesBackOffAndEnd(t *testing.T) {
	closed := httptest.NewServer(nil)
	closed.Close()
	c := try(t, at(closed.URL))
	_, err := c.complete(request())
	contains(t, fmt.Sprint(err), "cannot reach "+closed.URL, "refused", "start the server")
	if len(c.waits) != 3 || c.waits[2] < 4*firstWait {
		t.Errorf("waited %v", c.waits)
	}
}

func TestAWaitCanBeCancelled(t *testing.T) {
	m := mock.New(t, mock.Reply{Status: 429, Header: http.Header{"Retry-After": {"290"}}})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := New(at(m.URL), Options{Retries: 1}).Complete(ctx, request(), func(e chat.Event) {
		if p, ok := e.(chat.Progress); ok && p.Activity == "retrying" {
			cancel()
		}
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestLastingFailuresEndAtOnceWithTheFix(t *testing.T) {
	for want, reply := range map[string]mock.Reply{
		"Invalid API Key (HTTP 401); give the source an api_key":  mock.Fail(401, "Invalid API Key"),
		"not found (HTTP 404); choose with --model from mock":     mock.Fail(404, "model 'x' not found"),
		"the chat template refuses: No pictures. (HTTP 500); use": mock.Fail(500, "While executing...\nError: Jinja Exception: No pictures."),
		"Failed to parse tool call arguments as JSON":             mock.Fail(500, "Failed to parse tool call arguments as JSON: x"),
		"check the account's credit":                              {Status: 429, Body: `{"error":{"message":"quota","code":"insufficient_quota"}}`},
		"try again in 1h0m0s":                                     {Status: 429, Header: http.Header{"Retry-After": {"3600"}}},
		"odd (HTTP 400)":                                          {Raw: sse(`{"error":{"code":400,"message":"odd"}}`)},
		"the server ended the reply: content_filter":              {Text: "a", Finish: "content_filter"},
		"x... (HTTP 400)":                                         mock.Fail(400, strings.Repeat("x", 5000)),
	} {
		c := try(t, at(mock.New(t, reply).URL))
		_, err := c.complete(request())
		if contains(t, fmt.Sprint(err), want); c.waits != nil {
			t.Errorf("%v was retried", err)
		}
	}
}

func TestWhatTheServerCannotParseIsGarbled(t *testing.T) {
	for _, reply := range []mock.Reply{
		{Raw: sse(say("a"), `{"error":{"code":500,"message":"Failed to parse input at pos 3: context length"}}`)},
		mock.Fail(500, "error parsing tool call: raw='{'"),
	} {
		_, err := try(t, at(mock.New(t, reply).URL)).complete(request())
		if _, ok := errors.AsType[*chat.GarbledError](err); !ok {
			t.Errorf("got %v", err)
		}
	}
}

func TestAnOverflowTeachesTheWindow(t *testing.T) {
	for message, want := range map[string][2]int{
		"request (9000 tokens) exceeds the available context size (8192 tokens), try increasing it":                                        {8192, 9000},
		"This model's maximum context length is 8192 tokens. However, your messages resulted in 9000 tokens":                               {8192, 9000},
		"This model's maximum context length is 8192 tokens. However, you requested 9500 tokens (9000 in the messages, 500 in completion)": {8192, 9000},
		"Input tokens exceed the configured limit of 8192 tokens":                                                                          {8192, 0},
		"Input length (9000) exceeds model's maximum context length (8192).":                                                               {8192, 9000},
		"The input (9000 tokens) is longer than the model's context length (8192 tokens).":                                                 {8192, 9000},
		"Input length (9000 tokens) exceeds the maximum allowed length (8192 tokens).":                                                     {8192, 9000},
		"Cannot truncate prompt with n_keep (9000) >= n_ctx (8192)":                                                                        {8192, 9000},
		"greater than the context length (n_keep: 9000 >= n_ctx: 8192)":                                                                    {8192, 9000},
		"The input token count (9000) exceeds the maximum number of tokens allowed (8192)":                                                 {8192, 9000},
		"Prompt exceeds max length":       {32768, 0},
		"no user query found in messages": {32768, 0},
	} {
		c := try(t, at(mock.New(t, mock.Fail(400, message)).URL))
		_, err := c.complete(request())
		if e, ok := errors.AsType[*chat.OverflowError](err); !ok || [2]int{c.Window(), e.Prompt} != want {
			t.Errorf("%s: got %#v and a window of %d", message, err, c.Window())
		}
	}
}

func TestTooLargeAnAllowanceIsLoweredWithoutCompaction(t *testing.T) {
	for message, want := range map[string]string{
		"'max_tokens' is too large: 16000. This model's maximum context length is 32768 tokens and your request has 20000 input tokens":                 "12768",
		"max_tokens=16000 cannot be greater than max_model_len=max_total_tokens=32768.":                                                                 "",
		"This model's maximum context length is 32768 tokens. However, you requested 16000 output tokens and your prompt contains at least 16769 input": "",
	} {
		m := mock.New(t, mock.Fail(400, message), mock.Say("Hi."))
		try(t, at(m.URL)).must(request())
		if got := m.Wait(2).Field("max_tokens"); got != want {
			t.Errorf("%s: then asked for %q", message, got)
		}
	}
	refusal := mock.Fail(400, "maximum context length is 32768 tokens. However, you requested 1 output tokens")
	_, err := try(t, at(mock.New(t, refusal, refusal).URL)).complete(request())
	if _, ok := errors.AsType[*chat.OverflowError](err); !ok {
		t.Errorf("got %v", err)
	}
}

// Each server refuses, with its message, every request that holds the text.
func TestARefusalIsLearntOnceAndRemembered(t *testing.T) {
	thought := assistant("Let me see.", "call_long_1", "call_long_2")
	thought.Reasoning = "Hm."
	req := request(thought, result("call_long_1", "a"), result("call_long_2", "b"))
	for _, test := range []struct {
		status              int
		message, text, then string
	}{
		{500, "tools param requires --jinja flag", `"tools"`, `<tool_response>\na\n</tool_response>\n<tool_response>\nb`},
		{400, `"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set`, `"tool_calls"`, "<tools>"},
		{400, "library/m does not support tools", `"role":"tool"`, `Let me see.\n<tool_call>`},
		{404, "No endpoints found that support tool use", `"tools"`, "<tools>"},
		{422, `[{"type":"extra_forbidden","loc":["body","tools"],"msg":"Extra inputs are not permitted"}]`, `"tools"`, "<tools>"},
		{400, `Invalid JSON payload received. Unknown name "tools": Cannot find field.`, `"tools"`, "<tools>"},
		{400, "ollama does not support parameters: ['tools'], for model=m", `"tools"`, "<tools>"},
		{500, "Unsupported param: tools", `"tools"`, "<tools>"},
		{400, "Unrecognized request argument supplied: tools", `"tools"`, "<tools>"},
		{400, "unknown field `return_progress`, expected one of `tools`, `stream`", "return_progress", `"tool_calls"`},
		{501, "Streaming is not implemented", "stream_options", `"stream":false`},
		{400, "max_completion_tokens is too large: 16000.This model supports at most 8192 completion tokens.", "max_tokens", "stream_options"},
		{400, "Error: Jinja Exception: Tool call IDs should be alphanumeric strings with length 9!", "call_long", shortID("call_long_1")},
		{400, "This model only supports single tool-calls at once!", `}},{"id"`, `"call_long_2"`},
		{500, "Jinja Exception: System role not supported", `"system"`, `Be brief.\n\nhey`},
		{400, "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.", `"max_tokens"`, `"max_completion_tokens":16000`},
		{400, "Unrecognized request argument supplied: stream_options", "stream_options", "max_tokens"},
		{400, `Invalid JSON payload received. Unknown name "chat_template_kwargs": Cannot find field.`, "kwargs", "stream_options"},
		{422, `[{"loc":["body","messages",2,"reasoning_content"],"msg":"Extra inputs are not permitted","input":{"max_tokens":1}}]`, "Hm.", "max_tokens"},
	} {
		t.Run(test.message, func(t *testing.T) {
			m := mock.New(t)
			m.Handle(func(r mock.Request) mock.Reply {
				if strings.Contains(string(r.Body), test.text) {
					return mock.Fail(test.status, test.message)
				}
				return mock.Say("Hi.")
			})
			c := try(t, at(m.URL))
			c.must(req)
			c.must(req)
			stored, _ := json.Marshal(c.Quirks())
			try(t, at(m.URL), func(o *Options) { _ = json.Unmarshal(stored, &o.Quirks) }).must(req)
			if n := len(m.Requests()); n != 4 || strings.Count(c.notices(), "\n") != 1 || string(m.Wait(2).Body) != string(m.Wait(4).Body) {
				t.Errorf("%d requests, with the notices %q", n, c.notices())
			}
			contains(t, string(m.Wait(2).Body), test.then)
		})
	}
}

func TestARefusedSchemaDoesNotEndNativeCalls(t *testing.T) {
	c := try(t, at(mock.New(t, mock.Fail(400, `Unknown name "const" at 'tools[0].function.parameters'`)).URL))
	if _, err := c.complete(request()); err == nil || c.Quirks().TextCalls {
		t.Errorf("got %v, and learnt %+v", err, c.Quirks())
	}
}

func TestAWarmUpIsNeverUnbounded(t *testing.T) {
	m := mock.New(t)
	c := try(t, at(m.URL), func(o *Options) { o.Quirks.Dropped = []string{"max_tokens"} })
	if err := c.Warm(t.Context(), request()); err != nil || len(m.Requests())+len(m.Warmups()) > 0 {
		t.Errorf("%v, after %d requests", err, len(m.Requests()))
	}
}

func TestLMStudiosSilenceOnALongPromptIsAnOverflow(t *testing.T) {
	f := newFront(t, mock.New(t, mock.Reply{Raw: sse(stop)}, mock.Reply{Raw: sse(stop)}), routes{
		"/v1/models":     `{"data":[{"id":"b"}]}`,
		"/api/v0/models": `{"data":[{"id":"b","state":"loaded","loaded_context_length":8192}]}`,
	})
	c := try(t, at(f.url))
	for estimate, want := range map[int]bool{500: false, 7000: true} {
		req := request()
		req.Estimate = estimate
		if _, err := c.complete(req); errors.As(err, new(*chat.OverflowError)) != want {
			t.Errorf("with %d tokens: %v", estimate, err)
		}
	}
}

func TestARefusalThatNothingCuresEnds(t *testing.T) {
	for _, message := range []string{"m does not support tools", "bad max_tokens", "reasoning_content must be passed back", "set reasoning_effort to 'none'"} {
		m := mock.New(t)
		m.Handle(func(mock.Request) mock.Reply { return mock.Fail(400, message) })
		if _, err := try(t, at(m.URL)).complete(request(assistant("a"), user("b"))); err == nil || len(m.Requests()) != 2 {
			t.Errorf("%s: %v after %d requests", message, err, len(m.Requests()))
		}
	}
}

const noToolsProps = `{"default_generation_settings":{},"chat_template_caps":{"supports_tools":false}}`

func TestATemplateWithoutToolsGetsTheTextProtocolAtOnce(t *testing.T) {
	for setting, text := range map[string]bool{"auto": true, "native": false} {
		m := mock.New(t, mock.Say(`<tool_call>[{"name":"list_dir","arguments":{}}]</tool_call>`))
		f := newFront(t, m, routes{"/v1/models": llamaModels, "/props": noToolsProps})
		c := try(t, config.Source{BaseURL: f.url, ToolCalls: setting})
		got, sent := digest(c.complete(request())), m.Wait(1)
		if got != "list_dir{}" || c.Quirks().TextCalls != text || (sent.Tools == nil) != text || strings.Contains(sent.Messages[0].Text, "read_file") != text {
			t.Errorf("%s: got %s from %s", setting, got, sent.Body)
		}
	}
}

func TestATemplateThatOpensTheThinkBlockIsLearnt(t *testing.T) {
	c := try(t, at(mock.New(t, mock.Say("One.</think>A"), mock.Say("Two.</think>B")).URL))
	c.must(request())
	if got := digest(c.complete(request())); got != "(Two.) B" || !slices.Contains(c.events, chat.Event(chat.Delta{Text: "Two.", Reasoning: true})) {
		t.Errorf("got %s, showing %v", got, c.events)
	}
}

func TestDoubtsAboutAReplyAreVoiced(t *testing.T) {
	c := try(t, at(mock.New(t, mock.Reply{Raw: sse(say("Maybe"), `{"usage":{"prompt_tokens":2000},"prompt_progress":{"total":9,"processed":4}}`)}).URL))
	req := request()
	req.Estimate = 9000
	c.must(req)
	contains(t, c.notices(), "may be incomplete", "may be cutting")
	if !slices.Contains(c.events, chat.Event(chat.Progress{Activity: "reading the prompt", Done: 4, Total: 9})) {
		t.Errorf("no progress in %v", c.events)
	}
}

// A router tells what a template can do only once the model is loaded.
func TestAReplyMadeWithoutTheToolsIsAskedForAgain(t *testing.T) {
	m := mock.New(t)
	f := newFront(t, m, routes{"/v1/models": statusModels("llamacpp", "unloaded"), "/props?model=b": noToolsProps})
	m.Handle(func(r mock.Request) mock.Reply {
		if f.set("/v1/models", statusModels("llamacpp", "loaded")); r.Tools != nil {
			return mock.Say("I have no tools.")
		}
		return mock.Say("<tool_call>list_dir</tool_call>")
	})
	c := try(t, config.Source{BaseURL: f.url, Model: "b"})
	contains(t, digest(c.complete(request()))+c.notices(), "list_dir{}", "discarded", "text protocol")
}

// llama-server hangs up after each stream, though it says keep-alive.
func TestAPlainConnectionIsNotUsedTwice(t *testing.T) {
	var peers sync.Map
	c := try(t, at(serve(t, func(w http.ResponseWriter, r *http.Request) {
		if _, again := peers.LoadOrStore(r.RemoteAddr, true); again {
			t.Error("a connection was used again")
		}
		fmt.Fprint(w, map[string]string{http.MethodGet: vLLMModels, http.MethodPost: sse(say("Hi."), stop)}[r.Method])
	})))
	c.must(request())
	c.must(request())
}

func TestAWarmUpLearnsFromARefusal(t *testing.T) {
	var warmed atomic.Bool
	c := try(t, at(serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch body, _ := io.ReadAll(r.Body); {
		case r.Method == http.MethodGet:
			fmt.Fprint(w, vLLMModels)
		case strings.Contains(string(body), `"tools"`):
			http.Error(w, "tools param requires --jinja flag", http.StatusInternalServerError)
		default:
			warmed.Store(true)
			fmt.Fprint(w, sse(say("Hi."), stop))
		}
	})))
	if err := c.Warm(t.Context(), request()); err != nil || !warmed.Load() {
		t.Fatalf("got %v", err)
	}
	c.must(request())
	contains(t, c.notices(), "text protocol")
}
