package textcall

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"minion/pkg/chat"
)

var testTools = Tools{Names: []string{"read_file", "write_file", "list_dir"}, Known: func(name string) bool { return name == "bash" }}

// A view is a Result and what the screen got, in a form that compares.
type view struct {
	text, reasoning, calls, fault string
	shown, dim                    string
}

func parse(pieces ...string) (v view) {
	var shown, dim strings.Builder
	p := NewParser(testTools, false, func(d chat.Delta) {
		if d.Reasoning {
			dim.WriteString(d.Text)
		} else {
			shown.WriteString(d.Text)
		}
	})
	for _, piece := range pieces {
		p.Text(piece)
	}
	res := p.Close(false)
	v = view{text: res.Text, reasoning: res.Reasoning, calls: list(res.Calls), shown: shown.String(), dim: dim.String()}
	if res.Fault != nil {
		v.fault = res.Fault.Error()
	}
	return v
}

func list(calls []chat.Call) string {
	var items []string
	for _, c := range calls {
		items = append(items, c.Name+c.Args)
	}
	return strings.Join(items, " ")
}

// split cuts text into pieces of at most the given number of characters.
func split(r *rand.Rand, text string, most int) (pieces []string) {
	for text != "" {
		n := 0
		for range 1 + r.IntN(most) {
			_, size := utf8.DecodeRuneInString(text[n:])
			n += size
		}
		pieces, text = append(pieces, text[:n]), text[n:]
	}
	return pieces
}

const (
	readA   = `read_file{"path":"a.go"}`
	hermes  = "<tool_call>\n" + `{"name":"read_file","arguments":{"path":"a.go"}}` + "\n</tool_call>"
	jsonA   = `{"name":"read_file","arguments":{"path":"a.go"}}`
	qwenXML = "<function=read_file>\n<parameter=path>\na.go\n</parameter>\n</function>"
)

// spellings holds the call readA in each dialect.
var spellings = map[string]string{
	"Seed-OSS":            "<seed:tool_call>\n" + qwenXML + "\n</seed:tool_call>",
	"leaked stop token":   hermes + "<|im_end|>",
	"minion":              "[minion_tool_call]" + jsonA + "[/minion_tool_call]",
	"Hermes":              hermes,
	"Hermes unclosed":     "<tool_call>" + jsonA,
	"Hermes twice quoted": `<tool_call>{"name":"read_file","arguments":"{\"path\":\"a.go\"}"}</tool_call>`,
	"Hermes flat":         `<tool_call>{"name":"read_file","path":"a.go"}</tool_call>`,
	"Hermes nested":       `<tool_call>{"type":"function","function":` + jsonA + `}</tool_call>`,
	"Hermes with commas":  `<tool_call>{"arguments":{"path":"a.go",},"name":"read_file",}</tool_call>`,
	"Hermes with a fence": "<tool_call>\n```json\n" + jsonA + "\n```\n</tool_call>",
	"SmolLM":              "<tool_call>[" + jsonA + "]</tool_call>",
	"Qwen2.5-Coder":       "<tools>\n" + jsonA + "\n</tools>",
	"Qwen3-Coder":         "<tool_call>\n" + qwenXML + "\n</tool_call>",
	"Qwen3 unopened":      qwenXML + "\n</tool_call>",
	"Qwen3 open value":    "<function=read_file>\n<parameter=path>\na.go\n</function>",
	"GLM 4.5":             "<tool_call>read_file\n<arg_key>path</arg_key>\n<arg_value>a.go</arg_value>\n</tool_call>",
	"GLM 4.7":             "<tool_call>read_file<arg_key>path</arg_key><arg_value>a.go</arg_value></tool_call>",
	"GLM open key":        "<tool_call>read_file<arg_key>path<arg_value>a.go</arg_value></tool_call>",
	"Llama":               `<|python_tag|>{"name":"read_file","parameters":{"path":"a.go"}}`,
	"Llama bare":          `{"name": "read_file", "parameters": {"path":"a.go"}}`,
	"Llama function":      `<function=read_file>{"path":"a.go"}</function>`,
	"Llama Python":        `[read_file(path='a.go')]`,
	"Mistral old":         "[TOOL_CALLS] [" + jsonA + "]",
	"Mistral v11":         `[TOOL_CALLS]read_file[CALL_ID]a1B2c3D4e[ARGS]{"path":"a.go"}`,
	"Mistral":             `[TOOL_CALLS]read_file[ARGS]{"path":"a.go"}`,
	"Mistral stripped":    readA,
	"DeepSeek V3":         "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>read_file\n```json\n{\"path\":\"a.go\"}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
	"DeepSeek V3.1":       `<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>read_file<｜tool▁sep｜>{"path":"a.go"}<｜tool▁call▁end｜><｜tool▁calls▁end｜>`,
	"DSML":                "<｜DSML｜function_calls>\n<｜DSML｜invoke name=\"read_file\">\n<｜DSML｜parameter name=\"path\" string=\"true\">a.go</｜DSML｜parameter>\n</｜DSML｜invoke>\n</｜DSML｜function_calls>",
	"DSML with JSON":      `<｜DSML｜tool_calls><｜DSML｜invoke name="read_file">{"path":"a.go"}</｜DSML｜invoke></｜DSML｜tool_calls>`,
	"DSML 4.1":            `<｜DSML｜ calls><｜DSML｜ invoke name="read_file"><｜DSML｜ parameter name="path" string="true">a.go</parameter></｜DSML｜ invoke></｜DSML｜ calls>`,
	"Kimi":                `<|tool_calls_section_begin|><|tool_call_begin|> functions.read_file:0 <|tool_call_argument_begin|>{"path":"a.go"}<|tool_call_end|><|tool_calls_section_end|>`,
	"MiniMax":             "<minimax:tool_call>\n<invoke name='read_file'>\n<parameter name=path>a.go</parameter>\n</invoke>\n</minimax:tool_call>",
	"harmony":             `<|start|>assistant<|channel|>commentary to=functions.read_file <|constrain|>json<|message|>{"path":"a.go"}<|call|>`,
	"harmony, role first": `<|start|>assistant to=functions.read_file<|channel|>commentary json<|message|>{"path":"a.go"}`,
	"harmony stripped":    `assistantcommentary to=functions.read_file json{"path":"a.go"}`,
	"Gemma 4":             `<|tool_call>call:read_file{path:<|"|>a.go<|"|>}<tool_call|><tool_call|>`,
	"FunctionGemma":       `<start_function_call>call:read_file{path:<escape>a.go<escape>}<end_function_call>`,
	"Gemma 3":             "```tool_code\nprint(api.read_file(path=\"a.go\"))\n```",
	"LM Studio":           "[TOOL_REQUEST]" + jsonA + "[END_TOOL_REQUEST]",
}

func TestEveryDialectIsReadAndHidden(t *testing.T) {
	for name, call := range spellings {
		for text, want := range map[string]view{
			call:                           {calls: readA},
			"I will look.\n\n" + call:      {calls: readA, text: "I will look.", shown: "I will look.\n\n"},
			"I will look." + call + "\n":   {calls: readA, text: "I will look.", shown: "I will look."},
			call + "\n" + call:             {calls: readA + " " + readA},
			"<think>Hm.</think>\n" + call:  {calls: readA, reasoning: "Hm.", dim: "Hm."},
			"<think>Hm.\n" + call:          {calls: readA, reasoning: "Hm.", dim: "Hm.\n"},
			"```go\nx := 1\n```\n" + call:  {calls: readA, text: "```go\nx := 1\n```", shown: "```go\nx := 1\n```\n"},
			call + "\n<tool_response>\nok": {calls: readA},
		} {
			if got := parse(strings.Split(text, "")...); got != want {
				t.Errorf("%s: %q\ngot  %+v\nwant %+v", name, text, got, want)
			}
		}
	}
}

func TestQuotedCallsStayText(t *testing.T) {
	for name, call := range spellings {
		for _, text := range []string{
			"It looks like this:\n\n" + call + "\n\nThat is all.",
			"For example:\n````\n" + call + "\n````",
			"For example:\n~~~xml\n" + call,
			"Write `" + call + "`",
			`It said "` + call + `"`,
			"> " + strings.ReplaceAll(call, "\n", "\n> "),
			"Like so:\n\n    " + strings.ReplaceAll(call, "\n", "\n    "),
		} {
			if got, want := parse(strings.Split(text, "")...), (view{text: text, shown: text}); got != want {
				t.Errorf("%s: %q\ngot %+v", name, text, got)
			}
		}
	}
}

var prose = []string{
	"Models put a <tool_call> tag before each call.",
	"The tag is <tool_call>",
	"Use <tool_call>{name, arguments} and then stop.",
	`{"name": "read_file", "version": "1.0"}`,
	"```json\n{\"name\": \"left-pad\", \"arguments\": {}}\n```",
	"An example:\n```json\n" + jsonA + "\n```",
	`Calling it: <tool_call>{"name":"launch","arguments":{}}</tool_call>`,
	"[read_file](docs/tools.md) reads.\n[1] a note\nread_file is a tool",
	"    indented code\n\nif a <b && c[0] { return }",
	"The </think> tag, or `</think>`, ends a thought.",
	"Models write <think>\nthoughts\n</think> first.",
	"```xml\n<think>\nx\n</think>\n```\n",
	"a <",
	" goes on",
	"\n\nand on",
}

func TestProseIsLeftAlone(t *testing.T) {
	for _, text := range prose {
		if got, want := parse(strings.Split(text, "")...), (view{text: text, shown: text}); got != want {
			t.Errorf("%q\ngot %+v", text, got)
		}
	}
}

func TestValuesKeepEveryByte(t *testing.T) {
	content := "\t<b>a &amp; b</b>\n</parameter> </arg_value> </tool_call> </think>\n  null \"q\" \\n\n"
	quoted := chat.Quote(content)
	for _, text := range []string{
		`<tool_call>{"name":"write_file","arguments":{"content":` + quoted + `}}</tool_call>`,
		`<tool_call>{"name":"write_file","arguments":{"content":` + strings.Replace(quoted, `\n`, "\n", 2) + `}}</tool_call>`,
		"<function=write_file>\n<parameter=content>\n" + content + "\n</parameter>\n</function>",
		`<invoke name="write_file"><parameter name="content">` + content + "</parameter></invoke>",
		`<|tool_call>call:write_file{content:<|"|>` + content + `<|"|>}`,
		`[write_file(content=` + quoted + `)]`,
		"<tool_call>write_file<arg_key>content</arg_key><arg_value>" + content + "</arg_value></tool_call>",
	} {
		want := `write_file{"content":` + quoted + "}"
		if strings.Contains(text, "<arg_key>") { // the one sequence that this dialect cannot hold
			text, want = strings.Replace(text, "</arg_value> <", "</arg_value>. <", 1), strings.Replace(want, "</arg_value> <", "</arg_value>. <", 1)
		}
		if got := parse(text); got != (view{calls: want}) {
			t.Errorf("%q\ngot %+v", text, got)
		}
	}
}

func TestOtherShapesOfCall(t *testing.T) {
	for text, want := range map[string]string{
		"```json\n" + jsonA + "\n```":                                    readA,
		jsonA + "; " + jsonA:                                             readA + " " + readA,
		"<tool_call>[" + jsonA + ",\n" + jsonA + ",\n]</tool_call>":      readA + " " + readA,
		"<tool_call>list_dir</tool_call>":                                "list_dir{}",
		`<tool_call>{"name":"list_dir"}</tool_call>`:                     "list_dir{}",
		`So. <tool_call>{"name":"bash","arguments":{}}</tool_call>`:      "bash{}",
		`<tool_call>{"name":"launch","arguments":{}}</tool_call>`:        "launch{}",
		`[read_file(z="\d\n", limit=5, all=True, x=None), list_dir()]`:   `read_file{"z":"\\d\n","limit":5,"all":true,"x":null} list_dir{}`,
		`<|tool_call>call:read_file{limit:5,o:{a:[true]}}<tool_call|>`:   `read_file{"limit":5,"o":{"a":[true]}}`,
		"<function=bash><parameter=z>\n1\n<parameter=a>\n2\n</function>": `bash{"z":"1","a":"2"}`,
	} {
		if got := parse(text); got.calls != want || got.fault != "" {
			t.Errorf("%q\ngot %+v, want %s", text, got, want)
		}
	}
}

// Wherever a reply breaks off, it gives the call that was meant or none.
func TestACutCallIsNeverCompleted(t *testing.T) {
	for name, call := range spellings {
		for i := range call {
			got := parse(call[:i])
			if got.calls != "" && got.calls != readA {
				t.Errorf("%s: %q gave %s", name, call[:i], got.calls)
			}
			if strings.HasSuffix(call[:i], "a.g") && got != (view{fault: ErrCut.Error()}) {
				t.Errorf("%s: %q gave %+v, want a hidden fault", name, call[:i], got)
			}
		}
	}
}

func TestABrokenCallIsAFault(t *testing.T) {
	for text, want := range map[string]view{
		`<tool_call>{"name":"bash","arguments":{cmd: ls}}</tool_call>`:                   {fault: "expected a key in double quotes"},
		`<tool_call>{"name":"bash","arguments":{"cmd":"grep \d"}}</tool_call>`:           {fault: "backslash"},
		`<tool_call>{"name":"bash","arguments":{"cmd":"echo "a""}}`:                      {fault: "expected ,"},
		`<tool_call>{"name":"bash","arguments":{"cmd":"ls"}</tool_call>`:                 {fault: "expected ,"},
		`<tool_call>{"arguments":{}}</tool_call>`:                                        {fault: `"name"`},
		`<tool_call>{"name":"bash","arguments":{},"cmd":"ls"}</tool_call>`:               {fault: "belongs inside"},
		"<function=bash><parameter=a>1</parameter><parameter=a>2</parameter></function>": {fault: "twice"},
		"Now:\n<tool_call>\n": {fault: "cut off", text: "Now:"},
		hermes + `<tool_call>{"name":oops}</tool_call>` + hermes:                    {fault: "JSON value", calls: readA},
		hermes + "<function=write_file><parameter=content>\nquote: " + jsonA + "\n": {fault: "cut off", calls: readA},
	} {
		if got := parse(text); !strings.Contains(got.fault, want.fault) || got.calls != want.calls || got.text != want.text {
			t.Errorf("%q\ngot %+v, want %+v", text, got, want)
		}
	}
}

var thoughts = []string{
	"<think>\nHm.\n</think>\n\nYes.",
	"\n<thought>Hm.</thought>Yes.",
	"[THINK]Hm.[/THINK]Yes.",
	"<|channel>thought\nHm.<channel|>Yes.",
	"<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Yes.",
	"Hm.</think>Yes.",
	"Hm. </think>\nYes.",
	"Hm.\n</think> Yes.",
}

func TestReasoningIsKeptOutOfTheAnswer(t *testing.T) {
	for _, text := range thoughts {
		got := parse(strings.Split(text, "")...)
		if got.text != "Yes." || got.reasoning != "Hm." || strings.ContainsAny(got.shown+got.dim, "<[") {
			t.Errorf("%q\ngot %+v", text, got)
		}
	}
}

func TestAnExpectedOpenThinkBlockIsShownDim(t *testing.T) {
	for _, test := range []struct {
		text string
		cut  bool
		want Result
		dim  string
	}{
		{"Hm.</think>Yes.", false, Result{Text: "Yes.", Reasoning: "Hm.", OpenThink: true}, "Hm."},
		{"Hm, hm", true, Result{Reasoning: "Hm, hm", OpenThink: true}, "Hm, hm"},
		{"Yes.", false, Result{Text: "Yes."}, "Yes."}, // the expectation was wrong
	} {
		screen := map[bool]string{}
		p := NewParser(testTools, true, func(d chat.Delta) { screen[d.Reasoning] += d.Text })
		p.Text(test.text)
		if got := p.Close(test.cut); !reflect.DeepEqual(got, test.want) || screen[true] != test.dim || screen[false] != got.Text {
			t.Errorf("%q: got %+v, showing %v", test.text, got, screen)
		}
	}
}

func TestACallInTheReasoningCountsOnlyAlone(t *testing.T) {
	for _, test := range []struct{ reasoning, text, want string }{
		{"I need it.\n" + hermes, "", readA},
		{"I need it.\n" + hermes, "\n\n", readA},
		{"I could use\n" + hermes, "No need.", ""},
		{hermes + "\nOr rather not.", "", ""},
		{strings.Replace(hermes, "read_file", "launch", 1), "", ""},
	} {
		p := NewParser(testTools, false, func(chat.Delta) {})
		p.Reasoning(test.reasoning)
		p.Text(test.text)
		if got := list(p.Close(false).Calls); got != test.want {
			t.Errorf("%q then %q gave %q", test.reasoning, test.text, got)
		}
	}
}

func TestProseIsShownAtOnce(t *testing.T) {
	var shown string
	p := NewParser(testTools, false, func(d chat.Delta) { shown += d.Text })
	var sent string
	for _, piece := range []string{"Hello", ", a <b> tag", "\nand <tool_call> is one", ".\n[x] done", "\n{\"a\":"} {
		p.Text(piece)
		if sent += piece; shown != sent {
			t.Fatalf("showed %q of %q", shown, sent)
		}
	}
}

func checkAnyChunking(t *testing.T, r *rand.Rand, text string) {
	want := parse(text)
	for _, most := range []int{1, 4, 40} {
		if got := parse(split(r, text, most)...); got != want {
			t.Fatalf("%q in pieces of up to %d\ngot  %+v\nwant %+v", text, most, got, want)
		}
	}
}

func TestAnyChunkingGivesTheSameResult(t *testing.T) {
	fragments := append(append([]string{"\n", " ", "`", "```\n", `"`, ".", "</think>", "<think>", "é"}, prose...), thoughts...)
	for _, d := range dialects {
		fragments = append(fragments, d.open, d.close)
	}
	for _, name := range slices.Sorted(maps.Keys(spellings)) {
		fragments = append(fragments, spellings[name], spellings[name])
	}
	r := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		var text string
		for range 1 + r.IntN(5) {
			fragment := []rune(fragments[r.IntN(len(fragments))])
			if r.IntN(4) == 0 {
				fragment = fragment[:r.IntN(len(fragment)+1)]
			}
			text += string(fragment)
		}
		checkAnyChunking(t, r, text)
	}
}

func FuzzParser(f *testing.F) {
	for _, text := range slices.Concat(prose, thoughts, slices.Collect(maps.Values(spellings))) {
		f.Add(text, uint64(1))
	}
	f.Fuzz(func(t *testing.T, text string, seed uint64) {
		text = strings.ToValidUTF8(text, "?")
		checkAnyChunking(t, rand.New(rand.NewPCG(seed, 0)), text)
		p := NewParser(testTools, false, func(chat.Delta) {})
		p.Text(text)
		for _, call := range p.Close(false).Calls {
			if call.Name == "" || !json.Valid([]byte(call.Args)) || call.Args[0] != '{' {
				t.Fatalf("invalid call %+v", call)
			}
		}
	})
}

// awkward holds a start, and a piece to repeat after it, for texts on which a
// parser could take quadratic time.
var awkward = [][2]string{
	{"", "Plain prose. "}, {"", " "}, {"", "<"}, {"", "["}, {"", "a."}, {"", "\n{"}, {"<think>", "Hm <"},
	{"", hermes}, {"", hermes + " and "}, {"", "<tool_call>{x "}, {"", "<tool_calls>"}, {"", "</think>"},
	{`<tool_call>{"name":"write_file","arguments":{"content":"`, `line\n`},
	{"<function=write_file><parameter=content>", "</parameter> x\n"},
	{"", "{\"name\":\"bash\",\"arguments\":x}\n"},
}

// The time for each byte should be the same at both sizes.
func BenchmarkOneByteChunks(b *testing.B) {
	for i, shape := range awkward {
		for _, size := range []int{20 << 10, 200 << 10} {
			pieces := strings.Split(shape[0]+strings.Repeat(shape[1], size/len(shape[1])), "")
			b.Run(fmt.Sprintf("%d/%dK", i, size>>10), func(b *testing.B) {
				b.SetBytes(int64(size))
				for b.Loop() {
					parse(pieces...)
				}
			})
		}
	}
}
