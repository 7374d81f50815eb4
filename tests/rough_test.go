package tests

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"

	"minion/pkg/chat"
	"minion/tests/mock"
)

// disguise returns the URL of a server that chats as server does, and
// describes itself by pages, which maps a path to its body.
func disguise(t testing.TB, server *mock.Server, pages map[string]string) string {
	target, err := url.Parse(strings.TrimSuffix(server.URL, "/v1"))
	must(t, err)
	mux := http.NewServeMux()
	mux.Handle("POST /v1/chat/completions", httputil.NewSingleHostReverseProxy(target))
	for path, body := range pages {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })
	}
	front := httptest.NewServer(mux)
	t.Cleanup(front.Close)
	return front.URL
}

const writeAsText = "<function=write><parameter=path>a.txt</parameter><parameter=content>hi</parameter></function></tool_call>"

func TestCallsInAnyDressRunAndAreStoredAsCalls(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		reply mock.Reply
		file  string
	}{
		"text after prose, with no opening tag": {mock.Reply{Text: "I will write it.\n" + writeAsText, Chunk: 3}, "hi"},
		"only in the reasoning":                 {mock.Reply{Reasoning: "Hm.\n" + writeAsText, Chunk: 5}, "hi"},
		"another agent's names":                 {mock.Call("shell", `{"cmd":"printf hi > a.txt"}`), "hi"},
		"a quoted number":                       {mock.Call("run_bash", `{"command":"printf hi > a.txt","timeout":"30"}`), "hi"},
		"encoded twice":                         {mock.Call("write_file", chat.Quote(`{"path":"a.txt","content":"hi",}`)), "hi"},
		"content that looks like JSON":          {writeCall("a.txt", `"a\n"`), `"a\n"`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, u := serve(t, test.reply, mock.Say("Done."))
			r := u.run("--approval", "medium", "--verbose", "write it").exits(0)
			if got := strings.TrimSpace(u.read("a.txt")); got != test.file || len(server.Wait(2).Messages[2].Calls) != 1 {
				t.Errorf("a.txt holds %q, after the request %s", got, server.Wait(2).Body)
			}
			omits(t, r.stdout+r.stderr+string(server.Wait(2).Body), "<function=")
		})
	}
}

func TestQuotedCallsDoNotRun(t *testing.T) {
	t.Parallel()
	for _, reply := range []mock.Reply{
		{Text: "It would be " + writeAsText + " in that dialect."},
		{Text: "For example:\n```\n" + writeAsText + "\n```"},
		{Text: "Nothing to do.", Reasoning: writeAsText},
	} {
		_, u := serve(t, mock.Call("read_file", `{"path":"b.txt"}`), reply)
		u.write("b.txt", writeAsText)
		r := u.run("--approval", "medium", "explain").exits(0)
		if _, err := os.Stat(u.path("a.txt")); err == nil || r.stdout != reply.Text+"\n" {
			t.Errorf("%+v gave %s", reply, r)
		}
	}
}

func TestAnAnswerQuotesControlTokensAsTheFileHasThem(t *testing.T) {
	t.Parallel()
	const line = "<s>old</s> <|im_end|>"
	server, u := serve(t, mock.Call("read_file", `{"path":"a.txt"}`))
	u.write("a.txt", line+"\n")
	server.Handle(func(r mock.Request) mock.Reply {
		seen, _, _ := strings.Cut(r.Messages[3].Text, "\n")
		return mock.Reply{Text: seen, Chunk: 1}
	})
	if r := u.pipe("quote it\nagain\n", "--lines").exits(0); r.stdout != line+"\n"+line+"\n" {
		t.Errorf("got %s", r)
	}
	omits(t, string(server.Wait(3).Body), "<|im_end|>")
	keepsCache(t, server.Requests())
}

func TestSilenceAfterAFruitlessSearchIsAStall(t *testing.T) {
	t.Parallel()
	server, u := serve(t, mock.Call("search", `{"pattern":"needle"}`))
	u.write("a.txt", "hay\n")
	server.Handle(func(mock.Request) mock.Reply { return mock.Say("") })
	mentions(t, u.run("find it").exits(4).stderr, "empty", "3 of 3")
	mentions(t, server.Wait(2).Last().Text, "no matches")
	keepsCache(t, server.Requests())
}

func TestArgumentsThatCannotBeMendedAreAnsweredWithARightCall(t *testing.T) {
	t.Parallel()
	for _, args := range []string{`{"path":"a.txt","zork":"hi"}`, `{"path":"a.txt","content":{"b":1}}`} {
		server, u := serve(t, mock.Call("write_file", args), mock.Say("Done."))
		u.run("write it").exits(0)
		mentions(t, server.Wait(2).Last().Text, `write_file {"path":"...","content":"..."}`)
	}
}

// The history passes through a broken call, a denial, a failure and a nudge.
func TestARoughTurnLeavesAHistoryThatStrictTemplatesAccept(t *testing.T) {
	t.Parallel()
	server, u := serve(t,
		mock.Call("read_file", `{"path":"a`),
		mock.Reply{Reasoning: "It must go."}.And("run_bash", `{"command":"rm a.txt"}`),
		mock.Fail(500, "Failed to parse tool call arguments as JSON"),
		mock.Say(""), mock.Say("Done."))
	u.write("a.txt", "a\n")
	u.pipe("one\ntwo\n", "--lines")
	last := server.Wait(5)
	var roles []string
	for _, m := range last.Messages {
		roles = append(roles, string(m.Role))
		for _, call := range m.Calls {
			if !json.Valid([]byte(call.Args)) {
				t.Errorf("the history holds %s", call.Args)
			}
		}
	}
	if got := strings.Join(roles, " "); got != "system user assistant user assistant tool assistant user assistant user" {
		t.Errorf("the roles are %s", got)
	}
	if got := server.Wait(4).Last().Text; !strings.HasSuffix(got, "two") {
		t.Errorf("a lasting failure was retried: %q", got)
	}
	mentions(t, string(last.Body), `"reasoning_content":"It must go."`, `"preserve_thinking":true`)
	keepsCache(t, server.Requests())
}

func TestTwoCallsInTurnAreALoop(t *testing.T) {
	t.Parallel()
	server, u := serve(t)
	server.Handle(func(r mock.Request) mock.Reply {
		return mock.Call("search", mock.Args("pattern", fmt.Sprint("needle", r.Number%2)))
	})
	mentions(t, u.run("find it").exits(4).stderr, "repeating itself", "same calls")
	if n := len(server.Requests()); n != 10 {
		t.Errorf("stopped after %d requests", n)
	}
}

func TestASummaryIsAskedForAtTheEndOfTheSamePrompt(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("Here is one more thing to know. ", 200)
	server, u := serve(t, mock.Say(long), mock.Say(long), mock.Say(strings.Repeat("The user asked twice, and was told many things. ", 5)))
	u.pipe("one\ntwo\n/compact\n", "--lines").exits(0)
	if got := server.Wait(3).Field("tool_choice"); got != `"none"` {
		t.Errorf("tool_choice is %s", got)
	}
	keepsCache(t, server.Requests())
}

func TestAReplysAllowanceNeverPassesTheWindow(t *testing.T) {
	t.Parallel()
	const window = 8192
	server, u := serve(t)
	server.SetWindow(window)
	server.Handle(func(r mock.Request) mock.Reply {
		var allowance int
		if json.Unmarshal([]byte(r.Field("max_tokens")), &allowance) != nil || r.Tokens+allowance > window {
			t.Errorf("request %d has %d tokens and asks for %s", r.Number, r.Tokens, r.Field("max_tokens"))
		}
		return mock.Say(strings.Repeat("Here is one more thing to know. ", 150))
	})
	mentions(t, u.pipe(strings.Repeat("go on\n", 10), "--lines").exits(0).stderr, "compacted")
}

func TestAReplyToASilentlyCutPromptIsNotTheAnswer(t *testing.T) {
	t.Parallel()
	cut := `data: {"choices":[{"delta":{"content":"What file?"},"finish_reason":"stop"}],"usage":{"prompt_tokens":2050}}` + "\n\n"
	server := mock.New(t, mock.Call("read_file", `{"path":"a.txt"}`), mock.Reply{Raw: cut})
	server.Handle(func(mock.Request) mock.Reply { return mock.Say("It is about hay, and nothing but hay, in every line.") })
	u := newUser(t, disguise(t, server, map[string]string{
		"/v1/models": `{"data":[{"id":"m"}]}`,
		"/api/ps":    `{"models":[{"name":"m","context_length":4096}]}`,
		"/api/show":  `{"capabilities":["tools"],"model_info":{"llama.context_length":131072}}`,
	}))
	u.write("a.txt", strings.Repeat("a line that is about hay\n", 600))
	r := u.run("--context", "32768", "read it").exits(0)
	mentions(t, r.stderr, "the server has only 4096", "Ollama cut the prompt", "OLLAMA_CONTEXT_LENGTH")
	omits(t, r.stdout, "What file?")
}

func TestAServerThatOnlyChatsIsFound(t *testing.T) {
	t.Parallel()
	u := newUser(t, disguise(t, mock.New(t, mock.Say("Hi.")), nil))
	if r := u.run("hey").exits(0); r.stdout != "Hi.\n" {
		t.Errorf("got %s", r)
	}
}

func TestAHomeMadeServerWorks(t *testing.T) {
	t.Parallel()
	for _, status := range []int{400, 403, 404, 500, 501} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch body, _ := io.ReadAll(r.Body); {
			case r.URL.Path != "/v1/chat/completions":
				http.Error(w, "no", status)
			case strings.Contains(string(body), `"stream":true`):
				http.Error(w, "streaming is not supported", http.StatusBadRequest)
			default:
				fmt.Fprint(w, `{"choices":[{"message":{"content":"Hi."}}]}`)
			}
		}))
		t.Cleanup(server.Close)
		if r := newUser(t, server.URL).run("--url", server.URL, "hey").exits(0); r.stdout != "Hi.\n" {
			t.Errorf("with %d on other paths: %s", status, r)
		}
	}
}

func TestStructuredValuesStandForTextWhereTheyCanMeanOneThing(t *testing.T) {
	t.Parallel()
	_, u := serve(t, mock.Call("write_file", `{"path":"p.json","content":{"z":1.0,"a":[]}}`).
		And("shell", `{"command":["bash","-lc","echo hi > f"]}`).And("shell", `{"command":["touch a","touch b"]}`), mock.Say("ok"))
	results := only[chat.ToolResult](u.run("--json", "--yolo", "go").exits(0).events())
	if u.read("p.json") != "{\n  \"z\": 1.0,\n  \"a\": []\n}\n" || u.read("f") != "hi\n" || results[2].OK {
		t.Errorf("got %+v", results)
	}
}

func TestMadeUpPathGetsRealNames(t *testing.T) {
	t.Parallel()
	server, u := serve(t, mock.Call("read_file", mock.Args("path", "../elsewhere/build.sh")),
		mock.Call("read_file", mock.Args("path", "path/to/file.txt")), mock.Say("ok"))
	u.write("main.go", "")
	u.run("--approval", "medium", "go").exits(0)
	mentions(t, server.Wait(2).Last().Text, `the working folder is ".", with main.go`)
	mentions(t, server.Wait(3).Last().Text, "with main.go")
}
