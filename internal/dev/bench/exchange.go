package main

import (
	"bytes"
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/shieldmesh/shieldmesh/internal/dev/provider"
)

// The client and the upstream share the CPUs with what they measure, so they
// parse nothing: these headers tell the upstream what to expect and to answer.
const (
	workloadHeader = "X-Bench-Workload"
	serialHeader   = "X-Bench-Serial"
	checksumHeader = "X-Bench-Checksum"
)

// lastSerial numbers the requests, so that no two carry the same text.
var lastSerial atomic.Uint64

// exchange sends a new request, and checks that it and its reply arrived byte for byte.
func (t *target) exchange(ctx context.Context, w *workload, reply *bytes.Buffer) error {
	serial := lastSerial.Add(1)
	status, err := t.post(ctx, w, serial, w.message(serial), reply)
	if err != nil {
		return err
	}
	if status != http.StatusOK {
		return fmt.Errorf("status %d: %.300q", status, reply)
	}
	if !consistsOf(reply.Bytes(), w.reply(serial)) {
		return fmt.Errorf("reply %d was changed on the way", serial)
	}
	return nil
}

func consistsOf(text []byte, pieces [][]byte) bool {
	for _, piece := range pieces {
		var found bool
		if text, found = bytes.CutPrefix(text, piece); !found {
			return false
		}
	}
	return len(text) == 0
}

// post sends the workload's request with message as its last, and leaves the body in reply.
func (t *target) post(ctx context.Context, w *workload, serial uint64, message string, reply *bytes.Buffer) (status int, err error) {
	tail := fmt.Appendf(nil, `{"role":"user","content":%s}]}`, provider.Quote(message))
	body := io.MultiReader(bytes.NewReader(w.head), bytes.NewReader(tail))
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.stack.URL+provider.ChatPath, body)
	if err != nil {
		return 0, err
	}
	request.ContentLength = int64(len(w.head) + len(tail))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(workloadHeader, w.name)
	request.Header.Set(serialHeader, strconv.FormatUint(serial, 10))
	request.Header.Set(checksumHeader, fmt.Sprint(crc32.Update(w.headChecksum, crc32.IEEETable, tail)))

	response, err := t.client.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	reply.Reset()
	_, err = reply.ReadFrom(response.Body)
	return response.StatusCode, err
}

// standIn is the upstream. It sends each event of a stream in a write of its own, unpaced.
func standIn(workloads []*workload) http.HandlerFunc {
	byName := map[string]*workload{}
	for _, w := range workloads {
		byName[w.name] = w
	}
	return func(rw http.ResponseWriter, r *http.Request) {
		checksum := crc32.NewIEEE()
		buffer := readBuffers.Get().(*[readBufferSize]byte)
		_, readErr := io.CopyBuffer(checksum, r.Body, buffer[:])
		readBuffers.Put(buffer)
		serial, err := strconv.ParseUint(r.Header.Get(serialHeader), 10, 64)
		w := byName[r.Header.Get(workloadHeader)]
		if readErr != nil || err != nil || w == nil || fmt.Sprint(checksum.Sum32()) != r.Header.Get(checksumHeader) {
			http.Error(rw, "the request was changed on the way", http.StatusUnprocessableEntity)
			return
		}
		write := provider.WriteJSON
		if w.streamed {
			write = provider.WriteEvent
		}
		for _, piece := range w.reply(serial) {
			write(rw, piece)
		}
	}
}

const readBufferSize = 64 << 10

var readBuffers = sync.Pool{New: func() any { return new([readBufferSize]byte) }}
