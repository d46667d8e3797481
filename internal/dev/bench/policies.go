package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

const selectedPolicies = 3

// policyTemplate has a rule and Rego of its own, so that no two policies share their work.
const policyTemplate = `---
apiVersion: shieldmesh.io/v1alpha1
kind: ShieldPolicy
metadata: {name: team-%[1]d}
spec:
  hosts: [%[2]s]
  rules:
  - match: {types: [secret], tools: [deploy_%[1]d]}
    action: Block
  rego: |
    package shield

    block contains {"reason": "this model is retired"} if input.model == "retired-%[1]d"
`

// manyPolicies compares a filter that has only the selected policies with one that
// also has many for other hosts.
func (b *bench) manyPolicies(ctx context.Context, _ *experiment) (rows []row, err error) {
	dir, err := os.MkdirTemp("", "shieldmesh-bench")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	var contenders []*contender
	for i, count := range []int{selectedPolicies, b.policies} {
		c := &contender{name: fmt.Sprintf("%d policies", count), workload: b.workloads["chat"]}
		file := filepath.Join(dir, fmt.Sprintf("%d.yaml", i))
		if err := os.WriteFile(file, manifests(count), 0o600); err != nil {
			return nil, err
		}
		if c.target, err = b.start(ctx, c.name, file); err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, b.stop(c.name)) }()
		contenders = append(contenders, c)
	}
	if err := b.compare(ctx, contenders...); err != nil {
		return nil, err
	}
	few, many := contenders[0], contenders[1]
	if _, err := many.target.stack.AwaitDecision(ctx, "team-0", "team-1", "team-2"); err != nil {
		return nil, fmt.Errorf("the policies were not selected: %w", err)
	}
	return []row{{
		work:   fmt.Sprintf("a chat with %d policies loaded, %d of them selected", b.policies, selectedPolicies),
		format: "%.2f of 3 loaded", goal: atLeast(0.9), values: many.ratiosTo(few, throughput),
		note: fmt.Sprintf("CPU %s, with 3 %s; %.2f by all CPU", many.cpu(), few.cpu(), median(few.ratiosTo(many, totalTime))),
	}}, nil
}

func manifests(count int) (text []byte) {
	for i := range count {
		host := "127.0.0.1"
		if i >= selectedPolicies {
			host = fmt.Sprintf("team-%d.example.com", i)
		}
		text = fmt.Appendf(text, policyTemplate, i, host)
	}
	return text
}
