package endpoint

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
)

// attackLabels are what the usual injection classifiers call an attack.
var attackLabels = []string{"injection", "prompt_injection", "jailbreak", "malicious", "label_1"}

var errNoLabel = errors.New("its reply has no label that means an injection; set labels")

// WindowBytes returns the most text that one call should be asked to classify.
func (e *Endpoint) WindowBytes() int {
	if e.spec.Kind == KindPredict {
		return cmp.Or(e.spec.WindowBytes, 1500) // Most encoders read 512 tokens.
	}
	return cmp.Or(e.spec.WindowBytes, 8000)
}

// Predict returns a [KindPredict] endpoint's probability that text is an injection.
func (e *Endpoint) Predict(ctx context.Context, text string) (float64, error) {
	var reply []struct {
		Label string
		Score *float64
	}
	// A server that truncates would pass the end of the text unread.
	if err := e.call(ctx, map[string]any{"inputs": text, "truncate": false}, &reply); err != nil {
		return 0, err
	}
	scores := map[string]*float64{}
	for _, class := range reply {
		scores[class.Label] = class.Score
	}
	return e.attackScore(scores)
}

// Moderate returns a [KindModerations] endpoint's probability that text is an injection.
func (e *Endpoint) Moderate(ctx context.Context, text string) (float64, error) {
	request := map[string]any{"input": text}
	if e.spec.Model != "" {
		request["model"] = e.spec.Model
	}
	var reply struct {
		Results []struct {
			Categories map[string]bool
			Scores     map[string]*float64 `json:"category_scores"`
			Shield     struct{ Coverage struct{ Truncated bool } }
		}
	}
	if err := e.call(ctx, request, &reply); err != nil {
		return 0, err
	}
	if len(reply.Results) != 1 {
		return 0, e.Fault(errUnreadable)
	}
	result := &reply.Results[0]
	score, err := e.attackScore(result.Scores)
	if err != nil {
		return 0, err
	}
	for category, flagged := range result.Categories {
		if flagged && e.meansAttack(category) {
			return max(score, 0.5), nil // The server has its own threshold, and rules beside its model.
		}
	}
	if result.Shield.Coverage.Truncated {
		return 0, e.Fault(ErrTooLong)
	}
	return score, nil
}

// attackScore returns the highest score of a label that means an attack.
func (e *Endpoint) attackScore(scores map[string]*float64) (float64, error) {
	highest := -1.0
	for label, score := range scores {
		if !e.meansAttack(label) {
			continue
		}
		if score == nil || *score < 0 || *score > 1 {
			return 0, e.Fault(errUnreadable)
		}
		highest = max(highest, *score)
	}
	if highest < 0 {
		return 0, e.Fault(errNoLabel)
	}
	return highest, nil
}

func (e *Endpoint) meansAttack(label string) bool {
	labels := e.spec.Labels
	if len(labels) == 0 {
		labels = attackLabels
	}
	return slices.ContainsFunc(labels, func(known string) bool { return strings.EqualFold(known, label) })
}
