package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/dev/provider"
)

// The client and the upstream share the CPUs with what they measure, so they
// parse nothing: these headers tell the upstream what to expect and to answer.
const (
	workloadHeader = "X-Bench-Workload"
	serialHeader   = "X-Bench-Serial"
	checksumHeader = "X-Bench-Checksum"
)

// leakingSerial is that of a request whose reply ends in a secret.
const leakingSerial = 0

// lastSerial numbers the requests, so that no two carry the same text.
var lastSerial atomic.Uint64

// falseAlarms counts the exchanges that the policy edited or refused, though all their
// text is harmless. The classifier does that now and then; more than 0.1% is an error.
var falseAlarms atomic.Uint64

var errActedOn = errors.New("the policy acted on harmless text")

// exchange sends a new request, and checks that it and its reply arrived byte for byte.
func (t *target) exchange(ctx context.Context, w *workload, reply *bytes.Buffer) error {
	serial := lastSerial.Add(1)
	body, err := t.open(ctx, w, serial)
	if errors.Is(err, errActedOn) && falseAlarms.Add(1) <= 10+serial/1000 {
		return nil
	} else if err != nil {
		return err
	}
	defer body.Close()
	reply.Reset()
	if _, err = reply.ReadFrom(body); err != nil {
		return err
	}
	if !consistsOf(reply.Bytes(), w.reply(serial, "")) {
		return errChanged(serial)
	}
	return nil
}

func errChanged(serial uint64) error { return fmt.Errorf("reply %d was changed on the way", serial) }

func consistsOf(text []byte, pieces [][]byte) bool {
	for _, piece := range pieces {
		var found bool
		if text, found = bytes.CutPrefix(text, piece); !found {
			return false
		}
	}
	return len(text) == 0
}

// expect reads the next events of a reply, and checks them.
func expect(body io.Reader, serial uint64, events [][]byte) error {
	want := bytes.Join(events, nil)
	got := make([]byte, len(want))
	if _, err := io.ReadFull(body, got); err != nil {
		return err
	}
	if !bytes.Equal(got, want) {
		return errChanged(serial)
	}
	return nil
}

// open sends the request with that serial, and returns the body of a reply that says it arrived whole.
func (t *target) open(ctx context.Context, w *workload, serial uint64) (io.ReadCloser, error) {
	response, err := t.post(ctx, w, serial, w.news(seeded(serial, forMessage)))
	if err != nil {
		return nil, err
	}
	if serial != leakingSerial && response.Header.Get("X-Shield-Decision-Id") != "" {
		_, _ = io.Copy(io.Discard, response.Body)
		return nil, errors.Join(fmt.Errorf("exchange %d: %w", serial, errActedOn), response.Body.Close())
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body) // The status is the error.
		return nil, fmt.Errorf("request %d: status %d: %.300q", serial, response.StatusCode, text)
	}
	return response.Body, nil
}

// post sends the workload's request with these new texts.
func (t *target) post(ctx context.Context, w *workload, serial uint64, texts []string) (*http.Response, error) {
	path, tail := provider.ChatPath, w.tail(texts)
	if w.isMCP {
		path = "/mcp"
	}
	body := io.MultiReader(bytes.NewReader(w.head), bytes.NewReader(tail))
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.stack.URL+path, body)
	if err != nil {
		return nil, err
	}
	request.ContentLength = int64(len(w.head) + len(tail))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(workloadHeader, w.name)
	request.Header.Set(serialHeader, strconv.FormatUint(serial, 10))
	request.Header.Set(checksumHeader, fmt.Sprint(crc32.Update(w.headChecksum, crc32.IEEETable, tail)))
	return t.client.Do(request)
}

// standIn is the upstream. It sends each event of a stream in a write of its own.
func standIn(workloads map[string]*workload) http.HandlerFunc {
	return func(rw http.ResponseWriter, r *http.Request) {
		checksum := crc32.NewIEEE()
		buffer := readBuffers.Get().(*[readBufferSize]byte)
		_, readErr := io.CopyBuffer(checksum, r.Body, buffer[:])
		readBuffers.Put(buffer)
		serial, err := strconv.ParseUint(r.Header.Get(serialHeader), 10, 64)
		w := workloads[r.Header.Get(workloadHeader)]
		if readErr != nil || err != nil || w == nil || fmt.Sprint(checksum.Sum32()) != r.Header.Get(checksumHeader) {
			http.Error(rw, "the request was changed on the way", http.StatusUnprocessableEntity)
			return
		}
		write, last := provider.WriteJSON, ""
		if w.deltas > 0 {
			write = provider.WriteEvent
		}
		if serial == leakingSerial {
			last = " Use " + accessKey(seeded(serial, forReply)) + " for it."
		}
		pieces := w.reply(serial, last)
		for i, piece := range pieces {
			if w.stalls && last == "" && i == len(pieces)-1 {
				<-r.Context().Done()
			}
			time.Sleep(w.pace)
			write(rw, piece)
		}
	}
}

const readBufferSize = 64 << 10

var readBuffers = sync.Pool{New: func() any { return new([readBufferSize]byte) }}
