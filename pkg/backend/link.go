package backend

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"minion/pkg/chat"
	"minion/pkg/config"
)

const (
	connectTimeout = 10 * time.Second
	probeTimeout   = 10 * time.Second // for a question that needs no model
	maxRedirects   = 5
	maxBytes       = 16 << 20 // of one line of a stream, one reply, or one list of models
	maxErrorBytes  = 64 << 10
)

// A link carries requests to one server, and to no other.
type link struct {
	client  *http.Client
	err     error // what is wrong with the URL
	given   url.URL
	private bool // the host is this machine, or on a private network
	header  http.Header
	key     string

	// A base URL may lack its /v1 or need none. The other is tried on a 404.
	bases  []string
	choice atomic.Int32

	logMu sync.Mutex
	log   io.Writer
}

func newLink(src config.Source, log io.Writer) *link {
	l := &link{header: http.Header{"User-Agent": {"minion"}}, key: src.APIKey, log: log}
	l.err = l.parse(src.BaseURL)
	if src.APIKey != "" {
		l.header.Set("Authorization", "Bearer "+src.APIKey)
	}
	for name, value := range src.Headers {
		l.header.Set(name, value)
	}
	l.client = &http.Client{CheckRedirect: checkRedirect, Transport: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSHandshakeTimeout: connectTimeout,
		IdleConnTimeout:     90 * time.Second,
		ForceAttemptHTTP2:   true,
		// llama-server closes a connection after a stream without saying
		// so. Only a TLS handshake is worth the risk of meeting that.
		DisableKeepAlives: l.given.Scheme == "http",
	}}
	return l
}

// ErrBadURL is returned by every request of a Client whose source has no usable URL.
var ErrBadURL = errors.New("the base URL is not valid; write it like http://localhost:8080/v1")

func (l *link) parse(base string) error {
	l.bases = []string{""}
	base = strings.TrimSpace(base)
	bare := !strings.Contains(base, "://")
	if bare {
		base = "http://" + base
	}
	u, err := url.Parse(base)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return ErrBadURL
	}
	l.private = isPrivate(u.Hostname())
	if bare && (u.Port() == "443" || u.Port() == "" && !l.private) {
		u.Scheme = "https"
	}
	dir := strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/chat/completions")
	switch {
	case dir == "":
		l.bases = []string{"/v1", ""}
	case isVersion(path.Base(dir)):
		l.bases = []string{dir}
	default:
		l.bases = []string{dir, dir + "/v1"}
	}
	l.given = *u
	return nil
}

func isVersion(s string) bool { return len(s) > 1 && s[0] == 'v' && '0' <= s[1] && s[1] <= '9' }

func isPrivate(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		shared := netip.MustParsePrefix("100.64.0.0/10") // Tailscale's range
		return ip.IsLoopback() || ip.IsPrivate() || ip.IsLinkLocalUnicast() || ip.IsUnspecified() || shared.Contains(ip)
	}
	switch path.Ext(strings.ToLower(host)) {
	case "", ".local", ".localhost", ".lan", ".home", ".internal", ".arpa":
		return true
	}
	return strings.HasSuffix(host, ".ts.net")
}

// A redirectError reports a redirect that was not followed.
type redirectError struct{ to string }

func (e redirectError) Error() string {
	return "the server redirects to " + e.to + "; if that is where the model is, make it the base URL"
}

// checkRedirect keeps the key and the conversation on the server that the
// user named.
func checkRedirect(req *http.Request, via []*http.Request) error {
	from, to := via[0].URL, req.URL
	same := to.Scheme == from.Scheme && to.Host == from.Host
	upgrade := to.Scheme == "https" && to.Host == from.Host && to.Port() == ""
	if !same && !upgrade || req.Method != via[0].Method || len(via) > maxRedirects {
		return redirectError{to.Scheme + "://" + to.Host + to.EscapedPath()}
	}
	return nil
}

func (l *link) base() string { return l.bases[l.choice.Load()] }

// root returns the path of the server's own endpoints, beside /v1.
func (l *link) root() string {
	base := l.base()
	if isVersion(path.Base(base)) {
		return strings.TrimSuffix(path.Dir(base), "/")
	}
	return base
}

// String returns the base URL, without what could be a credential.
func (l *link) String() string { return l.given.Scheme + "://" + l.given.Host + l.base() }

// hide keeps the key out of text that came from the server.
func (l *link) hide(text string) string {
	if len(l.key) < 8 { // a placeholder, such as EMPTY
		return text
	}
	return strings.ReplaceAll(text, l.key, "[key]")
}

// api sends a request to an endpoint under the base URL.
func (l *link) api(ctx context.Context, endpoint string, body []byte, header http.Header) (*http.Response, error) {
	resp, err := l.do(ctx, l.base()+endpoint, body, header)
	if len(l.bases) == 1 || !isNoSuchPath(err) {
		return resp, err
	}
	other := 1 - l.choice.Load()
	resp, otherErr := l.do(ctx, l.bases[other]+endpoint, body, header)
	if isNoSuchPath(otherErr) {
		return nil, err
	}
	l.choice.Store(other)
	return resp, otherErr
}

// do sends a GET, or a POST if there is a body. Any status but 200 is a
// *serverError.
func (l *link) do(ctx context.Context, target string, body []byte, header http.Header) (*http.Response, error) {
	if l.err != nil {
		return nil, l.err
	}
	u, query := l.given, ""
	u.Path, query, _ = strings.Cut(target, "?")
	u.RawQuery = strings.Trim(u.RawQuery+"&"+query, "&")
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(ctx, method, u.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
		req.Header["Idempotency-Key"] = nil // is not sent, but lets net/http replace a stale connection
	}
	for _, h := range []http.Header{header, l.header} {
		for name, values := range h {
			req.Header[name] = values
		}
	}
	resp, err := l.client.Do(req)
	if err != nil {
		return nil, &networkError{errors.Unwrap(err)} // the wrapper quotes the URL, with its query
	}
	if resp.StatusCode != http.StatusOK {
		defer resp.Body.Close()
		data, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBytes)) // the status is enough to go on
		e := parseError(resp.StatusCode, l.hide(string(data)))
		e.wait = max(e.wait, retryAfter(resp.Header))
		return nil, e
	}
	return resp, nil
}

// ask decodes the answer of one of the server's own endpoints into v, and
// reports whether there was one.
func (l *link) ask(ctx context.Context, endpoint string, body []byte, v any) bool {
	resp, err := l.do(ctx, l.root()+endpoint, body, nil)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxBytes))
	return err == nil && decode(data, v)
}

// decode is json.Unmarshal, but a field of an unexpected type is left unset.
func decode(data []byte, v any) bool {
	err := json.Unmarshal(data, v)
	_, mistyped := errors.AsType[*json.UnmarshalTypeError](err)
	return err == nil || mistyped
}

// record adds a line to the traffic log. A log that fails stops no request.
func (l *link) record(direction string, data []byte) {
	if l.log == nil {
		return
	}
	var value bytes.Buffer
	if json.Compact(&value, data) != nil {
		value.WriteString(chat.Quote(string(data)))
	}
	l.logMu.Lock()
	defer l.logMu.Unlock()
	now := float64(time.Now().UnixMilli()) / 1000
	fmt.Fprintf(l.log, "{\"ts\":%.3f,\"dir\":%q,\"data\":%s}\n", now, direction, l.hide(value.String()))
}
