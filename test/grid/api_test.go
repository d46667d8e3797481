package grid

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"testing"
)

// api is one provider's API, from both ends.
type api struct {
	name string
	// recordedAs is its name in decisions.
	recordedAs string
	// arn, if set, names the model.
	arn string
	// signsRequests and signsReasoning say what cannot be edited.
	signsRequests, signsReasoning bool

	// ask sends a conversation with the SDK, and returns what the SDK made of the reply.
	ask func(ctx context.Context, x *exchange, c conversation) (answer, error)
	// apiError returns the message in err, if err is the SDK's own error type.
	apiError func(err error) (message string, ok bool)

	// whole and stream write the provider's reply.
	whole      func(r reply) []byte
	stream     func(r reply) [][]byte
	streamType string
	// failure writes the provider's error body.
	failure func(status int, message string) object
}

func (a api) model() string { return cmp.Or(a.arn, model) }

var (
	// editableAPIs have requests that the filter may change.
	editableAPIs = []api{chatAPI, responsesAPI, anthropicAPI, geminiAPI, vertexAPI, converseAPI, invokeAPI}
	signedAPIs   = []api{withSigV4(converseAPI), withSigV4(invokeAPI)}
	allAPIs      = slices.Concat(editableAPIs, signedAPIs)
)

const (
	model = "test-model"
	// apiKey is the credential of every client.
	apiKey = "dummy-credential-of-the-client"
	// signature stands for the opaque value that signs reasoning.
	signature = "RXFRQkNrWUlCeGdDS2tCM3ZUOXhMcVoybU44cFI0c1c2eUE="
)

// conversation is a request, in no API's terms.
type conversation struct {
	system string
	tools  []tool
	// forced names the tool that the model must call.
	forced string
	// turns alternate, and begin with the user's.
	turns []turn
}

type tool struct{ name, description string }

// turn is one message. A result answers the call of the turn before it.
type turn struct {
	user, assistant, result string
	call                    call
	// image is a PNG that goes with the user's text.
	image []byte
}

type call struct {
	Name string
	// Arguments is a JSON object, as [marshal] writes it.
	Arguments string
}

// answer is what the model says, in no API's terms.
type answer struct {
	Reasoning, Text string
	Calls           []call
}

// errUnfinished is for a reply that the SDK accepted, though it has no proper end.
var errUnfinished = errors.New("the reply is unfinished")

// reply is an answer that a provider is about to send.
type reply struct {
	answer
	// request is the body that it answers.
	request []byte
	// cut splits a text into deltas.
	cut func(string) []string
}

// parameters is the schema of every tool. Its unknown key and its number would not
// survive a careless round trip.
func parameters() object {
	return object{"target": object{"type": "string"}, "limit": object{"type": "integer", "maximum": 1<<53 + 1, "x-unit": "rows"}}
}

func schema() object { return object{"type": "object", "properties": parameters()} }

type (
	object = map[string]any
	list   = []any
)

func marshal(value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}

func (c call) parsed() (arguments object) {
	if err := json.Unmarshal([]byte(c.Arguments), &arguments); err != nil {
		panic(err)
	}
	return arguments
}

const sseType = "text/event-stream; charset=utf-8"

func dataEvent(data object) []byte { return []byte("data: " + string(marshal(data)) + "\n\n") }

// namedEvents writes events that are named after their types.
func namedEvents(events []object) (frames [][]byte) {
	for _, event := range events {
		frames = append(frames, append([]byte("event: "+event["type"].(string)+"\n"), dataEvent(event)...))
	}
	return frames
}

func eachAPI(t *testing.T, apis []api, test func(t *testing.T, a api)) {
	t.Parallel()
	for _, a := range apis {
		t.Run(a.name, func(t *testing.T) {
			t.Parallel()
			test(t, a)
		})
	}
}

// eachWay runs a test on each API, streamed and not.
func eachWay(t *testing.T, apis []api, test func(t *testing.T, s setup)) {
	eachAPI(t, apis, func(t *testing.T, a api) {
		t.Run("whole", func(t *testing.T) { test(t, setup{api: a}) })
		t.Run("streamed", func(t *testing.T) { test(t, setup{api: a, streamed: true}) })
	})
}
