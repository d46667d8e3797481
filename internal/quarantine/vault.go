package quarantine

import (
	"regexp"
	"strings"
)

// A reference needs no escape in JSON. Its expansion stands between two invisible
// characters, by which any replica knows it when it comes back.
const (
	referencePrefix, referenceSuffix = "[[text:", "]]"
	referenceDigits                  = 16
	referenceBytes                   = len(referencePrefix) + referenceDigits + len(referenceSuffix)

	// Opener begins expanded text.
	Opener = "\u2063"
	// Closer ends it.
	Closer = "\u2064"
	// These are their escapes in JSON and in Python.
	escapedOpener, escapedCloser = `\u2063`, `\u2064`
)

var (
	referencePattern = regexp.MustCompile(`\[\[text:[0-9a-f]{16}\]\]`)
	disarmer         = strings.NewReplacer(Opener, " ", Closer, " ", escapedOpener, "U+2063", escapedCloser, "U+2064", referencePrefix, "[[text ")
)

// inert returns text without anything that would end its expansion early, or be
// expanded in turn.
func inert(text string) string { return disarmer.Replace(text) }

// Vault is the references of one conversation. It is not safe for concurrent use.
type Vault struct {
	store *Store
	key   Key
	texts map[string]string
	// blocks indexes the texts of extractions, to know them without their marks.
	blocks    map[string]position
	unindexed []string
	// Hidden says that the model may know references that the request does not show.
	Hidden bool
	// room is the bytes that expansions may still add, and size those that it holds.
	room, size int
}

// NewVault returns an empty vault, whose expansions add up to at most room bytes.
func (s *Store) NewVault(key Key, room int) *Vault {
	return &Vault{store: s, key: key, texts: map[string]string{}, room: room}
}

// Add takes in the references of an extraction that the model reads.
func (v *Vault) Add(e *Extraction) {
	for _, reference := range referencePattern.FindAllString(e.Text, -1) {
		text, isReference := e.References[reference]
		if _, known := v.texts[reference]; !isReference || known {
			continue
		}
		v.keep(reference, text)
		v.unindexed = append(v.unindexed, text)
		v.store.notes.SetIfAbsent(v.key.sum("text", reference), text)
	}
}

func (v *Vault) keep(reference, text string) {
	v.texts[reference], v.size = text, v.size+entryOverhead+len(text)
}

// IsEmpty reports whether there is nothing to expand.
func (v *Vault) IsEmpty() bool { return len(v.texts) == 0 && !v.Hidden }

// Size returns roughly the bytes that the vault holds.
func (v *Vault) Size() int { return v.size }

// Exhausted reports whether a reference was left as it is for want of room.
func (v *Vault) Exhausted() bool { return v.room < 0 }

// spend returns the text of a reference, if it is known and there is room.
func (v *Vault) spend(reference string) (text string, ok bool) {
	if text, ok = v.texts[reference]; !ok && v.Hidden {
		text, ok = v.store.notes.GetIfPresent(v.key.sum("text", reference))
	}
	v.room -= len(text)
	return text, ok && v.room >= 0
}
