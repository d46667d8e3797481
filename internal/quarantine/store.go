package quarantine

import (
	"context"
	"strings"

	"github.com/maypok86/otter/v2"

	"github.com/shieldmesh/shieldmesh/internal/cache"
)

const (
	maxCachedBytes = 32 << 20
	entryOverhead  = 256
)

// Store remembers extractions, within a bound. It is safe for concurrent use.
type Store struct {
	extractions cache.Of[digest, *Extraction]
	// notes holds the texts of references and the tools of calls, for requests whose
	// history is hidden.
	notes cache.Of[digest, string]
}

// NewStore returns an empty store.
func NewStore() *Store {
	return &Store{
		extractions: otter.Must(&otter.Options[digest, *Extraction]{
			MaximumWeight: maxCachedBytes, Weigher: func(_ digest, e *Extraction) uint32 { return uint32(e.size()) },
		}),
		notes: otter.Must(&otter.Options[digest, string]{
			MaximumWeight: maxCachedBytes / 2, Weigher: func(_ digest, text string) uint32 { return uint32(entryOverhead + len(text)) },
		}),
	}
}

// Job is one result to extract from.
type Job struct {
	chain Chain
	text  string
	// references are those that text holds, if it is an extraction itself.
	references map[string]string
	key        Key
	id         digest
}

// NewJob returns the job for a result's text. Equal jobs share one extraction.
func (k Key) NewJob(chain Chain, text string, references map[string]string) *Job {
	return &Job{chain: chain, text: text, references: references, key: k, id: k.sum("result", chain.identity(), text)}
}

// Known returns the extraction if it is at hand, or nil.
func (s *Store) Known(job *Job) *Extraction {
	e, _ := s.extractions.GetIfPresent(job.id)
	return e
}

// Extract returns the extraction, and has it made unless it is known or under way.
// An error means that a model could not be asked, and is not remembered. An answer
// that is of no use is, as [Failed].
func (s *Store) Extract(ctx context.Context, job *Job) (*Extraction, error) {
	return s.extractions.Get(ctx, job.id, otter.LoaderFunc[digest, *Extraction](func(ctx context.Context, _ digest) (*Extraction, error) {
		e := &Extraction{Text: job.text, References: job.references}
		for _, extractor := range job.chain {
			var err error
			if e, err = extractor.extract(ctx, job.key, e); err != nil {
				return nil, err
			}
			if e.Text == Failed {
				break
			}
		}
		e.Chain = job.chain.identity()
		return e, nil
	}))
}

// NoteCall remembers the tool of a call, for a result that comes without it. An ID
// that has been used for two tools names none.
func (s *Store) NoteCall(key Key, id, tool string) {
	const maxToolBytes = 256
	if id == "" || len(tool) > maxToolBytes {
		return
	}
	name := key.sum("call", id)
	if earlier, isNew := s.notes.SetIfAbsent(name, strings.Clone(tool)); !isNew && earlier != tool {
		s.notes.Set(name, "")
	}
}

// ToolOf returns the tool of a call that was noted, or "".
func (s *Store) ToolOf(key Key, id string) string {
	tool, _ := s.notes.GetIfPresent(key.sum("call", id))
	return tool
}
