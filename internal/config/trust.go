package config

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/kerf/kerf/internal/base/fsx"
)

// removedFile is the content by which a file that is gone is shown, while its restrictions still hold.
const removedFile = "# This file was removed. Its restrictions hold until you accept that.\n"

// Trust remembers that the user accepts each file, at its path and with exactly this content.
func (d Dirs) Trust(files []File) error {
	for _, file := range files {
		if err := d.trust(file); err != nil {
			return err
		}
	}
	return nil
}

func (d Dirs) trust(file File) error {
	if file.isRemoved {
		return d.keepRestrictions(file.Path, restrictions{})
	}
	mark := d.trustMark(file)
	if err := os.MkdirAll(filepath.Dir(mark), 0o700); err != nil {
		return err
	}
	return os.WriteFile(mark, []byte(file.Path+"\n"), 0o600)
}

func (d Dirs) trusts(file File) bool {
	_, err := os.Stat(d.trustMark(file))
	return err == nil
}

func (d Dirs) trustMark(file File) string {
	return filepath.Join(d.State, "trusted", fmt.Sprintf("%x", sha256.Sum256([]byte(file.Path+"\x00"+file.Content))))
}

func (d Dirs) restrictionsFile(path string) string {
	return filepath.Join(d.State, "trusted", fmt.Sprintf("%x.json", sha256.Sum256([]byte(path))))
}

// keptRestrictions returns those that the file at path had when it was last trusted. For another agent's file, also those that it has had since.
func (d Dirs) keptRestrictions(path string) (kept restrictions, err error) {
	data, err := os.ReadFile(d.restrictionsFile(path))
	if errors.Is(err, fs.ErrNotExist) {
		return kept, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &kept)
	}
	if err != nil {
		return kept, fmt.Errorf("cannot read the restrictions that %s had; delete %s to do without them: %w", path, d.restrictionsFile(path), err)
	}
	return kept, nil
}

// keepRestrictions stores those of a file, so that they outlast a change to it. It writes only what is new.
func (d Dirs) keepRestrictions(path string, r restrictions) error {
	stored := d.restrictionsFile(path)
	old, err := os.ReadFile(stored)
	if r.isEmpty() {
		if err != nil {
			return nil
		}
		return os.Remove(stored)
	}
	data, err := json.Marshal(r)
	if err != nil || bytes.Equal(data, old) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(stored), 0o700); err != nil {
		return err
	}
	return fsx.WriteFile(stored, data, 0o600)
}

// Warnings names each setting that has no effect, and each file that waits for the user's trust.
func (c *Config) Warnings() []string {
	warnings := slices.Clone(c.warnings)
	for _, skipped := range c.Skipped {
		if skipped.IsGuard {
			warnings = append(warnings, skipped.String())
		}
	}
	for _, file := range c.Untrusted {
		switch {
		case file.isRemoved:
			warnings = append(warnings, file.Path+" is gone, and its restrictions hold until you accept that with --trust")
		case file.isLoosened:
			warnings = append(warnings, file.Path+" has lost a restriction, which holds until you accept that with --trust")
		case file.isScript:
			warnings = append(warnings, file.Path+" is not run for a hook or an MCP server, because it is new or changed; read it, then accept it with --trust")
		default:
			warnings = append(warnings, file.Path+" is ignored, but for its restrictions, because it could redirect keys or start programs; "+
				"read it, then accept it with --trust")
		}
	}
	return warnings
}
