package search

import (
	"bytes"
	"encoding/binary"
	"math"
	"strings"
)

// A finder looks for several literals at once, in whichever of two ways
// should be faster. It runs bytes.IndexByte for the rarest byte of each; or,
// where those are many or common, it samples the text: if no literal is
// shorter than n, each holds three bytes that start at a multiple of n-2.
type finder struct {
	fold    bool
	rare    []probe
	stride  int
	grams   *[gramSlots]uint16 // by hash: an index in samples, or 0
	samples [][]probe
}

// A probe is a place in a literal.
type probe struct {
	literal string
	offset  int
	b       byte // what the text has there
}

const (
	gramSize  = 3
	gramBits  = 13
	gramSlots = 1 << gramBits
	maxStride = 16
)

// The time that a finder's steps take, in rough nanoseconds.
const (
	scanCost   = 0.025 // IndexByte passing one byte
	stopCost   = 12    // IndexByte stopping at one
	sampleCost = 0.7
)

func newFinder(literals []string, fold bool) *finder {
	f := &finder{fold: fold, stride: min(shortest(literals)-gramSize+1, maxStride)}
	cost := 0.0
	for _, literal := range literals {
		p := probe{literal, 0, literal[0]}
		for i := range len(literal) {
			if frequency(literal[i]) < frequency(p.b) {
				p.offset, p.b = i, literal[i]
			}
		}
		f.rare = append(f.rare, p)
		if fold && 'a' <= p.b && p.b <= 'z' {
			f.rare = append(f.rare, probe{literal, p.offset, p.b - 'a' + 'A'})
		}
	}
	for _, p := range f.rare {
		cost += scanCost + stopCost*frequency(p.b)
	}
	if f.stride > 0 && sampleCost/float64(f.stride) < cost {
		f.index(literals)
	}
	return f
}

// commonBytes are the bytes of source code, the most frequent first.
const commonBytes = " et\t0rnaisoc,xl.ufd1)(pm/2g=h_A\"SbTv3ERyIC4:{}6DOPM8LN5w-FV7kB9U*[]GXWH\\+z&'!<>;YKqZQj|J%`#$"

// frequency returns the rough share of source code that is the byte b.
func frequency(b byte) float64 {
	rank := strings.IndexByte(commonBytes, b)
	if b >= 0x80 {
		rank = 20 // rare in most projects, and common in those where it is looked for
	} else if rank < 0 {
		rank = len(commonBytes)
	}
	return 0.04 * math.Pow(0.95, float64(rank))
}

func (f *finder) index(literals []string) {
	f.grams, f.samples = new([gramSlots]uint16), make([][]probe, 1)
	for _, literal := range literals {
		for offset := range f.stride {
			slot := &f.grams[hashGram([]byte(literal[offset:offset+gramSize]+" "))]
			if *slot == 0 {
				*slot, f.samples = uint16(len(f.samples)), append(f.samples, nil)
			}
			f.samples[*slot] = append(f.samples[*slot], probe{literal: literal, offset: offset})
		}
	}
}

// hashGram hashes the first three of four bytes, in any case.
func hashGram(b []byte) uint32 {
	const multiplier = 0x9E3779 << 8 // the shift drops the fourth byte
	return (binary.LittleEndian.Uint32(b) | 0x202020) * multiplier >> (32 - gramBits)
}

// A cursor remembers, for one text, where each rare probe next matches.
type cursor struct {
	started bool
	at      [2 * maxLiterals]int32
}

// next implements filter.
func (f *finder) next(c *cursor, text []byte, from int) (start, end int) {
	if f.grams != nil {
		return f.sample(text, from)
	}
	start = -1
	for i, p := range f.rare {
		if at := int(c.at[i]); !c.started || 0 <= at && at < from {
			c.at[i] = int32(f.scan(p, text, from))
		}
		if at := int(c.at[i]); at >= 0 && (start < 0 || at < start) {
			start, end = at, at+len(p.literal)
		}
	}
	c.started = true
	return start, end
}

func (f *finder) scan(p probe, text []byte, from int) int {
	for ; from+len(p.literal) <= len(text); from++ {
		n := bytes.IndexByte(text[from+p.offset:], p.b)
		if n < 0 {
			break
		}
		if from += n; f.hasPrefix(text[from:], p.literal) {
			return from
		}
	}
	return -1
}

func (f *finder) sample(text []byte, from int) (start, end int) {
	for i := from; i+gramSize <= len(text); i += f.stride {
		if i = skip(f.grams, text, i, f.stride); i+gramSize > len(text) {
			break
		}
		gram := [4]byte{text[i], text[i+1], text[i+2]}
		for _, p := range f.samples[f.grams[hashGram(gram[:])]] {
			if start := i - p.offset; start >= from && f.hasPrefix(text[start:], p.literal) {
				return start, start + len(p.literal)
			}
		}
	}
	return -1, -1
}

// skip passes the samples from i on that are in no literal. Search spends most
// of its own time here, and on its own the loop stays in registers.
//
//go:noinline
func skip(grams *[gramSlots]uint16, text []byte, i, stride int) int {
	for i+4 <= len(text) && grams[hashGram(text[i:i+4:i+4])] == 0 {
		i += stride
	}
	return i
}

func (f *finder) hasPrefix(text []byte, literal string) bool {
	if len(text) < len(literal) {
		return false
	}
	for i := range len(literal) {
		if text[i] != literal[i] && (!f.fold || lower(text[i]) != literal[i]) {
			return false
		}
	}
	return true
}
