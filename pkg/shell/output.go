package shell

import (
	"slices"
	"strings"
)

const (
	maxWhole   = 256 << 10 // bytes of output that can be shown whole
	maxKept    = 128 << 10 // bytes of lines kept from the start, and again from the end
	maxErrors  = 100       // distinct error lines kept
	maxShown   = 400       // bytes of one line in a digest
	lineWeight = 32        // what a line counts toward maxKept beyond its text

	// Of a run of look-alike lines, the first and last few stay. A short run stays whole.
	runEdge = 3
	minRun  = 12
)

// An Output is what a command printed, in bounded memory: all of it if it is
// short, and otherwise its start, its end and its errors.
type Output struct {
	Lines  int    // in all
	JobLog string // the file that a job's further output goes to, or ""

	log     *logFile
	size    int    // in bytes
	whole   []byte // while size is at most maxWhole
	denials denial

	head, tail []line
	headSize   int
	tailSize   int
	count      int // the lines and pieces of lines so far

	shape, spare []byte // of the run under way, and a buffer for the next line's
	run          int    // its length
	held         []line // its latest lines, which may yet be folded

	errors   []line         // with the lines around them
	seen     map[string]int // by shape, the index in errors
	missed   int            // error lines past maxErrors
	previous line
	after    int // the lines to keep after the latest error
	rare     rarities
}

// A line is a line of output, or a piece of a very long one.
type line struct {
	text    string
	index   int // among all lines and pieces
	number  int // in the saved file, from 1
	folded  int // the look-alike lines left out just before it
	isError bool
	repeats int // the further errors like it
}

// clipped returns l as a digest would show it, holding no more memory than that.
func (l line) clipped() line {
	l.text = strings.Clone(clip(l.text, maxShown))
	return l
}

func byIndex(a, b line) int { return a.index - b.index }

func (o *Output) add(text string, ended bool) {
	if o.size += len(text) + 1; o.size <= maxWhole {
		if o.whole = append(o.whole, text...); ended {
			o.whole = append(o.whole, '\n')
		}
	}
	l := line{text: text, index: o.count, number: o.Lines + 1, isError: o.previous.isError}
	o.count++
	if ended {
		o.Lines++
	}
	o.spare = appendShape(o.spare[:0], text)
	alike := o.run > 0 && string(o.spare) == string(o.shape)
	if !alike {
		o.shape, o.spare = o.spare, o.shape
		o.denials |= denialIn(text)
		l.isError = isError(text)
	}
	// Errors that differ in a line number are different errors.
	if !alike || l.isError && text != o.previous.text {
		o.endRun()
	}
	o.fold(l)
	o.noteError(l)
	o.rare.add(l)
	o.previous = l
}

// fold adds l to the run under way.
func (o *Output) fold(l line) {
	if o.run++; o.run <= runEdge {
		o.keep(l)
		return
	}
	o.held = append(o.held, l)
	if o.run >= minRun {
		o.held = slices.Delete(o.held, 0, len(o.held)-runEdge)
	}
}

func (o *Output) endRun() {
	if o.run >= minRun {
		o.held[0].folded = o.run - 2*runEdge
	}
	for _, l := range o.held {
		o.keep(l)
	}
	o.run, o.held = 0, o.held[:0]
}

// keep adds l to the head or, once that is full, to the tail.
func (o *Output) keep(l line) {
	if o.headSize < maxKept {
		o.head, o.headSize = append(o.head, l), o.headSize+len(l.text)+lineWeight
		return
	}
	o.tail, o.tailSize = append(o.tail, l), o.tailSize+len(l.text)+lineWeight
	for o.tailSize > maxKept {
		o.tail, o.tailSize = o.tail[1:], o.tailSize-len(o.tail[0].text)-lineWeight
	}
}

// noteError keeps the first error of each shape, with a line before and three after.
func (o *Output) noteError(l line) {
	if l.isError {
		i, isRepeat := o.seen[string(o.shape)]
		switch {
		case isRepeat:
			o.errors[i].repeats++
			return
		case len(o.seen) == maxErrors:
			o.missed++
			return
		case o.seen == nil:
			o.seen = map[string]int{}
		}
		if l.index > 0 && !o.previous.isError && (len(o.errors) == 0 || o.errors[len(o.errors)-1].index < o.previous.index) {
			o.errors = append(o.errors, o.previous.clipped())
		}
		o.seen[string(o.shape)], o.after = len(o.errors), 4
	}
	if o.after > 0 {
		o.after--
		o.errors = append(o.errors, l.clipped())
	}
}
