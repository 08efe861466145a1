package main

import (
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/template"
)

var (
	//go:embed job.yaml
	manifestTemplate string
	//go:embed pod.sh
	podScript string
)

// A job is what fills in job.yaml.
type job struct {
	Name, Image, Secret, Claim string
	Parallel, Retries          uint

	Repositories []string
	Task         string
	Flags        []string // Kerf's
}

// Files returns what the pods find in /job, by name.
func (j job) Files() map[string]string {
	flags := "set --"
	for _, flag := range j.Flags {
		flags += " '" + strings.ReplaceAll(flag, "'", `'\''`) + "'"
	}
	return map[string]string{"pod.sh": podScript, "flags.sh": flags + "\n", "task": j.Task, "repositories": strings.Join(j.Repositories, "\n") + "\n"}
}

// Folder names the job's folder on the volume. The same work finds its sessions there again, and other work never does.
func (j job) Folder() string {
	return fmt.Sprintf("%s-%.4x", j.Name, sha256.Sum256(fmt.Appendf(nil, "%q %q", j.Task, j.Repositories)))
}

func (j job) write(w io.Writer) error {
	size := 0
	for _, content := range j.Files() {
		size += len(content)
	}
	switch {
	case strings.TrimSpace(j.Task) == "":
		return errors.New("the task is empty; say what to do in each repository")
	case j.Parallel == 0:
		return errors.New("with --parallel 0 nothing would run; give 1 or more")
	case size > maxConfigMap:
		return errors.New("the list and the task are over the 1 MiB that a ConfigMap holds; split the list")
	}
	// Go's escapes are all YAML's too.
	return template.Must(template.New("").Funcs(template.FuncMap{"quote": strconv.QuoteToASCII}).Parse(manifestTemplate)).Execute(w, j)
}
