package render

import (
	"fmt"
	"path"
	"strings"
	"time"

	"minion/pkg/cells"

	"github.com/fatih/color"
)

// The few styles in use. They name the terminal's own palette, so they suit
// light and dark themes alike.
const (
	bold   = color.Bold
	dim    = color.Faint
	red    = color.FgRed
	green  = color.FgGreen
	yellow = color.FgYellow
	cyan   = color.FgCyan
)

// dot parts the facts on one line.
const dot = " · "

// A palette paints text if it is true.
type palette bool

// paint returns safe text in a style that ends with the text.
func (p palette) paint(style color.Attribute, s string) string {
	if !p || strings.TrimSpace(s) == "" {
		return s
	}
	c := color.New(style)
	c.EnableColor() // the library would go by stdout alone
	return c.Sprint(s)
}

// Count abbreviates a number: 832, 1.5K, 78K, 1.2M.
func Count(n int) string {
	switch {
	case n < 1000:
		return fmt.Sprint(n)
	case n%1024 == 0 && n%1000 != 0 && n < 1<<20: // a window of 32,768 is known as 32K
		return fmt.Sprintf("%dK", n>>10)
	case n < 9950:
		return fmt.Sprintf("%.1fK", float64(n)/1e3)
	case n < 999_500:
		return fmt.Sprintf("%.0fK", float64(n)/1e3)
	}
	return fmt.Sprintf("%.1fM", float64(n)/1e6)
}

// ModelName shortens the path by which llama.cpp names a model.
func ModelName(id string) string {
	if name, ok := strings.CutSuffix(id, ".gguf"); ok {
		return path.Base(name)
	}
	return id
}

// seconds writes d in whole seconds: 7s, 2m5s.
func seconds(d time.Duration) string { return d.Truncate(time.Second).String() }

// lines splits s into safe lines, without their endings.
func lines(s string) []string {
	s = strings.TrimRight(strings.ReplaceAll(s, "\r\n", "\n"), "\n")
	if s == "" {
		return nil
	}
	return strings.Split(cells.Safe(s), "\n")
}
