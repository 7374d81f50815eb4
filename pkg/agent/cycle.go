package agent

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"sync"

	"minion/pkg/chat"
)

const (
	maxCycle   = 6 // the most steps in a cycle that is noticed
	warnRounds = 3
	stopRounds = 5
)

// volatile matches what differs between two runs that came to the same end:
// how long they took, and the name of the file that holds their output.
var volatile = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\d+(\.\d+)? ?(ms|s)\b|\d+\.log\b`)
})

// A trail holds a digest of each recent step: its calls and their results.
type trail [][sha256.Size]byte

// add records a step, and returns how many rounds of one cycle the trail now
// ends with. Work that repeats but gets new results is not a cycle.
func (t *trail) add(calls []chat.Call, results []chat.Message) (rounds int) {
	h := sha256.New()
	for i, c := range calls {
		fmt.Fprintf(h, "%s\x00%s\x00%s\x00", c.Name, c.Args, volatile().ReplaceAllString(results[i].Text, ""))
	}
	steps := append(*t, [sha256.Size]byte(h.Sum(nil)))
	*t = steps[max(0, len(steps)-maxCycle*stopRounds):]

	for length := 1; length <= min(maxCycle, len(steps)); length++ {
		cycle, n := steps[len(steps)-length:], 0
		for end := len(steps); end >= length && slices.Equal(steps[end-length:end], cycle); end -= length {
			n++
		}
		rounds = max(rounds, n)
	}
	return rounds
}
