package chat

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"go/build"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tiktoken-go/tokenizer"
)

func numbered(format string) string {
	var b strings.Builder
	for i := 1; i <= 2000; i += 3 {
		fmt.Fprintf(&b, format, i)
	}
	return b.String()
}

func TestTokensIsNearO200k(t *testing.T) {
	codec, err := tokenizer.Get(tokenizer.O200kBase)
	if err != nil {
		t.Fatal(err)
	}
	goSource := func(name string) string {
		data, err := os.ReadFile(build.Default.GOROOT + "/src/" + name)
		if err != nil {
			t.Skip("needs Go's source:", err)
		}
		return string(data[:min(len(data), 30000)])
	}
	var hex, b64 string
	for i := range byte(50) {
		sum := sha256.Sum256([]byte{i})
		hex, b64 = hex+fmt.Sprintf("%x\n", sum), b64+base64.StdEncoding.EncodeToString(sum[:30])
	}
	for _, c := range []struct {
		name, text string
		low, high  float64
	}{
		{"Go", goSource("net/http/server.go"), 1, 1.1},
		{"dense Go", goSource("go/parser/parser.go"), 1, 1.1},
		{"C", goSource("runtime/cgo/gcc_libinit.c"), 0.97, 1.1},
		{"Markdown", goSource("runtime/HACKING.md"), 1, 1.1},
		{"digits", numbered("%d\n"), 1, 1.12},
		{"log", numbered("line %d: ok some/package/path 0.01s\n"), 1, 1.12},
		{"dated log", numbered("2026-03-14T09:26:53Z INFO request served status=200 bytes=%d\n"), 1, 1.12},
		{"hex", hex, 0.97, 1.12},
		{"base64", b64, 0.88, 1.1},
		// The commonest words of these scripts cost less than their average.
		{"Chinese", "程序启动时会先读取配置文件，然后连接到本地的模型服务器。如果连接失败，请检查地址和端口是否正确，再试一次。", 1, 1.6},
		{"Japanese", "起動すると設定ファイルを読み込み、ローカルのサーバーに接続します。接続できない場合は、アドレスとポートを確認してください。", 1, 1.3},
		{"Korean", "프로그램은 설정 파일을 읽은 다음 로컬 서버에 연결합니다. 연결에 실패하면 주소와 포트를 확인하고 다시 시도하십시오.", 1, 1.3},
	} {
		want, _ := codec.Count(c.text)
		ratio := float64(Tokens(c.text)) / float64(want)
		if t.Logf("%s: %.2f", c.name, ratio); ratio < c.low || ratio > c.high {
			t.Errorf("%s: the estimate is %.2f of the count, want %.2f to %.2f", c.name, ratio, c.low, c.high)
		}
	}
}

func TestNoTextIsFree(t *testing.T) {
	for _, unit := range []string{" ", "\n", "a", "A", "=", "0", "\x00", "\xff", "é", " \n", "😀"} {
		if n := Tokens(strings.Repeat(unit, 10000)); n < 100 {
			t.Errorf("10,000 times %q costs %d tokens", unit, n)
		}
	}
}

func TestHeadIsTheLongestStartThatFits(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"word", "Camel", " ", "\t", "\n", "12345", "):", "語", "é", "😀"}
	for range 500 {
		var s string
		for range rng.IntN(30) {
			s += pieces[rng.IntN(len(pieces))]
		}
		limit := rng.IntN(30)
		head := Head(s, limit)
		_, size := utf8.DecodeRuneInString(s[len(head):])
		if !utf8.ValidString(head) || Tokens(head) > limit || head != s && Tokens(s[:len(head)+size]) <= limit {
			t.Fatalf("Head(%q, %d) = %q", s, limit, head)
		}
	}
}

func TestTokensAllocatesNothing(t *testing.T) {
	text := numbered("línea %d\n")
	if n := testing.AllocsPerRun(3, func() { Tokens(Head(text, 500)) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkTokens(b *testing.B) {
	text := numbered("\tif err := step(%d); err != nil {\n")
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		Tokens(text)
	}
}
