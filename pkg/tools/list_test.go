package tools

import (
	"fmt"
	"os"
	"testing"
)

func TestListGivesTypesAndSizes(t *testing.T) {
	c := converse(t, map[string]string{"b.txt": "abc", ".hidden": "", "z/x": "", "two\nlines": "", "[id]/y": ""})
	c.must(os.Symlink("b.txt", c.path("link")))
	c.must(os.Mkdir(c.path("empty"), 0o755))
	c.call("list_dir").is("[id]/\nempty/\nz/\n.hidden 0B\nb.txt 3B\nlink -> b.txt\n\"two\\nlines\" 0B")
	c.call("list_dir", "path", "empty").is("[empty folder]")
	c.call("list_dir", "path", "b.txt").is("b.txt 3B")
	c.call("list_dir", "path", "[id]").is("y 0B")
	c.call("list_dir", "path", "*.txt").is("b.txt 3B")
	c.call("list_dir", "path", "z/*.go").is("[no name in z matches *.go]")
}

func TestALongListDropsSizesBeforeNames(t *testing.T) {
	c := converse(t, nil)
	for i := range 100 {
		c.save(fmt.Sprintf("d/n%02d", i), "")
	}
	c.budget = 500
	c.call("list_dir", "path", "d").has("n00\n", "n99").lacks("0B")
	c.budget = 100
	c.call("list_dir", "path", "d").has("the first of 100 entries", "pattern such as d/", "n00\n").lacks("n99")
	c.call("list_dir", "path", "d/n9*").has("n99 0B")
}
