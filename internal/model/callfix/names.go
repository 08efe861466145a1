package callfix

import (
	"slices"
	"strings"
	"unicode"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/wordlist"
)

// A synonym is one of Kerf's names, and what other agents call the same thing, each folded.
type synonym struct{ name, others string }

var toolSynonyms = [...]synonym{
	{"read_file", "read view viewfile openfile cat readtextfile viewimage"},
	{"write_file", "write createfile writetofile savefile"},
	{"edit_file", "edit replace strreplace searchreplace replaceinfile replacestringinfile"},
	{"list_dir", "ls list listdirectory listfiles"},
	{"glob", "find findfiles filesearch globfilesearch"},
	{"grep", "grepsearch grepfiles searchfilecontent ripgrep rg"},
	{"run_shell", "bash sh shell terminal run exec containerexec execcommand executecommand executebash runcommand shellcommand " +
		"runshellcommand runterminalcmd runterminalcommand runinterminal"},
	{"web_search", "googlewebsearch searchweb"},
	{"read_url", "webfetch fetch fetchurl fetchwebpage"},
	{"task", "agent subagent"},
	{"todo", "todowrite writetodos updateplan"},
}

var argumentSynonyms = [...]synonym{
	{"path", "filepath file filename absolutepath targetfile dirpath directory dir folder targetdirectory relativepath"},
	{"content", "contents text filetext filecontent"},
	{"old_string", "oldstr oldtext old"},
	{"new_string", "newstr newtext new"},
	{"command", "cmd script"},
	{"dir", "cwd workdir directory dirpath workingdirectory"},
	{"background", "runinbackground isbackground"},
	{"pattern", "regex query globpattern"},
	{"glob", "include includepattern"},
	{"ignore_case", "i caseinsensitive"},
	{"context", "c contextlines"},
	{"offset", "startline"},
	{"query", "q searchterm"},
	{"url", "uri link"},
	{"id", "jobid"},
	{"patch", "input"},
	{"items", "todos plan"},
	{"text", "content step"},
	{"state", "status"},
	{"tool", "name toolname"},
	{"arguments", "args parameters params input"},
	{"search", "query keywords"},
}

var valueSynonyms = [...]synonym{{"open", "pending todo"}, {"doing", "inprogress"}, {"done", "completed"}}

// remarks are arguments with which other agents have the model say why it makes a call. They change nothing in a
// built-in tool, but sent to a server's they may be the point of the call, as an issue's description is.
const remarks = "description explanation justification activeform"

// fold removes what differs between spellings of one name: letter case and punctuation.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// meanings returns those of names that sent may stand for: its other spellings or, if there are none, its synonyms.
func meanings(sent string, names []string, synonyms []synonym) []string {
	folded := fold(sent)
	found := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return folded == "" || fold(name) != folded })
	if len(found) > 0 {
		return found
	}
	for _, s := range synonyms {
		if slices.Contains(names, s.name) && wordlist.Among(folded, s.others) {
			found = append(found, s.name)
		}
	}
	return found
}

// toolsMeant returns the tools that a call's name may stand for.
func toolsMeant(sent string, tools []kerf.ToolSpec) []kerf.ToolSpec {
	names := make([]string, len(tools))
	for i, tool := range tools {
		names[i] = tool.Name
		if tool.Name == sent {
			return tools[i : i+1]
		}
	}
	bare, _, _ := strings.Cut(sent, "<|") // gpt-oss lets its channel into the name
	for _, namespace := range []string{"functions.", "tools.", "default_api.", "default_api:"} {
		bare = strings.TrimPrefix(bare, namespace)
	}
	bare, _, _ = strings.Cut(bare, ":") // Kimi's call number
	meant := meanings(bare, names, toolSynonyms[:])
	for _, name := range names { // an MCP tool, without mcp__ or without its server
		served, ok := strings.CutPrefix(name, "mcp__")
		if _, own, _ := strings.Cut(served, "__"); ok && (fold(served) == fold(bare) || fold(own) == fold(bare)) {
			meant = append(meant, name)
		}
	}
	return slices.DeleteFunc(slices.Clone(tools), func(tool kerf.ToolSpec) bool { return !slices.Contains(meant, tool.Name) })
}

// ownSwitch turns the options with which other agents' searches choose their output into grep's own, or into nothing.
func (s *schema) ownSwitch(f field) field {
	if s.Properties["files_only"] == nil || s.Properties[f.name] != nil {
		return f
	}
	switch f.name + "=" + string(f.value) {
	case `output_mode="files_with_matches"`:
		return field{"files_only", []byte("true")}
	case `output_mode="content"`, "-n=true": // what it gives anyway
		f.value = []byte("null")
	}
	return f
}
