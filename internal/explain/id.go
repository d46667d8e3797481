// Package explain leads from the records of a decision to what would change it.
package explain

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// An ID is taken from after a word that announces it, or else from anywhere but a fingerprint.
var idForms = []*regexp.Regexp{
	regexp.MustCompile(`decision(?:[-_ ]?id)?\W{1,4}([0-9a-f]{24})\b`),
	regexp.MustCompile(`(?:^|[^\w-])([0-9a-f]{24})\b`),
}

// FindID returns the decision's ID in text, which may be a whole error message. Errors
// do not quote text.
func FindID(text string) (string, error) {
	for _, form := range idForms {
		var ids []string
		for _, match := range form.FindAllStringSubmatch(strings.ToLower(text), -1) {
			ids = append(ids, match[1])
		}
		slices.Sort(ids)
		if ids = slices.Compact(ids); len(ids) == 1 {
			return ids[0], nil
		} else if len(ids) > 1 {
			return "", fmt.Errorf("the text has %d decision IDs; give one", len(ids))
		}
	}
	return "", errors.New(`the text has no decision ID: 24 hexadecimal digits, as in "(decision …)" or the header x-shield-decision-id`)
}
