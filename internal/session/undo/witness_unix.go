//go:build unix

package undo

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// startWitness starts a shell that does nothing unless this process dies before dismiss. It then writes deathFile, and lists
// root, if that is not "", into remainsFile, which it keeps locked. Nothing else can tell the moment of a kill, or date a deletion.
func startWitness(folder, root string) (dismiss func()) {
	dismiss = func() {}
	var files [2]*os.File
	for i, name := range []string{deathFile, remainsFile} {
		file, err := os.OpenFile(filepath.Join(folder, name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return dismiss
		}
		defer file.Close()
		files[i] = file
	}
	script := `read -r _; echo >&3`
	if root != "" {
		script += `; { find . -print0; printf ` + endMark + `; } | head -c 268435456`
	}
	witness := exec.Command("/bin/sh", "-c", script)
	// The user's PATH may lead into the workspace, where a command could plant a program.
	witness.Dir, witness.Env, witness.ExtraFiles, witness.Stdout = cmp.Or(root, "/"), []string{"PATH=/usr/bin:/bin"}, files[:1], files[1]
	witness.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if syscall.Flock(int(files[1].Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		return dismiss
	}
	if _, err := witness.StdinPipe(); err != nil || witness.Start() != nil { // witness holds the pipe open until Wait
		return dismiss
	}
	return func() {
		_ = witness.Process.Kill()
		_ = witness.Wait()
	}
}
