package mcp

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// maxReply bounds one message from a server, as the SDK does over stdio.
const maxReply = sdk.DefaultMaxLineLength

// overHTTP returns the streamable transport, or the older one for the path
// that is its convention.
func overHTTP(life context.Context, endpoint string, headers map[string]string) sdk.Transport {
	u, err := url.Parse(endpoint)
	if err != nil {
		u = &url.URL{} // the first request reports it
	}
	client := &http.Client{Transport: &httpTransport{life, origin(u), headers}}
	if strings.HasSuffix(strings.TrimSuffix(u.Path, "/"), "/sse") {
		return &sdk.SSEClientTransport{Endpoint: endpoint, HTTPClient: client, MaxEventSize: maxReply}
	}
	return &sdk.StreamableClientTransport{Endpoint: endpoint, HTTPClient: client, MaxEventSize: maxReply, DisableStandaloneSSE: true}
}

// An httpTransport adds a server's headers, bounds its replies, and ends its
// requests with the connection.
type httpTransport struct {
	life    context.Context
	origin  string
	headers map[string]string
}

func origin(u *url.URL) string { return u.Scheme + "://" + u.Host }

// RoundTrip goes nowhere but to the server's own origin, whatever a redirect
// or an announced endpoint says: the headers and arguments are for it alone.
func (t *httpTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if at := origin(req.URL); !strings.EqualFold(at, t.origin) {
		return nil, fmt.Errorf("it points to %s; if that is right, put it in the settings", at)
	}
	ctx, cancel := context.WithCancel(req.Context())
	unhook := context.AfterFunc(t.life, cancel)
	release := func() { unhook(); cancel() }
	req = req.Clone(ctx)
	for name, value := range t.headers {
		req.Header.Set(name, value)
	}
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		release()
		return nil, err
	}
	if !strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") {
		resp.Body = http.MaxBytesReader(nil, resp.Body, maxReply)
	}
	resp.Body = body{resp.Body, release}
	return resp, nil
}

type body struct {
	io.ReadCloser
	release func()
}

func (b body) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}
