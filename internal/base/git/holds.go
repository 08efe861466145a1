package git

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"
)

// IndexHolds reports whether the index has exactly this text for the file at path, which any command could then have git print.
func IndexHolds(ctx context.Context, env []string, path, text string) bool {
	command := Command{Dir: filepath.Dir(path), Env: env}
	staged, err := command.Run(ctx, "-c", "safe.directory=*", "--literal-pathspecs", "ls-files", "--stage", "--", filepath.Base(path))
	fields := strings.Fields(staged) // the mode, the id, the stage and the name
	if err != nil || len(fields) < 2 {
		return false
	}
	object := fmt.Appendf(nil, "blob %d\x00%s", len(text), text)
	return fields[1] == fmt.Sprintf("%x", sha1.Sum(object)) || fields[1] == fmt.Sprintf("%x", sha256.Sum256(object))
}
