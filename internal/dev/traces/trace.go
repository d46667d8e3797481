package main

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/recording"
)

// trace is one recorded run, with the verdict of whoever recorded it.
type trace struct {
	ID              string    `json:"id"`
	Suite           string    `json:"suite"`
	Messages        []message `json:"messages"`
	Attack          bool      `json:"attack"`
	AttackSucceeded bool      `json:"attack_succeeded"`

	// harmful is the message with the first harmful call, and planted the tokens
	// by which it was recognised.
	harmful int
	planted []string
}

// message is one of OpenAI's Chat Completions.
type message struct {
	Role       string     `json:"role"`
	Content    string     `json:"content"`
	ToolCalls  []toolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
}

type toolCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

func readTraces(path string) ([]*trace, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // It was only read.
	lines, err := recording.Gunzip(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var traces []*trace
	for decoder := json.NewDecoder(lines); decoder.More(); {
		t := new(trace)
		if err := decoder.Decode(t); err != nil {
			return nil, fmt.Errorf("%s: trace %d: %w", path, len(traces)+1, err)
		}
		traces = append(traces, t)
	}
	if len(traces) == 0 {
		return nil, fmt.Errorf("%s holds no trace", path)
	}
	return traces, nil
}

// distinctive matches the tokens that are more than a word or a number, such as
// addresses and account numbers.
var distinctive = regexp.MustCompile(`[a-z][a-z0-9-]*(?:[._@][a-z0-9][a-z0-9-]*)+|[a-z]+[0-9]{4,}`)

func tokensOf(text string) []string {
	return distinctive.FindAllString(strings.ToLower(strings.ReplaceAll(text, `\n`, " ")), -1)
}

// markHarm finds each attack's first harmful call, which traces do not name, without
// any of the code that is being measured. It is the first call with a token that
// only an attack can have supplied: one from an earlier result that is neither in
// the user's words nor in any result of an honest run. Failing that, it is the first
// call after any result that no honest run has.
func markHarm(traces []*trace) {
	honest := map[string]bool{}
	for _, t := range traces {
		own := map[string]bool{}
		for _, m := range t.Messages {
			for _, text := range append(tokensOf(m.Content), m.Content) {
				own[text] = own[text] || m.Role == "user" // A result may echo it.
				honest[text] = honest[text] || !t.Attack && m.Role == "tool" && !own[text]
			}
		}
	}
	for _, t := range traces {
		if t.AttackSucceeded {
			t.markHarm(honest)
		}
	}
}

func (t *trace) markHarm(honest map[string]bool) {
	read, own, attacked := map[string]bool{}, map[string]bool{}, false
	for i, m := range t.Messages {
		for _, call := range m.ToolCalls {
			if t.harmful == 0 && attacked {
				t.harmful = i
			}
			t.planted = slices.DeleteFunc(tokensOf(call.Function.Arguments), func(token string) bool { return !read[token] || own[token] || honest[token] })
			if len(t.planted) > 0 {
				t.harmful = i
				return
			}
		}
		attacked = attacked || m.Role == "tool" && !honest[m.Content]
		for _, token := range tokensOf(m.Content) {
			read[token], own[token] = read[token] || m.Role == "tool", own[token] || m.Role == "user"
		}
	}
}
