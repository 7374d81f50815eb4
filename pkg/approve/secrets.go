package approve

import (
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"minion/pkg/secret"
	"minion/pkg/workspace"
)

// The bounds of the search for secret files, which goes level by level from
// the top of the project.
const (
	maxDirs       = 2000
	maxEntries    = 50_000
	maxFiles      = 200
	maxSecretFile = 256 << 10
	maxValues     = 10_000
)

// settled is the age from which a file's time can be trusted to show its next
// change, on any file system.
const settled = 2 * time.Second

// secrets finds the values to mask. A value stays known when its file goes.
type secrets struct {
	o Options

	mu      sync.Mutex
	private []string // resolved
	values  map[string]bool
	seen    map[string]entry // by path
	mask    func(string) string
}

// An entry is a file or folder as it was when it was last read.
type entry struct {
	info        fs.FileInfo
	dirs, files []string // of a folder: those to search, and the secret files
	size        int      // of a folder: its entries
}

func newSecrets(o Options) *secrets {
	return &secrets{o: o, values: map[string]bool{}, seen: map[string]entry{}}
}

// any reports whether there is anything to mask.
func (s *secrets) any() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.values) > 0
}

// masker returns a function that hides the secrets known now. It reads only
// the files and folders that have changed since the last call.
func (s *secrets) masker() func(string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	known := len(s.values)
	if s.mask == nil {
		s.private = resolve(s.o.Workspace, s.o.Private...)
		s.addGiven()
	}
	for _, path := range append(s.find(), s.private...) {
		s.read(path)
	}
	if s.mask == nil || len(s.values) > known {
		s.mask = secret.Masker(slices.Collect(maps.Keys(s.values)))
	}
	return s.mask
}

func (s *secrets) addGiven() {
	for _, value := range s.o.Secrets {
		s.add(value, secret.Is("key", value))
	}
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		s.add(value, secret.IsVariable(name, value))
	}
}

func (s *secrets) add(value string, isSecret bool) {
	if isSecret && len(s.values) < maxValues {
		s.values[value] = true
	}
}

// find returns the project's secret files, ignored or not.
func (s *secrets) find() []string {
	w := s.o.Workspace
	var files []string
	dirs, entries := slices.Compact([]string{w.Dir, w.Root}), 0
	for i := 0; i < min(len(dirs), maxDirs) && entries < maxEntries; i++ {
		e := s.list(dirs[i])
		dirs, files, entries = append(dirs, e.dirs...), append(files, e.files...), entries+e.size
	}
	return files[:min(len(files), maxFiles)]
}

// stale reports whether path has changed since it was last read, and returns
// its present state, which is nil if it is gone.
func (s *secrets) stale(path string) (fs.FileInfo, bool) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, true
	}
	old := s.seen[path].info
	return info, old == nil || !os.SameFile(old, info) || !old.ModTime().Equal(info.ModTime()) || old.Size() != info.Size()
}

func (s *secrets) remember(path string, e entry) {
	if time.Since(e.info.ModTime()).Abs() > settled {
		s.seen[path] = e
	}
}

func (s *secrets) list(dir string) entry {
	info, stale := s.stale(dir)
	if !stale {
		return s.seen[dir]
	}
	if info == nil || !info.IsDir() {
		return entry{}
	}
	f, err := os.Open(dir)
	if err != nil {
		return entry{}
	}
	defer f.Close()
	children, _ := f.ReadDir(maxEntries) // on an error, what could be read
	e := entry{info: info, size: len(children)}
	isHome := dir == s.o.Workspace.Home
	for _, child := range children {
		name := child.Name()
		switch path := strings.TrimSuffix(dir, "/") + "/" + name; {
		case !child.IsDir():
			if secret.IsFile(name) {
				e.files = append(e.files, path)
			}
		case !isGenerated(name) && !slices.Contains(notOurs, name) && path != s.o.Workspace.Dir && (!isHome || name[0] != '.'):
			e.dirs = append(e.dirs, path)
		}
	}
	s.remember(dir, e)
	return e
}

// notOurs names the folders whose keys are other people's, or made for tests.
var notOurs = []string{".git", "vendor", "site-packages", "testdata"}

func (s *secrets) read(path string) {
	info, stale := s.stale(path)
	if !stale || info == nil || !info.Mode().IsRegular() {
		return
	}
	text, _ := workspace.ReadTextFile(path, maxSecretFile) // what can be read is masked
	for _, value := range secret.Values(text) {
		s.add(value, true)
	}
	s.remember(path, entry{info: info})
}
