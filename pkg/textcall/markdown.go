package textcall

// markdown follows just enough of Markdown, a byte at a time, to tell whether
// the next byte is quoted.
type markdown struct {
	fence     int  // the length of the open fence, or 0
	fenceByte byte // ` or ~
	prose     bool // something other than space has come
	last      byte
	line      line
}

type line struct {
	indent int
	text   bool // past the indent
	marks  int  // the length of the run of ` or ~ that opens the line
	past   bool // past that run
	opened bool // the run opened a fence
	closed bool // the run closed one
	quote  bool // a block quote, or code by its indent
	code   bool // inside `inline code`
}

// quoted reports whether what comes next is shown rather than meant.
func (m *markdown) quoted() bool {
	l := m.line
	return m.fence > 0 || l.quote || l.code || m.last == '"' || m.last == '\'' || m.prose && !l.text && l.indent >= 4
}

func (m *markdown) place() place {
	switch {
	case !m.prose:
		return replyStart
	case !m.line.text || m.last == '.':
		return lineStart
	}
	return anywhere
}

func (m *markdown) add(b byte) {
	l := &m.line
	switch {
	case b == '\n':
		*l = line{}
	case !l.text && b == '\t':
		l.indent += 4
	case !l.text && isSpace(b):
		l.indent++
	case !l.past && (b == '`' || b == '~') && (!l.text || b == m.last):
		m.addMark(b)
	case !l.text:
		l.quote = b == '>' || m.prose && l.indent >= 4
		l.text, l.past, m.prose = true, true, true
	case b == '`' && l.opened && m.fenceByte == '`':
		m.fence, l.opened = 0, false // it was inline code
	default:
		l.past = true
		l.code = l.code != (b == '`' && m.last != '`')
	}
	m.last = b
}

func (m *markdown) addMark(b byte) {
	l := &m.line
	l.text, m.prose = true, true
	l.marks++
	l.code = b == '`' && l.marks < 3
	switch {
	case l.closed:
	case l.opened || m.fence == 0 && l.marks == 3:
		m.fence, m.fenceByte, l.opened = l.marks, b, true
	case b == m.fenceByte && l.marks == m.fence:
		m.fence, l.closed = 0, true
	}
}
