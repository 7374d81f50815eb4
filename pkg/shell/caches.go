package shell

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// buildCaches lists where tools keep what they download and compile. It names
// no folder of settings or of programs on PATH. A variable that is not set
// stands for its default in cacheRoots.
var buildCaches = []struct {
	program string // if it is installed, the paths are made: the sandbox could not allow that
	paths   []string
}{
	{"go", []string{"$GOCACHE", "$GOMODCACHE", "$GOPATH/pkg/sumdb"}},
	{"golangci-lint", []string{"$XDG_CACHE_HOME/golangci-lint"}},
	{"staticcheck", []string{"$XDG_CACHE_HOME/staticcheck"}},
	{"cargo", []string{"$CARGO_HOME/registry", "$CARGO_HOME/git"}},
	{"", []string{"$CARGO_HOME/.package-cache", "$CARGO_HOME/.package-cache-mutate", "$CARGO_TARGET_DIR"}},
	{"npm", []string{"$npm_config_cache", "$XDG_CACHE_HOME/node-gyp"}},
	{"corepack", []string{"$XDG_CACHE_HOME/node/corepack"}},
	{"yarn", []string{"$XDG_CACHE_HOME/yarn", "$HOME/.yarn/berry"}},
	{"pnpm", []string{"$XDG_CACHE_HOME/pnpm", "$XDG_DATA_HOME/pnpm/store"}},
	{"bun", []string{"$HOME/.bun/install/cache"}},
	{"deno", []string{"$DENO_DIR"}},
	{"python3", []string{"$PIP_CACHE_DIR"}},
	{"uv", []string{"$UV_CACHE_DIR"}},
	{"poetry", []string{"$XDG_CACHE_HOME/pypoetry"}},
	{"pre-commit", []string{"$XDG_CACHE_HOME/pre-commit"}},
	{"java", []string{"$HOME/.m2/repository", "$HOME/.m2/wrapper"}},
	{"java", []string{"$GRADLE_USER_HOME/caches", "$GRADLE_USER_HOME/wrapper", "$GRADLE_USER_HOME/daemon", "$GRADLE_USER_HOME/native", "$GRADLE_USER_HOME/.tmp"}},
	{"dotnet", []string{"$HOME/.nuget/packages"}},
	{"composer", []string{"$XDG_CACHE_HOME/composer"}},
	{"zig", []string{"$XDG_CACHE_HOME/zig"}},
	{"ccache", []string{"$CCACHE_DIR"}},
	{"sccache", []string{"$XDG_CACHE_HOME/sccache"}},
	{"bazel", []string{"$XDG_CACHE_HOME/bazel"}},
}

var cacheRoots = map[string]string{
	"XDG_CACHE_HOME":   "$HOME/.cache",
	"XDG_CONFIG_HOME":  "$HOME/.config",
	"XDG_DATA_HOME":    "$HOME/.local/share",
	"GOENV":            "$XDG_CONFIG_HOME/go/env",
	"GOPATH":           "$HOME/go",
	"GOCACHE":          "$XDG_CACHE_HOME/go-build",
	"GOMODCACHE":       "$GOPATH/pkg/mod",
	"CARGO_HOME":       "$HOME/.cargo",
	"npm_config_cache": "$HOME/.npm",
	"DENO_DIR":         "$XDG_CACHE_HOME/deno",
	"PIP_CACHE_DIR":    "$XDG_CACHE_HOME/pip",
	"UV_CACHE_DIR":     "$XDG_CACHE_HOME/uv",
	"GRADLE_USER_HOME": "$HOME/.gradle",
	"CCACHE_DIR":       "$XDG_CACHE_HOME/ccache",
}

type cache struct {
	path   string
	needed bool // its program is installed
}

// findCaches returns the build caches of the user whose home folder is given.
func findCaches(home string) []cache {
	if home == "" {
		return nil
	}
	known := map[string]string{"HOME": home}
	var value func(name string) string
	value = func(name string) string {
		first, _, _ := strings.Cut(cmp.Or(os.Getenv(name), os.Getenv(strings.ToUpper(name)), known[name]), ":")
		return cmp.Or(first, os.Expand(cacheRoots[name], value))
	}
	goEnv, _ := readSmallFile(value("GOENV")) // what "go env -w" wrote, if anything
	for line := range strings.Lines(goEnv) {
		name, setting, _ := strings.Cut(strings.TrimSpace(line), "=")
		known[name] = setting
	}
	var caches []cache
	for _, c := range buildCaches {
		_, err := exec.LookPath(c.program)
		for _, path := range c.paths {
			caches = append(caches, cache{os.Expand(path, value), err == nil})
		}
	}
	return slices.DeleteFunc(caches, func(c cache) bool { return !filepath.IsAbs(c.path) })
}
