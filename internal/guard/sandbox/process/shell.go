package process

import (
	"crypto/rand"
	"runtime"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/environ"
	"github.com/kerf/kerf/internal/guard/sandbox/supervisor"
)

// A Shell is the program that runs scripts on this machine.
type Shell struct{ path string }

// FindShell returns the shell on env's PATH.
func FindShell(env []string) Shell {
	return Shell{findShell(runtime.GOOS, func(name string) string { return environ.LookPath(env, name) })}
}

// Name returns the shell's name, such as "bash" or "pwsh".
func (s Shell) Name() string { return shellName(s.path) }

// IsPOSIX reports whether it is a shell such as sh.
func (s Shell) IsPOSIX() bool { return s.Name() == "bash" || s.Name() == "sh" }

// HoldOutput goes before a script for a POSIX shell. It gives the children a second descriptor for the output,
// which they keep when they redirect their own. Scripts that need a descriptor mostly take 3, 4 or 9.
const HoldOutput = "exec 7>&1; "

// Describe returns the shell's name for the model, with its version where that is far behind.
func (s Shell) Describe() string {
	if runtime.GOOS == "darwin" && s.path == "/bin/bash" {
		return "bash 3.2"
	}
	return s.Name()
}

// Request returns the request that runs c in the shell, with the variables env and its own.
func (s Shell) Request(c Command, env []string) supervisor.Request {
	request := NewRequest(shellArgv(s.path, c.Script), slices.Concat(env, c.Variables(), []string{"PWD=" + c.Dir}), c.Dir)
	request.Terminal = c.Terminal
	if isPowerShell(s.path) {
		request.Env = append(request.Env, "KERF_SCRIPT="+c.Script+powerShellEnd)
	}
	if len(c.Args) > 0 && runtime.GOOS == "windows" { // PowerShell would re-encode the streams
		request.Argv = c.Args
		request.NoStderr = c.OpenInput
	}
	return request
}

// NewRequest returns a request to run a program, with a new mark by which its processes are found.
func NewRequest(argv, env []string, dir string) supervisor.Request {
	job := rand.Text()
	return supervisor.Request{Argv: argv, Dir: dir, Job: job, Env: environ.Merge(env, []string{supervisor.JobVariable + "=" + job})}
}

// findShell returns the shell for commands. find returns a program's path, or "".
// It is never $SHELL: approvals read commands as bash would.
func findShell(goos string, find func(string) string) string {
	names := []string{"bash", "sh"}
	fallback := "/bin/sh"
	if goos == "windows" {
		names = []string{"pwsh.exe", "powershell.exe", "cmd.exe"}
		fallback = `C:\Windows\System32\cmd.exe`
	}
	for _, name := range names {
		if path := find(name); path != "" {
			return path
		}
	}
	return fallback
}

func shellName(shell string) string {
	return strings.TrimSuffix(strings.ToLower(shell[strings.LastIndexAny(shell, `/\`)+1:]), ".exe")
}

func isPowerShell(shell string) bool {
	return shellName(shell) == "pwsh" || shellName(shell) == "powershell"
}

// PowerShell gets the script in a variable, which no command line can alter. With -EncodedCommand, the one that comes with
// Windows writes errors as XML; and Constrained Language Mode allows none of the calls that would decode it.
const (
	// A table waits for more rows, and is lost at an exit, unless its pipeline has ended by then.
	powerShellStart = "$ProgressPreference = 'SilentlyContinue'; $kerfCode = 0; " +
		"if ($ExecutionContext.SessionState.LanguageMode -eq 'FullLanguage') { $OutputEncoding = [Console]::OutputEncoding = [Text.UTF8Encoding]::new() }; " +
		"& { Invoke-Expression $env:KERF_SCRIPT; if (-not $?) { $global:kerfCode = 1 } } | Out-Default; exit $kerfCode"
	// PowerShell alone would turn every failure into 1.
	powerShellEnd = "\nif (-not $?) { $global:kerfCode = if ($LASTEXITCODE) { $LASTEXITCODE } else { 1 } }"
)

func shellArgv(shell, script string) []string {
	switch {
	case shellName(shell) == "cmd":
		return []string{shell, "/d", "/s", "/c", `"` + script + `"`}
	case isPowerShell(shell): // npm is npm.ps1, which the usual execution policy refuses
		return []string{shell, "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-Command", powerShellStart}
	}
	return []string{shell, "-c", "--", script}
}
