package session

import (
	"os"
	"path/filepath"

	"github.com/kerf/kerf/internal/tool/shell"
)

// inInteractiveShell runs $KERF_COMMAND in an interactive $SHELL, since only that reads the file that defines functions and aliases.
// What the file prints is dropped. It may also change the folder, or replace the shell by another, so that the command never starts.
const inInteractiveShell = `export KERF_FOLDER="$PWD" KERF_STARTED="$(mktemp)"
"$SHELL" -i -c 'echo >>"$KERF_STARTED" || exit
exec >&3 2>&3 3>&-; set +m; builtin cd "$KERF_FOLDER" && eval "$KERF_COMMAND"' 3>&1 >/dev/null 2>&1
code=$?
trap 'rm -f "$KERF_STARTED"' EXIT
[ -s "$KERF_STARTED" ] && exit $code
"$SHELL" -c "$KERF_COMMAND"`

// inUsersShell returns the request that runs the user's own command on the host, in the shell at path with its functions and aliases.
// If that is not bash, zsh or fish, the command runs in the shell that the model's do.
func inUsersShell(command, path string, live func(string)) shell.Request {
	request := shell.Request{Command: command, Host: true, Live: live}
	if !filepath.IsAbs(path) || !isProgram(path) {
		return request
	}
	switch filepath.Base(path) {
	case "bash", "zsh":
		request.Command = inInteractiveShell
	case "fish":
		request.Command = `exec "$SHELL" -c "$KERF_COMMAND"`
	default:
		return request
	}
	request.Env = []string{"KERF_COMMAND=" + command}
	return request
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&0o111 != 0
}
