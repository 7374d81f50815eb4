package tests

import (
	gobuild "go/build"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestPackagesImportOnlyFromLowerRows(t *testing.T) {
	page, err := os.ReadFile("../docs/architecture.md")
	must(t, err)
	rows := map[string]string{}
	for _, m := range regexp.MustCompile("(?m)^\\| (\\d) \\| `(.+?)`").FindAllStringSubmatch(string(page), -1) {
		rows[m[2]] = m[1]
	}
	dirs, err := filepath.Glob("../pkg/*")
	must(t, err)
	if dirs = append(dirs, "../minion"); len(dirs) != len(rows) {
		t.Errorf("the table has %d packages, and the code %d", len(rows), len(dirs))
	}
	for _, dir := range dirs {
		pkg, err := gobuild.ImportDir(dir, 0)
		must(t, err)
		for _, path := range pkg.Imports {
			name := strings.TrimPrefix(dir, "../")
			if other, ours := strings.CutPrefix(path, "minion/"); ours && (rows[other] == "" || rows[other] >= rows[name]) {
				t.Errorf("%s (row %s) imports %s (row %s)", name, rows[name], other, rows[other])
			}
		}
	}
}
