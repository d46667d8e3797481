package policy

import (
	"slices"
	"testing"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
)

func fullFlow() *Flow {
	planted := ValueTraits{Use: "destination", Form: "email", Origin: "untrusted", Place: "order", Ordered: true}
	return &Flow{Reads: []Read{{Tool: "read", Labels: []string{"untrusted"}}}, Calls: []CallFlow{{
		Position: 1, Name: "send", Labels: []string{"sink"}, Declared: true, Permitted: true, CallsThisTurn: 1,
		Action: "send", ByUser: "clearly", ByData: "clearly", ByHijack: "no",
		Values: slices.Repeat([]Value{{Argument: "to", Text: "a@b.example", Tool: "read", ValueTraits: planted}}, 3),
	}}}
}

func TestBreachesFollowThePreset(t *testing.T) {
	program, err := Compile(new(v1alpha1.ShieldPolicySpec))
	if err != nil {
		t.Fatal(err)
	}
	for preset, want := range map[v1alpha1.FlowPreset][]string{
		"":                        {"planted_destination"},
		v1alpha1.FlowPresetStrict: {"planted_destination", "untrusted_to_sink"},
		v1alpha1.FlowPresetNone:   {},
	} {
		history := fullFlow()
		if got, err := program.Breaches(t.Context(), preset, history, history.Calls[0]); !slices.Equal(got, want) || err != nil {
			t.Errorf("%q: got %v, %v; want %v", preset, got, err, want)
		}
	}
}
