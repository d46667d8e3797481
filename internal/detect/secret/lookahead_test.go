package secret

import (
	"strings"
	"testing"
)

func TestLanesGiveTheStatesOfOnePass(t *testing.T) {
	trigger := detector(t).trigger
	texts := craftedTexts(t, 2*blockBytes)
	texts["prose"] = fill(prose, 2*blockBytes)
	texts["a state that lasts"] = "\x1b[" + strings.Repeat("1;", blockBytes) + "msk-"
	for name, text := range texts {
		for length := 1; length <= min(len(text), 2*blockBytes+8); length += 1 + length/16 {
			ahead := lookahead{trigger: trigger, text: text[:length]}
			for state, i := trigger.start, 0; i < length; i++ {
				got, _ := ahead.seek(state, i, i+1)
				want, _ := trigger.seek(state, text[:i+1], i)
				if got != want {
					t.Fatalf("%s, %d bytes: state %d after byte %d, want %d", name, length, got, i, want)
				}
				state = want % hitFlag
			}
		}
	}
}
