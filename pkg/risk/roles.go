package risk

import (
	"net/netip"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"minion/pkg/chat"
	"minion/pkg/workspace"
)

var accesses = map[string]access{"name": naming, "read": reading, "write": writing, "move": moving, "delete": deleting}

// maxPath is the length past which a word is no path that the kernel takes.
const maxPath = 4096

// operand judges one word in its role. See programs.txt for the roles.
func (c *call) operand(role, word string) {
	if a, ok := accesses[role]; ok {
		c.access(a, word)
		return
	}
	switch role {
	case "text", "sub":
		c.checkIndex(word)
		if strings.HasPrefix(word, anything) && (len(c.program.options) > 0 || role == "sub") {
			c.doubt()
		}
	case "any", "script":
		if strings.Contains(word, anything) || exists(c.abs(word)) {
			c.access(reading, word)
		}
	case "dir":
		c.access(naming, word)
		c.cwd = c.resolve(word)
	case "var":
		c.checkIndex(word)
		c.assign(word, anything)
	case "url", "host":
		c.address(word, role == "host")
	case "source", "target":
		c.copyPath(role, word)
	case "code":
		c.inner = func() { c.shellCode(word, nil) }
	case "command":
		c.inner = func() { c.run([]string{word}) }
	default:
		c.special(role, word)
	}
}

// special judges a word in a role that is peculiar to one or two programs.
func (c *call) special(role, word string) {
	switch role {
	case "sed", "awk":
		if isVague(word) || role == "sed" && !sedOnlyPrints(word) || role == "awk" && !awkOnlyPrints(word) {
			c.raise("run")
		}
	case "data":
		_, file, _ := strings.Cut(word, "@")
		c.operand("any", file)
	case "revision":
		_, file, _ := strings.Cut(word, ":")
		c.access(reading, word)
		c.access(reading, file)
	case "checkout":
		if exists(c.abs(word)) || strings.ContainsAny(word, "*:"+anything) || strings.Contains(word, "/"+someName) {
			c.raise("discard")
		}
	case "assignment":
		if name, file, _ := strings.Cut(word, "="); name == "if" {
			c.access(reading, file)
		} else if name == "of" {
			c.access(writing, file)
		}
	case "mode":
		if strings.Trim(word, "01234567") == "" || strings.ContainsAny(word, "+-=") && strings.Trim(word, "ugoa+-=rwxXst,") == "" {
			c.raise("change")
		} else {
			c.access(writing, word)
		}
	case "time":
		if !strings.HasPrefix(word, "+") {
			c.raise("privilege")
		}
	default:
		c.raise(role)
	}
}

// abs returns word as an absolute path, with its ".." left for the symlinks.
func (c *call) abs(word string) string {
	if filepath.IsAbs(word) {
		return word
	}
	return c.cwd + "/" + word
}

// resolve returns the real path of word, which is "/" if it could be any.
func (c *call) resolve(word string) string {
	if strings.HasPrefix(word, anything) || len(word) > maxPath {
		return "/" + anything
	}
	return workspace.Resolve(c.abs(word))
}

// access judges a word that names a file.
func (c *call) access(a access, word string) {
	if word == "" || word == "-" && a == reading {
		return
	}
	if len(word) > maxPath {
		word = anything
	}
	path := c.abs(word)
	c.spend(strings.Count(path, "/"))
	if a <= reading {
		c.listed = append(c.listed, c.resolve(word))
	}
	// What is known of a path can make it high, but never low.
	p, anywhere := Part{}, strings.HasPrefix(word, anything) || strings.HasPrefix(path, "/"+anything) && word[0] != '/'
	if !anywhere || c.isSecret(path, path) {
		p = c.path(a, strings.ReplaceAll(path, anything, someName))
	}
	if p.Risk < chat.High && strings.Contains(path, anything) {
		p = Part{Risk: chat.Medium, Reason: verbs[a] + " a path that is only known when it runs", Opaque: true}
		if anywhere && a >= moving {
			p.Risk = chat.High
		}
	}
	if p.Risk == chat.High {
		p.cause = word
	}
	if p.Risk > chat.Low || p.Opaque {
		c.add(p)
	}
}

// copyPath judges an operand of rsync, which may name another machine.
func (c *call) copyPath(role, word string) {
	c.spend(len(c.words) / 16)
	host, _, remote := strings.Cut(word, ":")
	switch {
	case remote && !strings.Contains(host, "/"):
		c.raise("send")
	case role == "source":
		c.access(reading, word)
	case slices.ContainsFunc(c.words, func(w string) bool { return strings.HasPrefix(w, "--del") }):
		c.access(deleting, word)
	default:
		c.access(writing, word)
	}
}

// address judges a URL or a host. Talking to this machine is medium, and so
// is a plain download. A query, or a word made at run time, may carry data.
func (c *call) address(word string, sends bool) {
	if strings.Trim(word, "0123456789") == "" {
		return // a port
	}
	c.spend(len(c.words) / 16)
	if !strings.Contains(word, "://") {
		word = "http://" + word
	}
	u, err := url.Parse(strings.NewReplacer(someName, "0", ownJob, "0", "%", "%25").Replace(word))
	if err != nil {
		u = &url.URL{Host: anything, RawQuery: anything}
	}
	host := strings.ToLower(u.Hostname())
	ip, _ := netip.ParseAddr(host)
	switch {
	case u.Scheme == "file" && sends:
		c.access(writing, u.Path)
	case u.Scheme == "file":
		c.access(reading, u.Path)
	case host == "localhost" || strings.HasSuffix(host, ".localhost") || ip.IsLoopback() || ip.IsUnspecified():
		c.add(Part{Risk: chat.Medium, Reason: "talks to a server on this machine"})
	case ip.IsLinkLocalUnicast() || host == "metadata.google.internal":
		c.add(Part{Risk: chat.High, Reason: "asks " + host + ", which hands out credentials"})
	case sends || u.RawQuery != "" || u.User != nil || slices.ContainsFunc(c.words, func(w string) bool { return strings.Contains(w, anything) }):
		c.add(Part{Risk: chat.High, Reason: "sends data to " + show(host)})
	default:
		c.add(Part{Risk: chat.Medium, Reason: "downloads from " + show(host)})
	}
}
