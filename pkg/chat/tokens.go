package chat

// Tokens estimates how many tokens s takes.
func Tokens(s string) int { return (len(s)*2 + 6) / 7 }

// Head returns the longest start of s that fits in the given tokens.
// It cuts between characters.
func Head(s string, tokens int) string {
	n := min(len(s), max(tokens, 0)*7/2)
	for n > 0 && n < len(s) && s[n]&0xC0 == 0x80 {
		n--
	}
	return s[:n]
}
