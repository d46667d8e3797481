package scan

import "github.com/shieldmesh/shieldmesh/internal/surface"

// InjectionScore returns the embedded classifier's score for a text, from 0 to 1.
func (l *Library) InjectionScore(text string, on surface.Surface) float64 {
	return l.injection.Score(text, on)
}
