package main

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/jsonvalue"
)

const (
	// contextRunes is how much unchanged text is shown on each side of a change.
	contextRunes = 60
	// spelledRunes is the longest change that is spelt in ASCII, since it may
	// only swap a letter for one that looks the same.
	spelledRunes = 8
)

var plainKey = regexp.MustCompile(`^[\w$-]+$`)

// change gathers lines that show where two normalized definitions differ. What
// has changed is never cut short: it is what the reader is asked to approve.
type change struct {
	lines []string
}

// describeChange takes a nil before for a definition that is new.
func describeChange(before, after any) []string {
	var c change
	if before == nil {
		c.whole("+", "", after)
	} else {
		c.compare("", before, after)
	}
	return c.lines
}

func (c *change) add(sign, path, text string) {
	c.lines = append(c.lines, sign+" "+strings.TrimPrefix(path+": ", ": ")+text)
}

// whole shows an object as a line for each of its members.
func (c *change) whole(sign, path string, value any) {
	object, _ := value.(map[string]any)
	if len(object) == 0 {
		c.add(sign, path, jsonvalue.Canonical(value))
	}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		c.whole(sign, memberPath(path, name), object[name])
	}
}

func memberPath(path, name string) string {
	// A long path is repeated on every line below it.
	const maxPathBytes = 256
	if len(path) > maxPathBytes {
		path = "…" + strings.ToValidUTF8(path[len(path)-maxPathBytes:], "")
	}
	if !plainKey.MatchString(name) {
		name = strconv.QuoteToASCII(name)
	}
	return strings.TrimPrefix(path+"."+name, ".")
}

func (c *change) compare(path string, before, after any) {
	switch old := before.(type) {
	case map[string]any:
		if object, ok := after.(map[string]any); ok {
			c.compareObjects(path, old, object)
			return
		}
	case []any:
		if list, ok := after.([]any); ok {
			c.compareLists(path, old, list)
			return
		}
	case string:
		if text, ok := after.(string); ok {
			c.compareTexts(path, []rune(old), []rune(text))
			return
		}
	}
	if jsonvalue.Canonical(before) != jsonvalue.Canonical(after) {
		c.whole("-", path, before)
		c.whole("+", path, after)
	}
}

func (c *change) compareObjects(path string, before, after map[string]any) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		old, wasThere := before[name]
		switch member, isThere := after[name]; {
		case !isThere:
			c.whole("-", memberPath(path, name), old)
		case !wasThere:
			c.whole("+", memberPath(path, name), member)
		default:
			c.compare(memberPath(path, name), old, member)
		}
	}
}

// compareLists shows the elements that have gone and come, or else the new order.
func (c *change) compareLists(path string, before, after []any) {
	gone, come := missingFrom(after, before), missingFrom(before, after)
	switch {
	case len(gone) == 1 && len(come) == 1 && gone[0] == come[0]:
		c.compare(fmt.Sprintf("%s[%d]", path, come[0]), before[gone[0]], after[come[0]])
	case len(gone)+len(come) > 0:
		for _, i := range gone {
			c.whole("-", fmt.Sprintf("%s[%d]", path, i), before[i])
		}
		for _, i := range come {
			c.whole("+", fmt.Sprintf("%s[%d]", path, i), after[i])
		}
	}
	if !slices.Equal(kept(before, gone), kept(after, come)) {
		c.whole("-", path, before)
		c.whole("+", path, after)
	}
}

// missingFrom returns the indexes of the elements that list lacks.
func missingFrom(list, elements []any) []int {
	has := make(map[string]bool, len(list))
	for _, element := range list {
		has[jsonvalue.Canonical(element)] = true
	}
	var missing []int
	for i, element := range elements {
		if !has[jsonvalue.Canonical(element)] {
			missing = append(missing, i)
		}
	}
	return missing
}

// kept returns the elements that are not at the sorted indexes.
func kept(list []any, indexes []int) []string {
	var rest []string
	for i, element := range list {
		if _, found := slices.BinarySearch(indexes, i); !found {
			rest = append(rest, jsonvalue.Canonical(element))
		}
	}
	return rest
}

func (c *change) compareTexts(path string, before, after []rune) {
	if slices.Equal(before, after) {
		return
	}
	shared, head, tail := min(len(before), len(after)), 0, 0
	for head < shared && before[head] == after[head] {
		head++
	}
	for head+tail < shared && before[len(before)-1-tail] == after[len(after)-1-tail] {
		tail++
	}
	c.add("-", path, excerpt(before, head, len(before)-tail))
	c.add("+", path, excerpt(after, head, len(after)-tail))
}

// excerpt quotes text[start:end] with what is around it.
func excerpt(text []rune, start, end int) string {
	from, to := max(start-contextRunes, 0), min(end+contextRunes, len(text))
	escape := func(quote func(string) string, part []rune) string {
		quoted := quote(string(part))
		return quoted[1 : len(quoted)-1]
	}
	quoteChange := strconv.Quote
	if end-start <= spelledRunes {
		quoteChange = strconv.QuoteToASCII
	}
	return strings.Repeat("…", min(from, 1)) + `"` + escape(strconv.Quote, text[from:start]) +
		escape(quoteChange, text[start:end]) + escape(strconv.Quote, text[end:to]) + `"` + strings.Repeat("…", min(len(text)-to, 1))
}
