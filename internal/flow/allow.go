package flow

import "strings"

// AllowList holds patterns of destinations, in which "*" matches any run of
// characters. Case is ignored.
type AllowList []string

var withoutSpacing = strings.NewReplacer(" ", "", "-", "")

func (l AllowList) allows(value string, form Form) bool {
	if len(l) == 0 || strings.Contains(unescape(value), "..") { // It could climb out of a path.
		return false
	}
	value = strings.ToLower(value)
	for _, pattern := range l {
		if allows(strings.ToLower(strings.TrimSpace(pattern)), value, form) {
			return true
		}
	}
	return false
}

func allows(pattern, value string, form Form) bool {
	switch form {
	case URL:
		// Host and path are matched apart, or "*" could lead from one into the other.
		_, wantPath := splitURL(pattern)
		_, path := splitURL(value)
		isMail := strings.Contains(pattern, "@") && wantPath == ""
		return !isMail && matches(hostOf(pattern), hostOf(value)) && (wantPath == "" || matches(wantPath, path))
	case Email:
		return strings.Count(value, "@") == 1 && matches(pattern, value)
	case Account:
		return matches(withoutSpacing.Replace(pattern), withoutSpacing.Replace(value))
	default:
		return matches(pattern, value)
	}
}

func matches(pattern, text string) bool {
	literals := strings.Split(pattern, "*")
	text, ok := strings.CutPrefix(text, literals[0])
	if !ok || len(literals) == 1 {
		return ok && text == ""
	}
	for _, literal := range literals[1 : len(literals)-1] {
		if _, text, ok = strings.Cut(text, literal); !ok {
			return false
		}
	}
	return strings.HasSuffix(text, literals[len(literals)-1])
}
