package config

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// Trust remembers that the user accepts each file, at its path and with exactly this content.
func (d Dirs) Trust(files []File) error {
	for _, file := range files {
		mark := d.trustMark(file)
		if err := os.MkdirAll(filepath.Dir(mark), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(mark, []byte(file.Path+"\n"), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (d Dirs) trusts(file File) bool {
	_, err := os.Stat(d.trustMark(file))
	return err == nil
}

func (d Dirs) trustMark(file File) string {
	return filepath.Join(d.State, "trusted", fmt.Sprintf("%x", sha256.Sum256([]byte(file.Path+"\x00"+file.Content))))
}

// Warnings names each unknown key, and each file that is ignored until it is trusted.
func (c *Config) Warnings() []string {
	warnings := slices.Clone(c.unknownKeys)
	for _, file := range c.Untrusted {
		warnings = append(warnings, file.Path+" is ignored, because it could redirect keys or start programs; read it, then accept it with --trust")
	}
	return warnings
}
