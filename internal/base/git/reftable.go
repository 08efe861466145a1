package git

import (
	"bytes"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// The kinds of a reftable's record, as git's technical documentation of the format numbers them.
const (
	refToID       = 1
	refToTag      = 2 // two ids
	refToAnother  = 3
	reftableStart = 64 << 10 // bytes of a table that are read; HEAD sorts before all of refs/
)

// reftableHead returns HEAD from the tables in dir, in the form of a HEAD file's text, or "".
func reftableHead(dir string) string {
	for _, name := range slices.Backward(strings.Fields(readText(filepath.Join(dir, "tables.list")))) {
		file, err := os.OpenFile(filepath.Join(dir, filepath.Base(name)), os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return ""
		}
		table, _ := io.ReadAll(io.LimitReader(file, reftableStart)) // a part may be enough
		file.Close()
		if head := headInTable(table); head != "" {
			return head
		}
	}
	return ""
}

func headInTable(data []byte) string {
	table := tableReader{rest: data}
	header := table.take(24)
	if !bytes.HasPrefix(header, []byte("REFT")) {
		return ""
	}
	idSize := 20
	if header[4] == 2 && string(table.take(4)) == "s256" {
		idSize = 32
	}
	block := table.take(4) // its type, and its length from the start of the file
	if !bytes.HasPrefix(block, []byte("r")) {
		return ""
	}
	end := int(block[1])<<16 | int(block[2])<<8 | int(block[3])
	if end < 2 || end > len(data) {
		return ""
	}
	restarts := int(data[end-2])<<8 | int(data[end-1]) // offsets of three bytes each, which follow the records
	table.rest = table.take(end - 2 - 3*restarts - (len(data) - len(table.rest)))

	for name := ""; len(table.rest) > 0 && name < "HEAD"; {
		shared := min(table.number(), len(name))
		lengthAndKind := table.number()
		name = name[:shared] + string(table.take(lengthAndKind>>3))
		table.number() // when it was written
		var value string
		switch lengthAndKind & 7 {
		case refToID:
			value = hex.EncodeToString(table.take(idSize))
		case refToTag:
			table.take(2 * idSize)
		case refToAnother:
			value = "ref: " + string(table.take(table.number()))
		}
		if name == "HEAD" {
			return value
		}
	}
	return ""
}

// A tableReader reads a reftable. Past the end it gives nothing.
type tableReader struct{ rest []byte }

func (r *tableReader) take(n int) []byte {
	if n < 0 || n > len(r.rest) {
		r.rest = nil
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

// number reads seven bits from each byte, the highest first. Each byte that is followed by another counts one more.
func (r *tableReader) number() (n int) {
	for len(r.rest) > 0 {
		c := r.take(1)[0]
		n = min(n, 1<<23)<<7 | int(c&0x7f)
		if c < 0x80 {
			break
		}
		n++
	}
	return n
}
