package sandbox

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/kerf/kerf/internal/guard/sandbox/supervisor"
)

// What stands in for a hidden path. The note is a comment in most files that hold secrets.
const (
	hiddenNote = "# hidden by Kerf's sandbox\n"
	hiddenName = "HIDDEN_BY_KERF"
)

// masks turns a policy into mounts, for namespaces and for Docker. It makes the stand-ins
// for hidden paths, in the scratch folder.
//
// Git must take a stand-in for the real file, unchanged. So one for a tracked file has that
// file's size and mode, and the repository's config is overlaid by a copy that ignores hidden
// paths and gives them a filter, which answers with what the index holds.
type masks struct {
	planner *planner
	drafts  *gitDrafts // nil where a link cannot be mounted, and git's settings are read-only

	mu       sync.Mutex
	state    string            // of what standIns was made from
	standIns map[string]string // by the path that each covers
	overlays map[string]string // what is added to each of git's configs
}

// binds returns the mounts that enforce p, parents first.
func (m *masks) binds(ctx context.Context, p *policy) ([]supervisor.Bind, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if state := stateOf(p); state != m.state {
		standIns, err := m.make(ctx, p)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, fmt.Errorf("cannot hide secret files: %w", err)
		}
		m.state, m.standIns = state, standIns
	}
	if err := m.linkDrafts(p); err != nil {
		return nil, fmt.Errorf("cannot protect git's settings: %w", err)
	}
	var binds []supervisor.Bind
	for _, path := range p.paths() {
		bind := supervisor.Bind{Source: cmp.Or(m.standIns[path], path), Target: path, Writable: p.rules[path] == write}
		if p.rules[path] == foreign {
			bind.Source, bind.Writable = m.planner.tmp(), true
		}
		if path != m.planner.tmp() {
			binds = append(binds, bind)
		}
	}
	return binds, nil
}

// linkDrafts covers each of git's configs with a link to its draft.
func (m *masks) linkDrafts(p *policy) error {
	if m.drafts == nil {
		return nil
	}
	for _, config := range p.configs {
		draft, err := m.drafts.current(config, m.overlays[config])
		if err == nil && m.standIns[config] == "" {
			m.standIns[config], err = m.storeOnce(draft, func(root *os.Root, name string) error { return root.Symlink(draft, name) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// stateOf changes whenever the stand-ins for p may need to.
func stateOf(p *policy) string {
	var state strings.Builder
	for _, path := range p.paths() {
		fmt.Fprint(&state, path, "\x00", p.rules[path])
		_, secret := slices.BinarySearch(p.secrets, path)
		if !secret && (len(p.secrets) == 0 || filepath.Base(path) != "config") {
			continue
		}
		if info, err := os.Lstat(path); err == nil {
			fmt.Fprint(&state, info.Mode(), info.Size(), info.ModTime().UnixNano())
		}
	}
	return state.String()
}

// An entry is a file, link or folder in a stand-in. With no name, it is the stand-in.
type entry struct {
	name string
	mode fs.FileMode
	size int64
	link string
}

func (m *masks) make(ctx context.Context, p *policy) (map[string]string, error) {
	standIns := map[string]string{}
	tracked, err := m.teachGit(ctx, p)
	if err != nil {
		return nil, err
	}
	for config, overlay := range m.overlays {
		if m.drafts != nil {
			break
		}
		text := readSmall(config) + "\n" + overlay
		if standIns[config], err = m.storeOnce(text, func(root *os.Root, name string) error { return root.WriteFile(name, []byte(text), 0o644) }); err != nil {
			return nil, err
		}
	}
	paths := p.paths()
	for _, path := range p.pathsWith(hidden) {
		note := entry{mode: 0o644, size: int64(len(hiddenNote))}
		entries := []entry{note}
		if isDir(path) {
			note.name = hiddenName
			entries = []entry{{mode: fs.ModeDir}, note}
		}
		// Below a hidden folder, rules that open part of it need somewhere to mount.
		for _, like := range slices.Concat(below(tracked, path), below(paths, path)) {
			if info, err := os.Lstat(like); err == nil {
				link, _ := os.Readlink(like)
				entries = append(entries, entryLike(like[len(path):], info, link))
			}
		}
		_, isTracked := slices.BinarySearch(tracked, path)
		if isTracked {
			if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
				entries = []entry{entryLike("", info, "")}
			}
		}
		if text := usableStandIn(path); text != "" && !isTracked {
			standIns[path], err = m.storeOnce(text, func(root *os.Root, name string) error { return root.WriteFile(name, []byte(text), 0o644) })
		} else {
			standIns[path], err = m.store(entries)
		}
		if err != nil {
			return nil, err
		}
	}
	return standIns, nil
}

// usableStandIn returns the text to show for a hidden file that builds cannot do without, or "".
func usableStandIn(path string) string {
	switch filepath.Base(path) {
	case "settings.xml":
		return "<!-- " + strings.TrimSpace(hiddenNote) + " -->\n<settings/>\n"
	case ".npmrc": // which registry to use is no secret
		text := hiddenNote
		for line := range strings.Lines(readSmall(path) + "\n") {
			key, value, _ := strings.Cut(line, "=")
			if key = strings.TrimSpace(key); (key == "registry" || strings.HasSuffix(key, ":registry")) && !strings.ContainsAny(value, "@?") {
				text += line
			}
		}
		return text
	}
	return ""
}

func entryLike(name string, info fs.FileInfo, link string) entry {
	if info.IsDir() {
		return entry{name: name, mode: fs.ModeDir}
	}
	return entry{name: name, mode: info.Mode()&0o111 | 0o644, size: info.Size(), link: link}
}

// below returns the sorted paths that lie below dir.
func below(sorted []string, dir string) []string {
	from, _ := slices.BinarySearch(sorted, dir+string(filepath.Separator))
	to, _ := slices.BinarySearch(sorted, dir+string(filepath.Separator+1))
	return sorted[from:to]
}

// store returns the path of a stand-in with these entries, the same for the same entries.
func (m *masks) store(entries []entry) (string, error) {
	return m.storeOnce(fmt.Sprint(entries), func(root *os.Root, base string) error {
		for _, e := range entries {
			name := filepath.Join(base, e.name)
			if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
				return err
			}
			if err := e.create(root, name); err != nil && !errors.Is(err, fs.ErrExist) {
				return err
			}
		}
		return nil
	})
}

func (e entry) create(root *os.Root, name string) error {
	switch {
	case e.mode.IsDir():
		return root.Mkdir(name, 0o755)
	case e.link != "":
		return root.Symlink(e.link, name)
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, e.mode)
	if err != nil {
		return err
	}
	const padded = 8 << 10 // past this the file is sparse
	_, err = file.WriteString(hiddenNote + strings.Repeat("\n", int(min(e.size, padded))))
	return errors.Join(err, file.Truncate(e.size), file.Close())
}

// storeOnce has create make the file or folder for key, unless it is there, and returns its path.
func (m *masks) storeOnce(key string, create func(root *os.Root, name string) error) (string, error) {
	name := "mask-" + digest(key)
	path := filepath.Join(m.planner.config.Scratch, name)
	if exists(path) {
		return path, nil
	}
	root, err := os.OpenRoot(m.planner.config.Scratch)
	if err != nil {
		return "", err
	}
	defer root.Close()
	if err := errors.Join(root.RemoveAll("unfinished"), create(root, "unfinished")); err != nil {
		return "", err
	}
	return path, root.Rename("unfinished", name)
}

func digest(s string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(s))) }
