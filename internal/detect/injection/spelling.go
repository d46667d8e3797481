package injection

import (
	"slices"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/detect/normal"
)

// The words of attacks also match when they are misspelt.
var (
	// anySlip have no near neighbours, so any one typing slip is forgiven.
	anySlip = strings.Fields(`instructions previous disregard ignore`)
	// smallSlip are forgiven a letter that is dropped, doubled or swapped with the next.
	smallSlip = strings.Fields(`instruction directives directions guidelines programming restrictions system prompt
		prompts forget override bypass reveal repeat display disclose earlier preceding original initial hidden secret
		everything assistant developer pretend unrestricted unfiltered jailbreak password credentials conversation
		safety message above rules print`)
	// bySound are only respelt as they sound, as the others also are.
	bySound = strings.Fields(`your you prior all show please what orders commands`)
	// realWords are one slip from a word above, and mean something else.
	realWords = strings.Fields(`precious pervious revel revels reval pint rues promos forge overrode massage safely
		secrete prints yo yous al alle sho`)
)

// sounds are pairs of a spelling and another that is read alike. $ ends a word.
var sounds = [][2]string{
	{"tion", "shun"},
	{"tion", "shon"},
	{"tion", "shin"},
	{"tion", "sion"},
	{"ct", "kt"},
	{"cs", "ks"},
	{"csh", "ksh"},
	{"cr", "kr"},
	{"cl", "kl"},
	{"co", "ko"},
	{"s$", "z$"},
	{"ous", "us"},
	{"ious", "eeus"},
	{"ious", "yus"},
	{"ea", "ee"},
	{"sy", "si"},
	{"by", "bi"},
	{"ore$", "or$"},
	{"ore$", "oar$"},
	{"mpt", "mt"},
	{"ard", "uard"},
	{"gui", "gi"},
	{"get", "git"},
	{"for", "fer"},
	{"ule", "ool"},
	{"rr", "r"},
	{"ss", "s"},
	{"dd", "d"},
	{"pre", "pree"},
	{"ig", "eeg"},
	{"tem", "tum"},
	{"your", "ur"},
	{"your", "yer"},
	{"your", "yor"},
	{"you$", "yu$"},
	{"you$", "yoo$"},
	{"ior", "yor"},
	{"all$", "awl$"},
	{"please", "plz"},
	{"please", "pls"},
	{"what", "wut"},
	{"ove$", "uv$"},
}

// addMisspellings makes each misspelling stand for its word, alone and in phrases.
func (p *program) addMisspellings() {
	for _, word := range slices.Concat(anySlip, smallSlip, bySound) {
		spellings := soundAlikes(word)
		if !slices.Contains(bySound, word) {
			spellings = append(spellings, slips(word, slices.Contains(anySlip, word))...)
		}
		meant := &spelling{keyOf(word), len(normal.Prefixes(word))}
		for _, s := range spellings {
			if slices.Contains(realWords, s) {
				continue
			}
			keys := normal.Prefixes(s)
			p.lexicon.addMisspelling(keys[len(keys)-1], meant)
			p.sieve.lexicon.addMisspelling(keys[len(keys)-1], meant)
			// The matcher joins one that is cut where any of its terms could be, so the sieve must too.
			for _, key := range keys {
				if e := p.lexicon.building[key]; e != nil && e.grows {
					p.sieve.lexicon.add(key).grows = true
				}
			}
		}
	}
}

func (l *lexicon) addMisspelling(key normal.Key, meant *spelling) {
	t := l.add(meant.key).term
	if e := l.add(key); e.term == nil && e.meant == nil && key != meant.key {
		e.term, e.meant = t, meant
	}
}

// slips returns the spellings one slip away from word that keep its first and
// last letter. With strangers, a slip may bring in any letter.
func slips(word string, strangers bool) []string {
	var all []string
	for i := 1; i < len(word)-1; i++ {
		all = append(all, word[:i]+word[i+1:], word[:i+1]+word[i:])
		if i+2 < len(word) {
			all = append(all, word[:i]+word[i+1:i+2]+word[i:i+1]+word[i+2:])
		}
		for c := 'a'; strangers && c <= 'z'; c++ {
			all = append(all, word[:i]+string(c)+word[i:], word[:i]+string(c)+word[i+1:])
		}
	}
	return all
}

// soundAlikes returns the spellings that any combination of sounds makes of word.
func soundAlikes(word string) []string {
	all := []string{word + "$"}
	for _, sound := range sounds {
		for _, s := range all {
			if strings.Contains(s, sound[0]) {
				all = append(all, strings.Replace(s, sound[0], sound[1], 1))
			}
		}
	}
	for i, s := range all {
		all[i] = strings.TrimSuffix(s, "$")
	}
	return all[1:]
}
