package config

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/kerf/kerf/internal/base/textfile"
)

// HostsFile returns the file of net rules that "always" answers have added for the project that holds dir.
func (d Dirs) HostsFile(dir string) string {
	root := ProjectRoot(dir)
	return filepath.Join(d.State, "hosts", fmt.Sprintf("%s-%.8x.txt", filepath.Base(root), sha256.Sum256([]byte(root))))
}

// RememberedHosts returns the rules in HostsFile.
func (d Dirs) RememberedHosts(dir string) ([]string, error) {
	content, err := textfile.Read(d.HostsFile(dir), maxFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return strings.Fields(content), err
}

// RememberHost adds a rule to HostsFile.
func (d Dirs) RememberHost(dir, rule string) error {
	path := d.HostsFile(dir)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString("\n" + rule) // an editor may have left the last line open
	return errors.Join(err, file.Close())
}
