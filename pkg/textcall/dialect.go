package textcall

import (
	"cmp"
	"encoding/json"
	"strings"

	"minion/pkg/chat"
)

// A dialect is one way in which models write a call.
type dialect struct {
	open  string
	read  func(*cursor) []chat.Call // what follows open; nil if open only wraps other blocks
	close string                    // may be left out, or doubled
	place place
}

// A place says where a dialect's opening counts. Those that look like
// ordinary text count in fewer places.
type place int

const (
	anywhere  place = iota
	lineStart       // or straight after a full stop, where a server stripped a token
	replyStart
)

// dialects is searched in order, so an opening stands before any that it starts with.
var dialects = []dialect{
	{"[minion_tool_call]", readJSON, "[/minion_tool_call]", anywhere},
	{"<tool_call>", readToolCall, "</tool_call>", anywhere},               // Hermes, Qwen, SmolLM, GLM
	{"<tools>", readJSON, "</tools>", anywhere},                           // Qwen2.5-Coder
	{"<function=", readFunction, "</function>", anywhere},                 // Qwen3-Coder, Qwen3.5
	{"[TOOL_REQUEST]", readJSON, "[END_TOOL_REQUEST]", anywhere},          // LM Studio
	{"[TOOL_CALLS]", readMistral, "</s>", anywhere},                       // Mistral
	{"<|python_tag|>", readJSON, "<|eom_id|>", anywhere},                  // Llama 3
	{"<|tool_call>", readGemma, "<tool_call|>", anywhere},                 // Gemma 4
	{"<start_function_call>", readGemma, "<end_function_call>", anywhere}, // FunctionGemma

	// DeepSeek V3 and R1
	{"<｜tool▁calls▁begin｜>", nil, "<｜tool▁calls▁end｜>", anywhere},
	{"<｜tool▁call▁begin｜>", readDeepSeek, "<｜tool▁call▁end｜>", anywhere},

	// DeepSeek V3.2 and V4, MiniMax
	{"<｜DSML｜function_calls>", nil, "</｜DSML｜function_calls>", anywhere},
	{"<｜DSML｜tool_calls>", nil, "</｜DSML｜tool_calls>", anywhere},
	{"<｜DSML｜ calls>", nil, "</｜DSML｜ calls>", anywhere},
	{"<function_calls>", nil, "</function_calls>", anywhere},
	{"<tool_calls>", nil, "</tool_calls>", anywhere},
	{"<minimax:tool_call>", nil, "</minimax:tool_call>", anywhere},
	{"<｜DSML｜invoke ", readInvoke, "</｜DSML｜invoke>", anywhere},
	{"<｜DSML｜ invoke ", readInvoke, "</｜DSML｜ invoke>", anywhere},
	{"<invoke ", readInvoke, "</invoke>", anywhere},

	{"<seed:tool_call>", nil, "</seed:tool_call>", anywhere}, // Seed-OSS

	// Kimi K2
	{"<|tool_calls_section_begin|>", nil, "<|tool_calls_section_end|>", anywhere},
	{"<|tool_call_begin|>", readKimi, "<|tool_call_end|>", anywhere},

	// gpt-oss
	{"<|end|>", nil, "", anywhere},
	{"<|start|>assistant", readHarmony, "<|call|>", anywhere},
	{"<|channel|>", readHarmony, "", anywhere},
	{"assistantcommentary", readHarmony, "", lineStart},

	// Without a marker, only the name of a known tool tells a call.
	{"```tool_code", readToolCode, "", lineStart}, // Gemma 3
	{"```json", readFenced, "", replyStart},       // Qwen2.5-Coder
	{"", readBare, "", lineStart},                 // Llama; Mistral with its tokens stripped
}

func one(name, args string) []chat.Call {
	return []chat.Call{{Name: cmp.Or(strings.TrimPrefix(name, "functions."), name), Args: args}}
}

// arguments reads an object, which makes it certain that this is a call.
func (c *cursor) arguments(n notation) string {
	if c.err != nil {
		return ""
	}
	if c.space(); !c.peek("{") {
		c.fail("expected {")
		return ""
	}
	c.sure = true
	return c.value(n)
}

// readJSON reads {"name":...,"arguments":{...}}, or a list of those.
func readJSON(c *cursor) (calls []chat.Call) {
	if c.skip("```json", "```") {
		defer c.skip("```")
	}
	if !c.skip("[") {
		return c.envelope()
	}
	for c.err == nil && (calls == nil || !c.skip("]")) {
		calls = append(calls, c.envelope()...)
		c.skip(",")
	}
	return calls
}

func (c *cursor) envelope() []chat.Call {
	text := c.arguments(strictJSON)
	var fields map[string]json.RawMessage
	if c.err != nil || json.Unmarshal([]byte(text), &fields) != nil {
		return nil
	}
	if inner := fields["function"]; len(inner) > 0 && inner[0] == '{' && json.Unmarshal(inner, &fields) != nil {
		return nil
	}
	take := func(keys ...string) (value string) {
		for _, key := range keys {
			value = cmp.Or(value, string(fields[key]))
			delete(fields, key)
		}
		return value
	}
	name := unquote(take("name", "tool", "function"))
	take("type", "id")
	args := take("arguments", "parameters", "args", "input")
	if args == "" { // the arguments stand beside the name
		rest, _ := chat.Marshal(fields) // they were decoded, so they encode
		args, fields = string(rest), nil
	}
	args, err := Repair(args)
	switch {
	case name == "":
		c.fail(`expected the tool's "name"`)
	case len(fields) > 0:
		c.fail(`every argument belongs inside "arguments"`)
	case err != nil:
		c.err = err
	}
	return one(name, args)
}

// readToolCall tells apart the families that share <tool_call>.
func readToolCall(c *cursor) []chat.Call {
	if c.skip("<function=") {
		return readFunction(c)
	}
	if c.peek("{", "[", "```") {
		return readJSON(c)
	}
	name := c.name()
	if c.space(); c.peek("{") {
		return one(name, c.arguments(strictJSON))
	}
	var args object
	for c.err == nil && c.skip("<arg_key>") {
		c.sure = true
		key := c.name()
		c.skip("</arg_key>")
		c.expect("<arg_value>")
		args.add(c, key, chat.Quote(c.rawValue([]string{"</arg_value>"}, "<arg_key>", "</tool_call>")))
	}
	// Nothing else tells that the last argument has come.
	if !c.peek("</tool_call>") && (args.members == nil || !c.atEnd()) {
		c.fail("expected <arg_key> or </tool_call>")
	}
	return one(name, args.String())
}

// rawValue reads unescaped text and its closing tag. Since the text may hold
// that tag, it counts only before one of next or the end of the reply. If it
// was left out, one of next at the start of a line ends the text.
func (c *cursor) rawValue(end []string, next ...string) string {
	value := c.until(func() bool {
		if c.accept(end...) {
			c.space()
			return c.atEnd() || c.peek(next...)
		}
		return c.accept("\n") && c.peek(next...)
	})
	c.accept(end...)
	return value
}

func readFunction(c *cursor) []chat.Call {
	name := c.name()
	c.expect(">")
	if c.space(); c.peek("{") { // Llama 3.1
		return one(name, c.arguments(strictJSON))
	}
	var args object
	for c.err == nil && c.skip("<parameter=") {
		c.sure = true
		key := c.name()
		c.expect(">")
		value := c.rawValue([]string{"\n</parameter>", "</parameter>"}, "<parameter=", "</function>")
		args.add(c, key, chat.Quote(strings.TrimPrefix(value, "\n")))
	}
	c.expect("</function>")
	return one(name, args.String())
}

func readInvoke(c *cursor) []chat.Call {
	spellings := func(start, name string) []string {
		return []string{start + name, start + "｜DSML｜" + name, start + "｜DSML｜ " + name}
	}
	param, paramEnd, end := spellings("<", "parameter "), spellings("</", "parameter>"), spellings("</", "invoke>")
	name := c.nameAttribute()
	if c.space(); c.peek("{") {
		return one(name, c.arguments(strictJSON))
	}
	var args object
	for c.err == nil && c.skip(param...) {
		c.sure = true
		key := c.nameAttribute()
		args.add(c, key, chat.Quote(c.rawValue(paramEnd, append(param, end...)...)))
	}
	c.expect(end...)
	return one(name, args.String())
}

// nameAttribute reads the rest of a tag that has a name attribute.
func (c *cursor) nameAttribute() string {
	c.expect("name=")
	c.accept(`"`, "'")
	name := c.name()
	c.accept(`"`, "'")
	c.skip(`string="true"`, `string="false"`)
	c.expect(">")
	return name
}

func readMistral(c *cursor) []chat.Call {
	if c.space(); c.peek("[", "{") {
		return readJSON(c)
	}
	name := c.name()
	if c.skip("[CALL_ID]") {
		c.name()
	}
	c.skip("[ARGS]")
	return one(name, c.arguments(strictJSON))
}

func readGemma(c *cursor) []chat.Call {
	c.expect("call:")
	return one(c.name(), c.arguments(gemma))
}

func readDeepSeek(c *cursor) []chat.Call {
	c.skip("function<｜tool▁sep｜>")
	name := c.name()
	c.skip("<｜tool▁sep｜>")
	if c.skip("```json") {
		defer c.skip("```")
	}
	return one(name, c.arguments(strictJSON))
}

// readKimi keeps the id, which these models read the tool's name from.
func readKimi(c *cursor) []chat.Call {
	name := c.name()
	c.expect(":")
	id := name + ":" + c.name()
	c.expect("<|tool_call_argument_begin|>")
	calls := one(name, c.arguments(strictJSON))
	calls[0].ID = id
	return calls
}

func readHarmony(c *cursor) []chat.Call {
	header := func() {
		for c.skip("<|channel|>", "commentary", "analysis", "<|constrain|>", "json", "<|message|>") {
			continue
		}
	}
	header()
	c.expect("to=")
	name := c.name()
	header()
	return one(name, c.arguments(strictJSON))
}

func readFenced(c *cursor) []chat.Call {
	if c.space(); !c.atKnownEnvelope() {
		c.fail("expected a call")
		return nil
	}
	defer c.expect("```")
	return readJSON(c)
}

func readToolCode(c *cursor) (calls []chat.Call) {
	for c.err == nil && (calls == nil || !c.skip("```")) {
		wrapped := c.skip("print(")
		calls = append(calls, readPython(c)...)
		if wrapped {
			c.expect(")")
		}
	}
	return calls
}

// readPython reads name(key=value, ...).
func readPython(c *cursor) []chat.Call {
	name := c.name()
	name = name[strings.LastIndexByte(name, '.')+1:]
	if !c.tools.has(name) || !c.accept("(") {
		c.fail("expected a tool")
	}
	var args object
	for c.err == nil && !c.skip(")") {
		key := c.name()
		c.expect("=")
		c.sure = c.sure || c.err == nil
		args.add(c, key, c.value(python))
		c.skip(",")
	}
	return one(name, args.String())
}

// readBare reads a call that has no marker.
func readBare(c *cursor) (calls []chat.Call) {
	if c.atKnownEnvelope() {
		return readJSON(c)
	}
	if c.accept("[") {
		for c.err == nil && (calls == nil || !c.skip("]")) {
			calls = append(calls, readPython(c)...)
			c.skip(",")
		}
		return calls
	}
	for _, name := range c.tools.Names {
		if c.peek(name+`{"`, name+"{}") {
			return readMistral(c)
		}
	}
	c.fail("expected a call")
	return nil
}

// atKnownEnvelope reports whether the JSON that comes next begins with the
// name of a tool and goes on to its arguments.
func (c *cursor) atKnownEnvelope() bool {
	defer func(start int) { c.i = start }(c.i)
	if c.accept("[") {
		c.space()
	}
	if !c.accept("{") {
		return false
	}
	if c.skip(`"type"`) && (!c.skip(":") || !c.skip(`"function"`) || !c.skip(",")) {
		return false
	}
	return c.skip(`"name"`) && c.skip(":") && c.skip(`"`) && c.tools.has(c.span(isName)) &&
		c.accept(`"`) && c.skip(",") && c.skip(`"arguments"`, `"parameters"`)
}
