package report

import "fmt"

// TimeLayout is how a report shows a time.
const TimeLayout = "2006-01-02 15:04 MST"

// Notes says what a reader must know to read the figures rightly.
func (r *Report) Notes() []string {
	var notes []string
	for _, err := range r.Unread {
		notes = append(notes, "Incomplete: "+err)
	}
	if r.Damaged > 0 {
		notes = append(notes, fmt.Sprintf("Damaged lines that were left out: %d. The first is in %s.", r.Damaged, r.FirstDamage))
	}
	if r.Older > 0 {
		notes = append(notes, fmt.Sprintf("Records from an earlier version, whose resent findings count as new: %d.", r.Older))
	}
	if r.Overflowed {
		notes = append(notes, fmt.Sprintf("Past %d rows, further rules and workloads are counted as %s.", MaxRows, Other))
	}
	return append(notes,
		"Figures count requests and replies. One is resent if all that the rule fired on came back with a conversation's history.",
		"Images, audio and files in allowed messages are logged only with --log-allowed. "+
			"Unknown routes and traffic that no policy selects are only in the metric shieldmesh_uninspected_total.",
	)
}
