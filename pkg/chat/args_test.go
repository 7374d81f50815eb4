package chat

import (
	"strings"
	"testing"
)

var sample = &Tool{
	Name: "read_file", Aliases: []string{"read"},
	Params: []Param{
		{Name: "path", Type: String, Required: true, Aliases: []string{"file_path"}},
		{Name: "limit", Type: Integer, Description: "lines"},
		{Name: "extra", Type: Object},
	},
}

func TestBindRepairsShape(t *testing.T) {
	for given, want := range map[string]string{
		`{"path":"a","limit":3}`:                      `{"limit":3,"path":"a"}`,
		`{"filePath":"a","limit":" 3 "}`:              `{"limit":3,"path":"a"}`,
		`{"path":"a","limit":null}`:                   `{"path":"a"}`,
		`{"path":"a","limit":""}`:                     `{"path":"a"}`,
		`{"path":"a","limit":1e99}`:                   `{"limit":2147483647,"path":"a"}`,
		`{"path":1.50}`:                               `{"path":"1.50"}`,
		`{"path":""}`:                                 `{"path":""}`,
		`{"path":"{\"a\": 1}"}`:                       `{"path":"{\"a\": 1}"}`,
		`{"path":"a","file_path":"a"}`:                `{"path":"a"}`,
		`{"path":"a","extra":"{\"b\":1}"}`:            `{"extra":{"b":1},"path":"a"}`,
		`{"path":"a","description":"x","fast":false}`: `{"path":"a"}`,
	} {
		args, err := sample.Bind(given)
		if got, _ := Marshal(args); err != nil || string(got) != want {
			t.Errorf("Bind(%s) = %s, %v; want %s", given, got, err, want)
		}
	}
}

func TestBindRefusesToGuess(t *testing.T) {
	for given, want := range map[string]string{
		`{}`:                           `"path" is missing`,
		`{"path":null}`:                `"path" is missing`,
		`{"path":{"a":1}}`:             `"path" must be a JSON string`,
		`{"path":"a","limit":"many"}`:  `"limit" must be a JSON integer`,
		`{"path":"a","limit":"NaN"}`:   `"limit" must be a JSON integer`,
		`{"path":"a","extra":[1]}`:     `"extra" must be a JSON object`,
		`{"path":"a","file_path":"b"}`: `"path" is given twice`,
		`{"path":"a","append":true}`:   `no argument "append"`,
		`["a"]`:                        `not a JSON object`,
	} {
		_, err := sample.Bind(given)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), `read_file {"path":"..."}`) {
			t.Errorf("Bind(%s) = %v; want %s and an example", given, err, want)
		}
	}
}

func TestSpecKeepsParameterOrder(t *testing.T) {
	const want = `{"type":"object","properties":{"path":{"type":"string"},"limit":{"type":"integer","description":"lines"},"extra":{"type":"object"}},"required":["path"]}`
	if got := string(sample.Spec().Parameters); got != want {
		t.Errorf("got %s", got)
	}
}

func TestFindPrefersANameToAnAlias(t *testing.T) {
	own := &Tool{Name: "read"}
	tools := []*Tool{sample, own}
	for name, want := range map[string]*Tool{"read": own, "ReadFile": sample, "functions.read_file": sample, "write": nil} {
		if got := Find(tools, name); got != want {
			t.Errorf("Find(%q) = %v, want %v", name, got, want)
		}
	}
}
