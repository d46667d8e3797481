package grid

import (
	"bytes"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"time"
)

const providerError = "The provider is busy."

// providerView is the provider's side of an exchange.
type providerView struct {
	arrived, served body
	header          http.Header
	// stalled says that the client never got the awaited text.
	stalled atomic.Bool
}

// dispatch is the stand-in for every provider.
func dispatch(w http.ResponseWriter, r *http.Request) {
	found, ok := exchanges.Load(r.Host)
	if !ok {
		http.Error(w, "no such exchange", http.StatusMisdirectedRequest)
		return
	}
	found.(*exchange).provide(w, r)
}

func (x *exchange) provide(w http.ResponseWriter, r *http.Request) {
	arrived, err := readBody(r.Header, r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		return
	}
	status, frames := x.compose(w.Header(), r, arrived)
	view := &providerView{arrived: arrived, header: r.Header}
	view.served.plain = bytes.Join(frames, nil)
	if x.gzip {
		w.Header().Set("Content-Encoding", "gzip")
		frames = compress(frames...)
	}
	view.served.wire = bytes.Join(frames, nil)
	x.provider.Store(view)

	if len(frames) == 1 {
		w.Header().Set("Content-Length", strconv.Itoa(len(frames[0])))
	}
	w.WriteHeader(status)
	for i, frame := range frames {
		if x.awaited != "" && i == len(frames)-1 {
			select {
			case <-x.flowed:
			case <-time.After(patience):
				view.stalled.Store(true)
			}
		}
		if _, err := w.Write(frame); err != nil {
			return // The filter has refused the rest.
		}
		w.(http.Flusher).Flush()
	}
}

func (x *exchange) compose(header http.Header, r *http.Request, arrived body) (status int, frames [][]byte) {
	header.Set("Content-Type", "application/json")
	if x.api.signsRequests && !hasValidSignature(r, arrived.wire) {
		header.Set("X-Amzn-Errortype", "InvalidSignatureException")
		return http.StatusForbidden, [][]byte{marshal(x.api.failure(http.StatusForbidden, "The signature does not match."))}
	}
	if x.failWith != 0 {
		header.Set("Retry-After", "0")
		header.Set("X-Amzn-Errortype", "ThrottlingException")
		return x.failWith, [][]byte{marshal(x.api.failure(x.failWith, providerError))}
	}
	content := reply{answer: x.respond(arrived.plain), request: arrived.plain, cut: x.cut}
	if !x.streamed {
		return http.StatusOK, [][]byte{x.api.whole(content)}
	}
	header.Set("Content-Type", x.api.streamType)
	frames = x.api.stream(content)
	if x.endAfter != "" {
		frames = frames[:1+slices.IndexFunc(frames, func(frame []byte) bool { return bytes.Contains(legible(frame), []byte(x.endAfter)) })]
	}
	return http.StatusOK, frames
}

// intoTokens cuts a text into deltas that are much shorter than a secret.
func intoTokens(text string) (tokens []string) {
	for token := range slices.Chunk([]rune(text), 9) {
		tokens = append(tokens, string(token))
	}
	return tokens
}
