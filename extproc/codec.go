package extproc

import (
	"fmt"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"
)

// codec is gRPC's protobuf codec with a finer buffer pool. The stock pool has no
// size between 32 KiB and 1 MiB, and clears the whole MiB for every chunk of a body.
type codec struct{ pool mem.BufferPool }

func newCodec() codec {
	var sizes []int
	for size := 256; size <= 4<<20; size *= 2 {
		sizes = append(sizes, size+size/8) // A chunk is a power of two, and its message a little more.
	}
	return codec{mem.NewTieredBufferPool(sizes...)}
}

func (codec) Name() string { return "proto" }

func (c codec) Marshal(v any) (mem.BufferSlice, error) {
	message, ok := v.(proto.Message)
	if !ok {
		return nil, fmt.Errorf("cannot marshal a %T", v)
	}
	buf := c.pool.Get(proto.Size(message))
	if _, err := (proto.MarshalOptions{UseCachedSize: true}).MarshalAppend((*buf)[:0], message); err != nil {
		return nil, err
	}
	return mem.BufferSlice{mem.NewBuffer(buf, c.pool)}, nil
}

func (c codec) Unmarshal(data mem.BufferSlice, v any) error {
	message, ok := v.(proto.Message)
	if !ok {
		return fmt.Errorf("cannot unmarshal a %T", v)
	}
	buf := data.MaterializeToBuffer(c.pool)
	defer buf.Free()
	return proto.Unmarshal(buf.ReadOnlyData(), message)
}
