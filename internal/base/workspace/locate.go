package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

const (
	maxLinks      = 40 // as in Linux
	maxPathLength = 32 << 10
)

// Location is where a path leads, and what may be done there without asking.
type Location struct {
	Path     string // real and absolute
	Inside   bool   // in the workspace or a mount, or Scratch
	Scratch  bool   // in the sandbox's temporary folder
	Readable bool   // Inside, in a folder given to AllowRead, or part of an installed library
	Linked   bool   // the way there follows a link
	// Secret says why the path must not be read or written unasked, or is empty.
	// Like Protected, it reads as a clause: "it looks like a secret".
	Secret string
	// Protected says why the path must not be written unasked, or is empty.
	Protected string
}

// Locate resolves a path, which is absolute, starts with ~, or is relative to Root.
// Links and ".." resolve as in the kernel, and the file need not exist.
func (w *Workspace) Locate(path string) (Location, error) {
	loc, aliases, err := w.place(path)
	if err != nil || loc.Scratch {
		return loc, err
	}
	info, err := os.Stat(loc.Path)
	isDir := err == nil && info.IsDir()
	for _, name := range append([]string{loc.Path}, aliases...) {
		loc.Secret = cmp.Or(loc.Secret, w.whySecret(name, isDir))
		loc.Protected = cmp.Or(loc.Protected, w.whyProtected(name))
	}
	if !loc.Inside {
		loc.Path = w.inLayers(loc.Path)
	}
	return loc, nil
}

// Place is Locate without Secret and Protected, for which files must be read.
func (w *Workspace) Place(path string) (Location, error) {
	loc, _, err := w.place(path)
	return loc, err
}

func (w *Workspace) place(path string) (loc Location, aliases []string, err error) {
	if len(path) > maxPathLength || strings.ContainsRune(path, 0) {
		return Location{}, nil, errors.New("the path is too long or holds a NUL byte")
	}
	target, aliases, err := w.resolveShown(w.absolute(path))
	if err != nil {
		return Location{}, nil, err
	}
	loc = Location{Path: target, Linked: len(aliases) > 0, Scratch: w.inTemp(target)}
	loc.Inside = loc.Scratch || w.base(target) != ""
	loc.Readable = loc.Inside || w.allowed("", target) || w.isLibrary(target)
	return loc, aliases, nil
}

// AsSpelt returns a path as absolute and clean, with no link followed, and whether that lies in the workspace or a mount.
func (w *Workspace) AsSpelt(path string) (clean string, inside bool) {
	clean = filepath.Clean(w.absolute(path))
	return clean, w.base(clean) != ""
}

// absolute does not clean the path: "link/.." is the parent of the link's target.
func (w *Workspace) absolute(path string) string {
	path = filepath.FromSlash(path)
	if w.home != "" && (path == "~" || strings.HasPrefix(path, "~"+separator)) {
		path = w.home + path[1:]
	}
	return anchor(w.root, path)
}

// anchor returns path as seen from dir.
func anchor(dir, path string) string {
	switch {
	case filepath.IsAbs(path):
		return path
	case strings.HasPrefix(path, separator): // on Windows, the top of the current drive
		return filepath.VolumeName(dir) + path
	}
	return join(dir, path)
}

// resolve returns the real form of an absolute path, and the other
// names that it had on the way there, one for each link followed.
func resolve(path string) (target string, aliases []string, err error) {
	return resolveBy(readLink, path)
}

// resolveShown is resolve for a path as commands know it. It returns where that is kept.
func (w *Workspace) resolveShown(path string) (target string, aliases []string, err error) {
	target, aliases, err = resolveBy(func(path string) string { return readLink(w.onDisk(path)) }, path)
	if err != nil {
		return "", nil, err
	}
	return w.onDisk(target), aliases, nil
}

// resolveBy is resolve, with a function that stands for readLink.
func resolveBy(linkAt func(path string) string, path string) (target string, aliases []string, err error) {
	if runtime.GOOS == "windows" {
		path = filepath.Clean(path) // Windows takes ".." before it looks at links
	}
	target, rest := splitTop(path)
	for rest != "" {
		var name string
		name, rest, _ = strings.Cut(rest, separator)
		next := filepath.Join(target, name)
		link := linkAt(next)
		if link == "" {
			target = next
			continue
		}
		if len(aliases) == maxLinks {
			return "", nil, fmt.Errorf("%s: too many links; they probably form a loop", path)
		}
		aliases = append(aliases, filepath.Join(next, rest))
		target, rest = splitTop(anchor(target, link) + separator + rest)
	}
	if runtime.GOOS == "windows" {
		target = longForm(target)
	}
	return target, aliases, nil
}

func splitTop(path string) (top, rest string) {
	volume := filepath.VolumeName(path)
	return volume + separator, path[len(volume):]
}

// readLink returns what the link at path holds, or "" if there is no link.
func readLink(path string) string {
	info, err := os.Lstat(path)
	if err != nil || info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) == 0 { // a Windows junction is irregular
		return ""
	}
	link, _ := os.Readlink(path) // then it is some other irregular file
	return link
}

// longForm spells the existing part of a Windows path as the disk does, so that GIT~1 is .git.
func longForm(path string) string {
	if long, err := filepath.EvalSymlinks(path); err == nil {
		return long
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(longForm(parent), filepath.Base(path))
	}
	return path
}
