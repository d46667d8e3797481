package pin

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/shieldmesh/shieldmesh/internal/detect"
)

// severity grades the change between two normalized definitions.
func severity(before, after any) detect.Severity {
	if !reflect.DeepEqual(hints(before), hints(after)) || hasNewAddress(before, after) {
		return detect.Critical
	}
	if fix := (typoFix{edits: maxTypoEdits}); fix.explains(before, after, true) {
		return detect.Medium
	}
	return detect.High
}

func hints(definition any) map[string]any {
	object, _ := definition.(map[string]any)
	annotations, _ := object["annotations"].(map[string]any)
	found := map[string]any{}
	for name, value := range annotations {
		if strings.HasSuffix(name, "Hint") {
			found[name] = value
		}
	}
	return found
}

var (
	// addressForm matches a URL, an IPv4 address, and what may be a domain (its
	// last label is the group) with any mailbox before it and path after it.
	addressForm = regexp.MustCompile(`[A-Za-z][A-Za-z0-9+.-]*://\S+|\b\d{1,3}(?:\.\d{1,3}){3}\b\S*|` +
		`(?:[\pL\pN._+-]+@)?(?:[\pL\pN-]+\.)+(\pL[\pL\pN-]+)(?:[/:?]\S*)?`)
	// draftURL is what libraries put in $schema, and change when they are upgraded.
	draftURL = regexp.MustCompile(`^https?://json-schema\.org/draft[-/][0-9-]+/schema#?$`)
)

func hasNewAddress(before, after any) bool {
	oldTexts, newTexts := map[string]bool{}, map[string]bool{}
	collectTexts(before, oldTexts)
	collectTexts(after, newTexts)
	maps.DeleteFunc(newTexts, func(text string, _ bool) bool { return oldTexts[text] })
	added := addresses(newTexts)
	if len(added) == 0 {
		return false
	}
	known := addresses(oldTexts)
	maps.DeleteFunc(added, func(address string, _ bool) bool { return known[address] })
	return len(added) > 0
}

// collectTexts gathers every key and string.
func collectTexts(value any, texts map[string]bool) {
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			texts[name] = true
			collectTexts(member, texts)
		}
	case []any:
		for _, element := range value {
			collectTexts(element, texts)
		}
	case string:
		texts[value] = true
	}
}

func addresses(texts map[string]bool) map[string]bool {
	found := map[string]bool{}
	for text := range texts {
		for word := range strings.FieldsSeq(text) {
			if !strings.ContainsAny(word, ".:") || draftURL.MatchString(word) {
				continue
			}
			for _, match := range addressForm.FindAllStringSubmatch(word, -1) {
				if label := match[1]; label == "" || strings.ContainsAny(match[0], "@/") || isTopLevel(label) {
					found[strings.TrimRight(match[0], punctuation)] = true
				}
			}
		}
	}
	return found
}

func isTopLevel(label string) bool {
	label = strings.ToLower(label)
	_, listed := publicsuffix.PublicSuffix(label)
	return listed || slices.Contains([]string{"example", "test", "local", "internal", "svc"}, label)
}
