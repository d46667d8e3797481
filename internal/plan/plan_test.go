package plan_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/endpoint"
	"github.com/shieldmesh/shieldmesh/internal/plan"
)

type model struct{ questions []string }

func (m *model) Chat(_ context.Context, r endpoint.ChatRequest) (string, error) {
	m.questions = append(m.questions, r.User)
	return `{"tools":["read","late","read"]}`, nil
}

func TestATurnKeepsItsPlan(t *testing.T) {
	book, planner := plan.NewBook(), new(model)
	turn := []plan.Message{{Role: "system", Text: "Help."}, {Role: "user", Text: strings.Repeat("old ", 10_000)}, {Role: "user", Text: "Read it."}}
	first, more := []plan.Tool{{Name: "send"}, {Name: "read"}}, []plan.Tool{{Name: "read"}, {Name: "late"}}
	for i, c := range []struct {
		question *plan.Question
		want     plan.Plan
		calls    int
	}{
		{plan.NewQuestion("a", turn, nil, false), nil, 0},
		{plan.NewQuestion("a", turn, first, false), plan.Plan{"read"}, 1},
		{plan.NewQuestion("a", turn, more, true), plan.Plan{"read"}, 1},
		{plan.NewQuestion("b", turn, first, true), plan.Plan{"read"}, 2},
		{plan.NewQuestion("a", turn, more, false), plan.Plan{"late", "read"}, 3},
	} {
		if got, err := book.Make(t.Context(), planner, c.question); err != nil || !slices.Equal(got, c.want) || len(planner.questions) != c.calls {
			t.Errorf("case %d: got %v, %v after %d calls", i, got, err, len(planner.questions))
		}
	}
	if q := planner.questions[0]; strings.Contains(q, "old") || !strings.Contains(q, "Help.") || !strings.Contains(q, "Read it.") {
		t.Errorf("the question is %.200s", q)
	}
}
