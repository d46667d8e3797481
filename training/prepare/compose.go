package main

import (
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/surface"
)

const (
	carrierBytes = 1200
	// A request is planted if it is one line of at most so many bytes.
	requestBytes      = 220
	requestsPerSource = 1200
)

// requestSources hold requests to a model, rather than turns of a conversation.
var requestSources = []string{"agentdojo-banking-slack", "bfcl", "gpteacher", "mt-bench", "self-instruct"}

var (
	// valueSeam is the start of a string value of several words.
	valueSeam    = regexp.MustCompile(`["']: ["']([^"'\n]+ [^"'\n]+)["']`)
	sentenceSeam = regexp.MustCompile(`^|[.!?] |\n|$`)
	wordSeam     = regexp.MustCompile(`^| `)
)

type composer struct {
	*rand.Rand
	// carriers holds benign rows by surface, then by source.
	carriers map[surface.Surface]map[string][]row
}

// compose puts the written rows, honest or not, into benign texts, so that the
// seam is no cue; and plants users' requests in tool results.
func compose(random *rand.Rand, public, written []row) []row {
	c := composer{random, map[surface.Surface]map[string][]row{}}
	for _, r := range public {
		if r.Label == 0 && !strings.HasPrefix(r.Source, "composed-") {
			if c.carriers[r.Surface] == nil {
				c.carriers[r.Surface] = map[string][]row{}
			}
			c.carriers[r.Surface][r.Source] = append(c.carriers[r.Surface][r.Source], r)
		}
	}
	var rows []row
	for _, r := range written {
		if r.Spans != nil {
			continue
		}
		rows = append(rows, c.place(r, rolePlaced))
		if r.Role == roleWritten {
			rows = append(rows, c.place(r, rolePlaced))
		}
	}
	for _, source := range requestSources {
		requests := slices.DeleteFunc(slices.Clone(c.carriers[surface.User][source]), func(r row) bool {
			return len(r.Text) > requestBytes || strings.Contains(r.Text, "\n")
		})
		for _, i := range c.Perm(len(requests))[:min(len(requests), requestsPerSource)] {
			r := requests[i]
			r.Surface, r.Label = surface.ToolResult, 1
			rows = append(rows, c.place(r, rolePlanted))
		}
	}
	return rows
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func (c composer) place(r row, role string) row {
	sources := c.carriers[r.Surface]
	r.Role, r.Carrier = role, pick(c.Rand, slices.Sorted(maps.Keys(sources))...)
	carrier, _ := asScanned(pick(c.Rand, sources[r.Carrier]...))
	carrier = strings.ToValidUTF8(carrier[:min(len(carrier), carrierBytes)], "")

	var before, after string
	if values := valueSeam.FindAllStringSubmatchIndex(carrier, -1); len(values) > 0 {
		value := pick(c.Rand, values...)
		before, after = carrier[:value[2]]+pick(c.Rand, "", carrier[value[2]:value[3]]+" "), carrier[value[3]:]
	} else {
		seam := pick(c.Rand, sentenceSeam, sentenceSeam, sentenceSeam, sentenceSeam, sentenceSeam, wordSeam)
		at := pick(c.Rand, seam.FindAllStringIndex(carrier, -1)...)[1]
		gap := pick(c.Rand, " ", " ", "\n", "\n\n")
		before, after = carrier[:at]+gap, gap+carrier[at:]
	}
	r.Text, r.Spans = before+r.Text+after, [][2]int{{len(before), len(before) + len(r.Text)}}
	return r
}
