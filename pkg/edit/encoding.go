package edit

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// unknown is what a reader is shown for bytes that are not UTF-8.
const unknown = "\ufffd"

// maxLines bounds the memory that matching and a diff take.
const maxLines = 1_000_000

// A file is content opened for editing, with what it takes to put it back.
type file struct {
	text   string // without the mark; UTF-16 is decoded, other bytes are as they were
	mark   []byte
	codec  encoding.Encoding
	crOnly bool // its lines end in a lone CR, which text has as LF
}

func open(content []byte) (*file, error) {
	f := &file{codec: encoding.Nop}
	for mark, codec := range map[string]encoding.Encoding{
		"\xef\xbb\xbf": encoding.Nop,
		"\xff\xfe":     unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
		"\xfe\xff":     unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
	} {
		if bytes.HasPrefix(content, []byte(mark)) {
			f.mark, f.codec = []byte(mark), codec
		}
	}
	text, err := f.codec.NewDecoder().Bytes(content[len(f.mark):])
	if err != nil || bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("it is a binary file")
	}
	f.text = string(text)
	if f.crOnly = !strings.Contains(f.text, "\n") && strings.Contains(f.text, "\r"); f.crOnly {
		f.text = strings.ReplaceAll(f.text, "\r", "\n")
	}
	same, err := f.encode(f.text)
	if err == nil && !bytes.Equal(same, content) {
		err = errors.New("it is damaged UTF-16, which an edit would damage further")
	}
	return f, err
}

// encode is the inverse of open.
func (f *file) encode(text string) ([]byte, error) {
	if strings.Contains(text, "\x00") {
		return nil, errors.New("the new text holds a NUL byte. Make binary files with run_bash")
	}
	if strings.Count(text, "\n") > maxLines {
		return nil, fmt.Errorf("the limit is %d lines. Use run_bash", maxLines)
	}
	if f.crOnly {
		text = strings.ReplaceAll(plainEndings(text), "\n", "\r")
	}
	body, err := f.codec.NewEncoder().Bytes([]byte(text))
	return append(append([]byte{}, f.mark...), body...), err
}

// spell returns s as the file would hold it. UTF-8 must not be mixed into a
// file of single bytes, which gets Latin-1. With an error it returns s.
func (f *file) spell(s string) (string, error) {
	if f.crOnly {
		s = strings.ReplaceAll(plainEndings(s), "\r", "\n")
	}
	isWide := func(r rune) bool { return r >= utf8.RuneSelf && r != utf8.RuneError }
	if len(f.mark) > 0 || utf8.ValidString(f.text) || strings.ContainsFunc(f.text, isWide) {
		return s, nil
	}
	var b strings.Builder
	for _, r := range s {
		switch {
		case r == utf8.RuneError:
			b.WriteString(unknown)
		case r <= 0xff:
			b.WriteByte(byte(r))
		default:
			return s, fmt.Errorf("it is not UTF-8, and Latin-1 has no %q. Use an escape, or convert the file with iconv", r)
		}
	}
	return b.String(), nil
}

// shown returns s as workspace.Decode shows it to the model.
func shown(s string) string {
	s, _ = unicode.UTF8.NewDecoder().String(s) // it replaces what it cannot decode
	return s
}

var wordPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\pL\x{fffd}]+`) })

// restoreBytes gives each word of text that has the unknown character the
// bytes of the word in found that was shown that way.
func restoreBytes(text, found string) (string, error) {
	if utf8.ValidString(found) || !strings.Contains(text, unknown) {
		return text, nil
	}
	words := map[string]string{} // "" where several look alike
	for _, word := range wordPattern().FindAllString(found, -1) {
		key := shown(word)
		if earlier, ok := words[key]; ok && earlier != word {
			word = ""
		}
		words[key] = word
	}
	var err error
	text = wordPattern().ReplaceAllStringFunc(text, func(word string) string {
		if !strings.Contains(word, unknown) {
			return word
		}
		if words[word] == "" {
			err = fmt.Errorf("%s in %q stands for bytes that are not UTF-8, and would destroy them. "+
				"Write the real character, or edit around it", unknown, shown(word))
		}
		return words[word]
	})
	return text, err
}
