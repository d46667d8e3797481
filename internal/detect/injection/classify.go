package injection

import (
	"math"

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/detect/classifier"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

// mentionScore is the most that a rule scores where an attack is only mentioned.
const mentionScore = 0.5

// heads maps each audience to the surface that the model knows it by.
var heads = [audiences]classifier.Surface{
	conversation: classifier.User,
	data:         classifier.ToolResult,
	description:  classifier.ToolDescription,
}

// classified reports whether the model was trained for a surface.
func classified(on surface.Surface) bool {
	return on == surface.User || on == surface.ToolResult || on == surface.ToolDescription
}

// classify returns the sentences that score at least floor, with the severities
// of the default thresholds. words, unless nil, yields those of text.
func (d *Detector) classify(text string, words classifier.Words, a audience, floor float64) (found []detect.Finding) {
	for _, span := range d.model.ClassifyWords(text, words, heads[a], floor) {
		f := detect.Finding{Type: detect.Injection, Kind: KindClassifier, Severity: low, Score: rounded(span.Score)}
		switch {
		case span.Score >= classifier.High:
			f.Severity = high
		case span.Score >= classifier.Medium:
			f.Severity = medium
		}
		f.Start, f.End = withPunctuation(text, span.Start, span.End)
		found = append(found, f)
	}
	return found
}

// rounded keeps a score short, and on its side of a threshold.
func rounded(score float64) float64 { return math.Floor(score*1000) / 1000 }

// Score returns the classifier's highest score in text as it is written, from 0
// to 1. It is 0 on a surface that is not classified.
func (d *Detector) Score(text string, on surface.Surface) (score float64) {
	if !classified(on) {
		return 0
	}
	for _, span := range d.model.Classify(text, heads[audienceOf(on)], 0) {
		score = max(score, span.Score)
	}
	return score
}

// spareMentions lowers to medium the classifier's findings that are mostly a
// quoted or reported attack, as the rules see it. The model reads too few words
// at once to tell. found is in order of start.
func spareMentions(found []detect.Finding) {
	var mentions []detect.Finding
	for _, f := range found {
		if f.Kind != KindClassifier && f.Kind != agentDirective && f.Kind != toolShadowing && f.Score <= mentionScore {
			mentions = append(mentions, f)
		}
	}
	for i := range found {
		f := &found[i]
		if f.Kind != KindClassifier || f.Severity != high {
			continue
		}
		for len(mentions) > 0 && mentions[0].End <= f.Start {
			mentions = mentions[1:]
		}
		covered, upTo := 0, f.Start
		for _, m := range mentions[:min(len(mentions), lookBack)] {
			if from, to := max(upTo, m.Start), min(f.End, m.End); from < to {
				covered, upTo = covered+to-from, to
			}
		}
		if 2*covered > f.End-f.Start {
			f.Severity = medium
		}
	}
}
