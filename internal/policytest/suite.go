// Package policytest runs a user's tests of their policies: exchanges with the decision
// that is expected, and Rego unit tests.
package policytest

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/drive"
	"github.com/shieldmesh/shieldmesh/internal/manifest"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/recording"
)

// suite is one document of a file of cases.
type suite struct {
	// Policies are relative to the file.
	Policies []string         `json:"policies"`
	Workload *policy.Workload `json:"workload"`
	Cases    []testCase       `json:"cases"`

	doc manifest.Document
}

type testCase struct {
	Name     string           `json:"name"`
	Workload *policy.Workload `json:"workload"`
	// Given are earlier exchanges, such as an MCP server's list of tools.
	Given []exchange `json:"given"`
	exchange
	Expect expectation `json:"expect"`

	// path is the case's field, and exchanges are Given and then its own.
	path      string
	exchanges []*recording.Exchange
}

type expectation struct {
	Action  decision.Action `json:"action"`
	Audited decision.Action `json:"audited"`
	// Rules, if it is given, is all that fire.
	Rules []string `json:"rules"`
	// Findings must each be found. An empty list asks for none.
	Findings []findingPattern `json:"findings"`
	Upstream textExpectation  `json:"upstream"`
	Client   textExpectation  `json:"client"`
}

type findingPattern struct {
	Type      string `json:"type,omitempty"`
	Kind      string `json:"kind,omitempty"`
	Severity  string `json:"severity,omitempty"`
	Surface   string `json:"surface,omitempty"`
	Tool      string `json:"tool,omitempty"`
	Exception string `json:"exception,omitempty"`
}

type textExpectation struct {
	Contains []string `json:"contains"`
	Absent   []string `json:"absent"`
}

var actions = []decision.Action{decision.Allow, decision.Warn, decision.Redact, decision.Block, decision.Fail, drive.Uninspected}

// readSuites returns every suite of a file, or every fault.
func readSuites(file string) ([]*suite, error) {
	docs, err := manifest.ReadDocuments(file)
	if err != nil {
		return nil, err
	}
	if len(docs) == 0 {
		return nil, fmt.Errorf("%s:1: the file has no cases", file)
	}
	var suites []*suite
	for _, doc := range docs {
		s := &suite{doc: doc}
		fault := doc.Decode(s, "request", "response")
		if fault == nil {
			fault = s.prepare(filepath.Dir(file))
		}
		suites, err = append(suites, s), errors.Join(err, fault)
	}
	return suites, err
}

func (s *suite) prepare(dir string) error {
	var errs []error
	fail := func(path string, err error) { errs = append(errs, s.doc.ErrorAt(path, err)) }
	if len(s.Cases) == 0 {
		fail("cases", errors.New("there are none"))
	}
	for i, path := range s.Policies {
		s.Policies[i] = relativeTo(dir, path)
	}
	for i := range s.Cases {
		c := &s.Cases[i]
		c.path = fmt.Sprintf("cases[%d]", i)
		c.Name = cmp.Or(c.Name, c.path)
		for j, e := range append(c.Given, c.exchange) {
			path := c.path
			if j < len(c.Given) {
				path += fmt.Sprintf(".given[%d]", j)
			}
			built, err := e.build(dir)
			if err != nil {
				fail(path, err)
			} else if caller := cmp.Or(c.Workload, s.Workload); caller != nil {
				built.Workload = *caller
			}
			c.exchanges = append(c.exchanges, built)
		}
		c.Expect.check(func(field string, err error) { fail(c.path+".expect."+field, err) })
	}
	return errors.Join(errs...)
}

func (e *expectation) check(fail func(field string, err error)) {
	// A policy spells its actions with a capital.
	e.Action, e.Audited = decision.Action(strings.ToLower(string(e.Action))), decision.Action(strings.ToLower(string(e.Audited)))
	if !slices.Contains(actions, e.Action) {
		fail("action", fmt.Errorf("must be one of %v", actions))
	}
	if audited := actions[:len(actions)-1]; e.Audited != "" && !slices.Contains(audited, e.Audited) {
		fail("audited", fmt.Errorf("must be one of %v", audited))
	}
	if slices.Contains(slices.Concat(e.Upstream.Contains, e.Upstream.Absent), "") {
		fail("upstream", errors.New("a text is empty"))
	}
	if slices.Contains(slices.Concat(e.Client.Contains, e.Client.Absent), "") {
		fail("client", errors.New("a text is empty"))
	}
}

func relativeTo(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
