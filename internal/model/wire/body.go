package wire

import (
	"bytes"
	"io"
	"net"
	"slices"
)

// A Body is a request in parts, so that a long conversation need not be copied at each step.
type Body [][]byte

// Bytes returns it in one piece.
func (b Body) Bytes() []byte { return bytes.Join(b, nil) }

func (b Body) size() (size int64) {
	for _, part := range b {
		size += int64(len(part))
	}
	return size
}

// maxJoined is the size below which a body is sent as one piece, which net/http puts in one write with the header.
// That suits a first request. To copy a growing conversation would leave the heap with a span of every size.
const maxJoined = 8 << 10

func (b Body) open() (io.ReadCloser, error) {
	if b.size() < maxJoined {
		return io.NopCloser(bytes.NewReader(b.Bytes())), nil
	}
	return io.NopCloser(new(net.Buffers(slices.Clone(b)))), nil
}
