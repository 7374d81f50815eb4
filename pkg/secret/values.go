package secret

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

var (
	// settingPattern matches a name and its value in env, INI, TOML, YAML and JSON files.
	settingPattern = lazy(`([\w.-]+)["']?[ \t]*[=:][ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|(\S+))`)
	// passwordPattern matches the password in a URL or a .netrc file.
	passwordPattern = lazy(`://[^\s:/@]*:([^\s/@]+)@|\bpassword[ \t]+([^\s=:]\S*)`)
	// keyLinePattern matches a line of an armoured key, also inside a JSON string.
	keyLinePattern = lazy(`(?:\\n)?([A-Za-z0-9+/]{40,})`)
	namePattern    = lazy(`(?i)secret|passw|passphrase|credential|(key|token|pass|pwd|auth|salt|dsn|[_.-](pat|pw))s?[_.-]?\d*$`)
	// labelPattern matches the names of settings that are only about a secret.
	labelPattern = lazy(`(?i)(name|file|path|dir|ref|type|mode|length|provider|backend|helper|manager|algorithm|hasher)s?$`)
)

func lazy(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

// commonValues stand where a secret would, but hiding them would only garble
// other text.
var commonValues = []string{
	"password", "postgres", "changeme", "change-me", "change_me", "localhost", "production", "development", "required", "optional",
	"disabled", "undefined", "rabbitmq", "wordpress", "minioadmin", "database", "placeholder", "anything", "whatever",
	"sk-noop", "no-key", "lm-studio", "not-needed", "api-key", "api_key", "test-key", "secret-key", "secret_key",
}

// Is reports whether value, given to a setting with this name, is worth
// hiding: it looks random, or the name calls it a secret and it is not so
// short or common that it would turn up in ordinary text.
func Is(name, value string) bool {
	return looksRandom(value) || IsVariable(name, value)
}

// IsVariable is Is for a process's environment, where much that looks random
// is no secret, so the name must say that it is.
func IsVariable(name, value string) bool {
	return distinctive(value) && namePattern().MatchString(name) && !labelPattern().MatchString(name)
}

func distinctive(value string) bool {
	least := 6
	if !strings.ContainsFunc(value, unicode.IsLetter) || strings.TrimFunc(value, unicode.IsLetter) == "" {
		least = 8 // a plain number or word
	}
	isReference := slices.ContainsFunc([]string{"${", "$(", "{{", "<", "/", "./", "../", "~/"}, func(p string) bool {
		return strings.HasPrefix(value, p)
	})
	name, isVariable := strings.CutPrefix(value, "$")
	isReference = isReference || isVariable && strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == ""
	return len(value) >= least && !isReference && !strings.Contains(value, "://") &&
		!slices.Contains(commonValues, strings.ToLower(value)) && strings.Trim(value, value[:1]) != ""
}

// looksRandom reports whether value holds a long run of mixed letters and digits.
func looksRandom(value string) bool {
	for run := range strings.FieldsFuncSeq(value, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if len(run) >= 16 && strings.ContainsFunc(run, unicode.IsLetter) && strings.ContainsFunc(run, unicode.IsDigit) {
			return true
		}
	}
	return false
}

// Values returns the secrets in the text of a secret file.
func Values(text string) []string {
	var found []string
	ordinary := map[string]bool{} // a password that is also the user's name is no secret
	for _, m := range settingPattern().FindAllStringSubmatch(text, -1) {
		value := m[2] + m[3] + m[4]
		if !Is(m[1], value) {
			ordinary[value] = true
		} else if !passwordPattern().MatchString(value) {
			found = append(found, value)
		}
	}
	for _, m := range passwordPattern().FindAllStringSubmatch(text, -1) {
		if value := m[1] + m[2]; Is("password", value) {
			found = append(found, value)
		}
	}
	for _, m := range keyLinePattern().FindAllStringSubmatch(text, -1) {
		if looksRandom(m[1]) {
			found = append(found, m[1])
		}
	}
	if token := strings.TrimSpace(text); !strings.ContainsAny(token, " \t\n=:") && distinctive(token) {
		found = append(found, token) // the whole file is one token
	}
	return slices.DeleteFunc(found, func(v string) bool { return ordinary[v] && !strings.ContainsFunc(v, unicode.IsDigit) })
}
