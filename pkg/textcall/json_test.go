package textcall

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestRepair(t *testing.T) {
	for args, want := range map[string]string{
		"":                                    "{}",
		"null":                                "{}",
		`{"z": 1.5e3, "a": [true, "\u003c"]}`: `{"z": 1.5e3, "a": [true, "\u003c"]}`,
		`{"a":[1,],"b":",}",}`:                `{"a":[1],"b":",}"}`,
		"{\"a\":\"x\n\ty\\n\"}":               `{"a":"x\n\ty\n"}`,
		`"{\"a\":\"x\\ny\"}"`:                 `{"a":"x\ny"}`,
		`{"a":"\ud83d!","b":"\ud83d\ude00"}`:  "{\"a\":\"\uFFFD!\",\"b\":\"😀\"}",
	} {
		if got, err := Repair(args); got != want || err != nil {
			t.Errorf("Repair(%q) = %q, %v; want %q", args, got, err, want)
		}
	}
	for _, args := range []string{`{`, `{"a`, `{"a":`, `{"a":"rm -rf /tmp`, `{"a":"x\`, `{"a":"\u00`, `{"n":200`, `{"a":1,`, `"{\"a\":\"x"`} {
		if got, err := Repair(args); !errors.Is(err, ErrCut) {
			t.Errorf("Repair(%q) = %q, %v; want ErrCut", args, got, err)
		}
	}
	for _, args := range []string{`[1]`, `{"a":1}{"b":2}`, `{,}`, `{'a':1}`, `{"a":01}`, `{"a":` + strings.Repeat("[", 1e6)} {
		if got, err := Repair(args); err == nil || errors.Is(err, ErrCut) {
			t.Errorf("Repair(%.20q) = %q, %v; want a syntax error", args, got, err)
		}
	}
}

func FuzzRepair(f *testing.F) {
	f.Add(`{"a":[1,{"b":"\n\u00e9"},],}`)
	f.Add(`"{\"a\":null}"`)
	f.Fuzz(func(t *testing.T, args string) {
		var got, want map[string]any
		repaired, err := Repair(args)
		if err == nil && (!json.Valid([]byte(repaired)) || !utf8.ValidString(repaired)) {
			t.Fatalf("gave %q", repaired)
		}
		if json.Unmarshal([]byte(args), &want) != nil || want == nil || !utf8.ValidString(args) || len(args) > 2*maxDepth {
			return
		}
		if json.Unmarshal([]byte(repaired), &got) != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("valid arguments became %q, %v", repaired, err)
		}
	})
}
