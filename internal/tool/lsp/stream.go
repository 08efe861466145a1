package lsp

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/kerf/kerf/internal/base/truncate"
)

const (
	maxMessage   = 32 << 20
	writeTimeout = 5 * time.Second
)

// A stream carries JSON-RPC to and from a server's process. It calls fail when the server is of no more use.
type stream struct {
	input  *os.File
	output io.Closer
	reader *bufio.Reader // of output
	fail   func(error)
	stray  string // the last that the server wrote outside a message
}

// WriteObject implements jsonrpc2.ObjectStream.
func (s *stream) WriteObject(message any) error {
	_ = s.input.SetWriteDeadline(time.Now().Add(writeTimeout)) // Windows has none
	err := jsonrpc2.VSCodeObjectCodec{}.WriteObject(s.input, message)
	if errors.Is(err, os.ErrDeadlineExceeded) { // if the server has ended instead, ReadObject knows why
		s.fail(errors.New("it has stopped reading"))
		s.input.Close()
	}
	return err
}

// ReadObject implements jsonrpc2.ObjectStream. The library's own reader will not do, because
// the sandbox mixes the server's stderr into its output.
func (s *stream) ReadObject(message any) error {
	for {
		body, err := s.readBody()
		if err != nil {
			s.fail(err)
			return io.EOF
		}
		err = json.Unmarshal(body, message)
		if err == nil {
			return nil
		}
		slog.Info("a language server sent a message that cannot be read", "error", err)
	}
}

func (s *stream) readBody() ([]byte, error) {
	length := 0
	for {
		line, err := s.reader.ReadSlice('\n')
		name, value, _ := strings.Cut(strings.ToLower(strings.TrimSpace(string(line))), ":")
		switch {
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			return nil, errors.New(strings.TrimSuffix("it ended: "+strings.TrimSpace(s.stray+string(line)), ": "))
		case name == "content-length":
			length, _ = strconv.Atoi(strings.TrimSpace(value))
			if length > maxMessage {
				return nil, fmt.Errorf("it sent a message of over %d MiB", maxMessage>>20)
			}
		case length <= 0:
			s.stray = truncate.Tail(s.stray+string(line), 300)
		case name == "":
			body := make([]byte, length)
			if _, err := io.ReadFull(s.reader, body); err == nil { // otherwise the next line reports the end
				return body, nil
			}
		}
	}
}

// Close implements jsonrpc2.ObjectStream.
func (s *stream) Close() error { return s.output.Close() }
