package textcall

import (
	"strings"

	"minion/pkg/chat"
)

// Prompt returns what the system message must say for a model to call the
// tools in its text. It follows the Hermes form, which most open models know.
func Prompt(tools []chat.Spec) string {
	var b strings.Builder
	b.WriteString("You have access to the following tools:\n<tools>\n")
	for _, tool := range tools {
		spec, _ := chat.Marshal(tool) // a schema that is not JSON fails where the session is read
		b.Write(spec)
		b.WriteByte('\n')
	}
	b.WriteString(`</tools>
To call a tool, end your reply with:
<tool_call>
{"name": "TOOL", "arguments": {"ARGUMENT": "VALUE"}}
</tool_call>
Its result comes back in <tool_response>. When you have the answer, give it in plain text.`)
	return b.String()
}

// Reminder follows the results. Without it a small model repeats its call.
const Reminder = "If that is enough, answer in plain words."

// FormatCall returns a call as Prompt describes it.
func FormatCall(c chat.Call) string {
	return "<tool_call>\n{\"name\": " + chat.Quote(c.Name) + ", \"arguments\": " + c.Args + "}\n</tool_call>"
}

// FormatResult returns a call's escaped result as Prompt describes it.
func FormatResult(text string) string { return "<tool_response>\n" + text + "\n</tool_response>" }
