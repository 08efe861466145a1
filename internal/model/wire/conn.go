package wire

import (
	"context"
	"io"
	"net"
	"time"
)

// A bufferingConn keeps its buffer for long requests. Over plain HTTP, as to a local
// model, net/http would make one for each, and send a long conversation in small writes.
type bufferingConn struct {
	net.Conn
	buffer []byte
}

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: 30 * time.Second}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &bufferingConn{Conn: conn}, nil
}

// ReadFrom implements io.ReaderFrom. net/http calls it for one request at a time.
func (c *bufferingConn) ReadFrom(body io.Reader) (int64, error) {
	if c.buffer == nil {
		c.buffer = make([]byte, 256<<10)
	}
	return io.CopyBuffer(struct{ io.Writer }{c.Conn}, body, c.buffer) // the struct hides the socket's own ReadFrom
}
