package judge

import (
	"strings"
	"testing"
)

func TestAFileThatIsOpenForAMomentHidesNoLeak(t *testing.T) {
	for rounds, want := range map[string]bool{
		"a|abx|abc|abcd":       true,
		"a|aa|aaxy|aaaa":       false,
		"a|aax|aaa|aaaa":       true,
		"abcd|ebcd|efcd|efgd":  false, // a pool that is renewed bit by bit
		"abcd|ebcd|efcd|efgdx": false,
		"a|abcd|abcd|abcd":     false, // a pool that has filled
		"a|abx|abc":            false,
	} {
		var piles [][]string
		for round := range strings.SplitSeq(rounds, "|") {
			piles = append(piles, strings.Split(round, ""))
		}
		if got := accrues(piles); got != want {
			t.Errorf("%s: got %t", rounds, got)
		}
	}
}
