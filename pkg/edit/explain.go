package edit

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// How much of the file an error quotes.
const (
	maxListed  = 20  // line numbers
	maxQuoted  = 6   // places
	maxContext = 4   // lines on either side of a place
	maxColumns = 300 // bytes of a line
)

// ambiguous says where needle is in haystack, the folded text, and quotes each
// place with enough lines around it to tell it from the others.
func ambiguous(text, haystack, needle string, places []int) error {
	lines, _ := splitLines(strings.TrimSuffix(text, "\n"))
	height := strings.Count(strings.TrimSuffix(needle, "\n"), "\n") + 1
	var starts []int
	var numbers []string
	for _, at := range places[:min(len(places), maxListed)] {
		starts = append(starts, strings.Count(haystack[:at], "\n"))
		numbers = append(numbers, strconv.Itoa(starts[len(starts)-1]+1))
	}
	count := strconv.Itoa(len(places))
	if len(places) == maxPlaces {
		count += " or more"
	}
	if len(places) > maxListed {
		numbers = append(numbers, "...")
	}
	var b strings.Builder
	fmt.Fprintf(&b, `"old" matches %s places, at lines %s. Add neighbouring text to "old" and "new" to pick one.`,
		count, strings.Join(slices.Compact(numbers), ", "))
	starts = slices.Compact(starts)
	for _, start := range starts[:min(len(starts), maxQuoted)] {
		var from, to int
		for n := 1; n <= maxContext; n++ {
			from, to = max(start-n, 0), min(start+height+n, len(lines))
			if strings.Count(haystack, fold(strings.Join(lines[from:to], "\n"), false)) <= 1 {
				break
			}
		}
		b.WriteString("\n" + quote(lines, from, to, needle))
	}
	return errors.New(b.String())
}

// ErrUnlike is wrapped by the error for an old text that is like no part of the file.
var ErrUnlike = errors.New("nothing is like it")

// missing says that text does not have old, and quotes what comes nearest.
func missing(text, old, new string) error {
	problem, haystack := `"old" is not in the file`, fold(text, true)
	unescaped := strings.NewReplacer(`\n`, "\n", `\t`, "\t", `\"`, `"`, `\\`, `\`).Replace(old)
	if unescaped != old && strings.Contains(haystack, fold(unescaped, true)) {
		old, problem = unescaped, problem+": it has too many backslashes"
	} else if made := strings.Trim(fold(new, true), "\n"); len(made) >= 8 && !strings.Contains(fold(old, true), made) {
		if places := occurrences(haystack, made, true, false); len(places) == 1 {
			problem += fmt.Sprintf(`, but "new" already is, at line %d`, 1+strings.Count(haystack[:places[0]], "\n"))
		}
	}
	// Models drop and add blank lines, so those do not count.
	filled, numbers := filledLines(haystack)
	wanted, _ := filledLines(fold(old, true))
	first, ok := nearest(filled, wanted)
	if !ok {
		return fmt.Errorf("%s, and %w", problem, ErrUnlike)
	}
	lines, _ := splitLines(strings.TrimSuffix(text, "\n"))
	from, to := numbers[first], numbers[min(first+len(wanted), len(numbers))-1]+1
	if len(wanted) > 1 {
		// One more line on either side, in case old left some out.
		from, to = max(from-1, 0), min(to+1, len(lines))
	}
	return fmt.Errorf("%s. Copy it from the nearest text:\n%s", problem, quote(lines, from, to, old))
}

// filledLines returns the lines of folded text that are not empty, and the index of each.
func filledLines(folded string) (lines []string, indexes []int) {
	for i, line := range strings.Split(folded, "\n") {
		if line != "" {
			lines, indexes = append(lines, line), append(indexes, i)
		}
	}
	return lines, indexes
}

// nearest returns the start of the run of lines that shares the most triples
// of bytes with wanted, and whether it shares enough to be worth showing.
func nearest(lines, wanted []string) (start int, ok bool) {
	const buckets = 1 << 16
	lacking := make([]int32, buckets) // how many more of each triple wanted has than the run
	var shared, size int
	count := func(line string, by int32) {
		line = " " + strings.ToLower(line) + " "
		for i := 0; i+3 <= len(line); i++ {
			n := &lacking[(int(line[i])*1031+int(line[i+1])*67+int(line[i+2]))%buckets]
			if size += int(by); max(*n, *n-by) > 0 {
				shared += int(by)
			}
			*n -= by
		}
	}
	for _, line := range wanted {
		count(line, -1)
	}
	total, best := -size, 0.0
	shared, size = 0, 0
	for i, line := range lines {
		if count(line, 1); i >= len(wanted) {
			count(lines[i-len(wanted)], -1)
		}
		// Surplus weighs little, since old may be only a part of a line.
		score := float64(shared) / (float64(total) + float64(min(size-shared, 4*total))/8 + 1)
		if score > best {
			start, best = max(i+1-len(wanted), 0), score
		}
	}
	return start, best >= 0.3
}

// quote returns lines[from:to] under their numbers, in a form that can be
// copied. Of a long line it keeps the part where focus seems to begin.
func quote(lines []string, from, to int, focus string) string {
	quoted := []string{fmt.Sprintf("[lines %d-%d]", from+1, to)}
	focus = strings.TrimSpace(focus)
	for _, line := range lines[from:to] {
		if room := maxColumns + len(focus); len(line) > room {
			at := -1
			for n := len(focus); at < 0 && n > 0; n /= 2 {
				at = strings.Index(line, focus[:n])
			}
			start := min(max(at-maxColumns/2, 0), len(line)-room)
			line = "[...]" + strings.ToValidUTF8(line[start:start+room], "") + "[...]"
		}
		quoted = append(quoted, shown(line))
	}
	return strings.Join(quoted, "\n")
}
