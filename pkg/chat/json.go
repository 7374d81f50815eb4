package chat

import (
	"bytes"
	"encoding/json"
)

// Marshal is json.Marshal without the escaping of <, > and &, which would
// hide code from grep and cost tokens.
func Marshal(v any) ([]byte, error) {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	err := enc.Encode(v)
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n")), err
}

// Quote returns s as a JSON string.
func Quote(s string) string {
	data, _ := Marshal(s) // a string always encodes
	return string(data)
}
