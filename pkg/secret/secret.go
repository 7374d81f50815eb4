// Package secret recognises credentials: the files that hold them, by name,
// and the values in those files, by shape. It hides known values in text.
//
// It does no I/O. A value that has been encoded or split up is not recognised.
package secret

import (
	"path"
	"slices"
	"strings"
)

// HomePaths lists the files and folders that hold credentials, relative to
// the home folder. No sandboxed command may read them, so a file that builds
// also need, such as .npmrc, is left to IsFile.
var HomePaths = []string{
	".ssh", ".gnupg", ".aws", ".azure", ".kube", ".oci", ".password-store", ".pki",
	".env", ".netrc", ".pgpass", ".my.cnf", ".pypirc", ".git-credentials", ".vault-token", ".s3cfg", ".boto",
	".bash_history", ".zsh_history", ".psql_history", ".mysql_history",
	".docker/config.json", ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials",
	".terraform.d/credentials.tfrc.json", ".cache/huggingface/token", ".cache/huggingface/stored_tokens", ".huggingface/token",
	".claude/.credentials.json", ".codex/auth.json", ".local/share/opencode/auth.json", ".local/share/keyrings",
	".config/gh", ".config/glab-cli", ".config/gcloud", ".config/doctl", ".config/op", ".config/rclone",
	".config/sops", ".config/git/credentials", ".config/github-copilot",
	".mozilla", ".config/google-chrome", ".config/chromium", "Library/Keychains",
}

// filePatterns match the names of secret files, in lower case.
var filePatterns = []string{
	".env", ".env.*", ".env-*", ".env_*", "*.env", ".envrc", ".dev.vars", ".npmrc", ".htpasswd", ".secret", ".secrets",
	"*.pem", "*.key", "*.p12", "*.pfx", "*.p8", "*.ppk", "*.jks", "*.keystore", "*.kdbx", "*.tfstate", "*.tfstate.backup",
	"id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "kubeconfig", "credentials", "credentials.*", "secrets.*", "secret.*",
	"client_secret*.json", "service?account*.json",
}

// publicWords, as a part of a file's name, mark it as a template, a public
// key, a page of documentation or source code.
var publicWords = []string{
	"example", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema", "pub", "public", "cert", "ca", "cacert", "fullchain",
	"md", "rst", "html", "go", "py", "pyc", "pyi", "js", "jsx", "mjs", "cjs", "ts", "tsx", "rs", "rb", "java", "kt", "swift",
	"c", "h", "cc", "cpp", "hpp", "cs", "php", "ex", "exs", "sh", "tf", "nix", "proto", "sql", "vue",
}

// IsFile reports whether the file at name is of a kind that holds
// credentials. It goes by the path alone, ignoring case.
func IsFile(name string) bool {
	name = "/" + strings.ToLower(name)
	if strings.Contains(name, "/.") || strings.Contains(name, "/library/") { // as every home path does
		for _, p := range HomePaths {
			// A folder named .env is a Python environment.
			if p != ".env" && holds(name, strings.ToLower(p)) {
				return true
			}
		}
	}
	base := path.Base(name)
	return slices.ContainsFunc(filePatterns, func(p string) bool { return matches(p, base) }) &&
		!slices.ContainsFunc(strings.Split(base, "."), func(w string) bool { return slices.Contains(publicWords, w) })
}

// holds reports whether the elements of part stand somewhere in name.
func holds(name, part string) bool {
	return strings.Contains(name, part) && strings.Contains(name+"/", "/"+part+"/")
}

// matches is path.Match, after a test that spares most names its cost.
func matches(pattern, name string) bool {
	if pattern[0] == '*' {
		return strings.HasSuffix(name, pattern[1:])
	}
	if name[0] != pattern[0] {
		return false
	}
	ok, _ := path.Match(pattern, name) // the patterns are well formed
	return ok
}
