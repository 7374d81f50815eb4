//go:build eval

package tests

import (
	"bytes"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"minion/pkg/config"
)

// traffic is what passed between an agent and its server.
type traffic struct {
	steps, uncached, output int
	answer                  string // the text of the last reply
}

// A meter is a proxy that counts every agent's traffic in the same way.
// It holds the source's key, so that no agent sees it.
type meter struct {
	proxy *httputil.ReverseProxy
	limit int
	stop  func() // is called in place of a step past the limit

	mu sync.Mutex
	traffic
}

func newMeter(t testing.TB, source config.Source, limit int, stop func()) *meter {
	base, err := url.Parse(strings.TrimSuffix(source.BaseURL, "/"))
	must(t, err)
	rewrite := func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host, r.Out.Host = base.Scheme, base.Host, ""
		if rest, ok := strings.CutPrefix(r.In.URL.Path, "/v1/"); ok && base.Path != "" {
			r.Out.URL.Path = base.Path + "/" + rest
		}
		r.Out.Header.Del("Accept-Encoding")
		r.Out.Header.Del("Authorization")
		if source.APIKey != "" {
			r.Out.Header.Set("Authorization", "Bearer "+source.APIKey)
		}
		for name, value := range source.Headers {
			r.Out.Header.Set(name, value)
		}
	}
	proxy := &httputil.ReverseProxy{Rewrite: rewrite, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0)}
	return &meter{proxy: proxy, limit: limit, stop: stop}
}

func (m *meter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !strings.HasSuffix(r.URL.Path, "/chat/completions") {
		m.proxy.ServeHTTP(w, r)
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.answer = ""; m.steps == m.limit {
		m.stop()
		http.Error(w, "too many steps", http.StatusBadRequest)
		return
	}
	m.steps++
	stream := &copyingWriter{ResponseWriter: w}
	defer m.count(&stream.copy) // the proxy panics if the agent hangs up first
	m.proxy.ServeHTTP(stream, r)
}

func (m *meter) count(stream *bytes.Buffer) {
	var chunk struct {
		Choices []struct{ Delta struct{ Content string } }
		Usage   struct { // the last one stands
			Prompt  int `json:"prompt_tokens"`
			Output  int `json:"completion_tokens"`
			Details struct {
				Cached int `json:"cached_tokens"`
			} `json:"prompt_tokens_details"`
		}
	}
	for line := range bytes.Lines(stream.Bytes()) {
		chunk.Choices = nil
		if json.Unmarshal(bytes.TrimPrefix(line, []byte("data:")), &chunk) == nil && len(chunk.Choices) > 0 {
			m.answer += chunk.Choices[0].Delta.Content
		}
	}
	m.uncached += chunk.Usage.Prompt - chunk.Usage.Details.Cached
	m.output += chunk.Usage.Output
}

// total waits for the request in flight, and returns the traffic.
func (m *meter) total() traffic {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.traffic
}

type copyingWriter struct {
	http.ResponseWriter
	copy bytes.Buffer
}

func (w *copyingWriter) Write(p []byte) (int, error) {
	w.copy.Write(p)
	return w.ResponseWriter.Write(p)
}

func (w *copyingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
