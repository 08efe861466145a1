package skills

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kerf/kerf/internal/config/frontmatter"
)

func write(t testing.TB, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

func link(t *testing.T, target, path string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(target, path); err != nil {
		t.Fatal(err)
	}
}

func only(t *testing.T, content string) Skill {
	t.Helper()
	project := t.TempDir()
	write(t, project+"/.kerf/skills/folder/SKILL.md", content)
	found, warnings := Find(Home{}, project)
	if len(found) != 1 || warnings != nil {
		t.Fatalf("found %v, warnings %v", found, warnings)
	}
	return found[0]
}

var written = []struct{ content, name, description string }{
	{"---\nname: a\ndescription: Use when: testing\n---\nBody", "a", "Use when: testing"},
	{"\ufeff---\r\nname: a\r\ndescription: b\r\n---\r\nBody\r\n", "a", "b"},
	{"---\rname: a\rdescription: b\r---\rBody\r", "a", "b"},
	{"\n\n--- \nName : PDF Tools # draft\nDESCRIPTION:b\n---  \nBody", "pdf-tools", "b"},
	{"---\nname: a\n---\n# Title\n\nFirst\nlines.\n\nBody", "a", "First lines."},
	{"# Body", "folder", "Body"},
	{"---\ndescription: >-\n  one: 1\n\n  two\nname: 'a'\n---\nBody", "a", "one: 1 two"},
	{"---\ndescription: |\n\tone\n\ttwo\n---\nBody", "folder", "one two"},
	{"---\ndescription:\n  one\n  two\n# note\n---\nBody", "folder", "one two"},
	{"---\ndescription: \"say \\\"hi\\\"\"\n---\nBody", "folder", `say "hi"`},
	{"---\ndescription: \"Quoted\" then not\n---\nBody", "folder", `"Quoted" then not`},
	{"---\ndescription: [beta] Fix bug #12\n---\nBody", "folder", "[beta] Fix bug #12"},
	{"---\nargument-hint: [a] [b]\nmetadata:\n  name: inner\ndescription: b\n---\nBody", "folder", "b"},
	{"---\n  name: a\n  description: b\n---\nBody", "a", "b"},
	{"---\nname: a\ndescription: b\n\nBody", "a", "b"},
	{"---\nname: ../\x1b[2J\ndescription: \x1b[2Jb\n---\nBody", "..-2j", "␛[2Jb"},
}

func TestSkillsAsPeopleWriteThem(t *testing.T) {
	for _, want := range written {
		got := only(t, want.content)
		invoked, err := got.Invoke("")
		message := invoked.Message
		if got.Name != want.name || got.Description != want.description || err != nil ||
			!strings.HasSuffix(message, "Body") || strings.Contains(message, "---") {
			t.Errorf("%q: got %q, %q, %q, %v", want.content, got.Name, got.Description, message, err)
		}
	}
}

func TestFind(t *testing.T) {
	project, home, elsewhere := t.TempDir(), t.TempDir(), t.TempDir()
	write(t, project+"/.codex/skills/both/SKILL.md", "project")
	write(t, home+"/.kerf/skills/both/SKILL.md", "home")
	write(t, home+"/.cognit/skills/lower/skill.md", "lower")
	write(t, project+"/.agents/skills/group/nested/SKILL.md", "nested")
	write(t, project+"/.agents/skills/README.md", "not a skill")
	write(t, elsewhere+"/SKILL.md", "linked")
	link(t, elsewhere, project+"/.claude/skills/alias")
	link(t, elsewhere, project+"/.kerf/skills/alias")
	write(t, project+"/docs/guide.md", "guide")
	link(t, project+"/docs/guide.md", project+"/.kerf/skills/doc/SKILL.md")

	found, warnings := Find(Home{home, home + "/.claude", home + "/.codex"}, project)
	var got []string
	for _, skill := range found {
		got = append(got, skill.Name+"="+skill.Description)
	}
	if want := "alias=linked both=project doc=guide lower=lower nested=nested"; strings.Join(got, " ") != want || warnings != nil {
		t.Errorf("got %v, warnings %v", got, warnings)
	}
}

func TestSkippedSkillsAreNamed(t *testing.T) {
	outside := t.TempDir()
	write(t, outside+"/notes.md", "hunter2")
	for cause, prepare := range map[string]func(dir string){
		"not Markdown":        func(dir string) { link(t, "../../../.env", dir+"/x/SKILL.md") },
		"outside the project": func(dir string) { link(t, outside+"/notes.md", dir+"/x/SKILL.md") },
		"no such file":        func(dir string) { link(t, "gone", dir+"/x") },
		"neither":             func(dir string) { write(t, dir+"/x/SKILL.md", "\n") },
		"over the limit":      func(dir string) { write(t, dir+"/x/SKILL.md", strings.Repeat("x", maxFileSize+1)) },
		"not text":            func(dir string) { write(t, dir+"/x/SKILL.md", "a\x00b") },
		"move it":             func(dir string) { write(t, dir+"/SKILL.md", "loose") },
	} {
		project := t.TempDir()
		write(t, project+"/.env", "KEY=hunter2")
		prepare(project + "/.kerf/skills")
		found, warnings := Find(Home{}, project)
		if found != nil || len(warnings) != 1 || !strings.Contains(warnings[0], cause) || !strings.Contains(warnings[0], ".kerf/skills/") {
			t.Errorf("%s: found %v, warnings %v", cause, found, warnings)
		}
	}
}

func TestCopiedSkillIsReported(t *testing.T) {
	project := t.TempDir()
	write(t, project+"/.kerf/skills/a/SKILL.md", "---\nname: a\n---\none")
	write(t, project+"/.kerf/skills/b/SKILL.md", "---\nname: a\n---\ntwo")
	if found, warnings := Find(Home{}, project); len(found) != 1 || len(warnings) != 1 {
		t.Errorf("found %v, warnings %v", found, warnings)
	}
}

func TestInvokeRefusesALinkMadeLater(t *testing.T) {
	skill := only(t, "Body")
	write(t, skill.Dir+"/.env", "KEY=hunter2")
	os.Remove(skill.Path)
	link(t, ".env", skill.Path)
	if message, err := skill.Invoke(""); err == nil {
		t.Errorf("got %q", message)
	}
}

func TestInvoke(t *testing.T) {
	for _, c := range []struct{ body, arguments, want string }{
		{"Fix $ARGUMENTS now", "bug $1", "Fix bug $1 now"},
		{"Fix $ARGUMENTS.", "", "Fix ."},
		{"Review", "a b", "Review\n\nARGUMENTS: a b"},
		{"$ARGUMENTS[1] to $ARGUMENTS[0]$ARGUMENTS[7] for $5: $ARGUMENTS", `a "b c"`, `b c to a for $5: a "b c"`},
		{`awk '{print $1}'; echo "$0"; $1.50`, "a b", `awk '{print $1}'; echo "$0"; $1.50` + "\n\nARGUMENTS: a b\n\n" +
			`Where it stands for an argument, not a price or a script's variable: $0 is "a", $1 is "b"`},
	} {
		got, err := only(t, c.body).Invoke(c.arguments)
		if err != nil || !strings.HasSuffix(got.Message, "\n\n"+c.want) {
			t.Errorf("%q with %q: got %q, %v", c.body, c.arguments, got, err)
		}
	}
}

func TestArgumentsStayTextInACommand(t *testing.T) {
	const arguments = `7 "a b" $(id) it's; !` + "`id`"
	for command, want := range map[string]string{
		`printf '[%s]' $ARGUMENTS`:              "[7][a b][$(id)][it's;][!`id`]",
		`printf '[%s]' "to $ARGUMENTS[2]" $0`:   "[to $(id)][7]",
		`printf '[%s]' 'to $ARGUMENTS[3]' \"$1`: `[to it's;]["a b]`,
		`echo x y | awk '{printf $2}'`:          "y",
	} {
		invoked, err := only(t, "Not this!`id`, for $ARGUMENTS.\n- !`"+command+"`").Invoke(arguments)
		if err != nil || len(invoked.Commands) != 1 {
			t.Fatalf("%s: got %q, %v", command, invoked.Commands, err)
		}
		if got, err := exec.Command("sh", "-c", invoked.Commands[0]).Output(); string(got) != want {
			t.Errorf("%s: %s printed %q (%v), want %q", command, invoked.Commands[0], got, err, want)
		}
	}
}

func TestPrompt(t *testing.T) {
	skill := only(t, "---\ndescription: "+strings.Repeat("long ", 1000)+"\n---\nBody")
	got := Prompt([]Skill{skill})
	if !strings.Contains(got, "- folder: long") || !strings.Contains(got, skill.Path) || strings.Contains(got, "Body") || len(got) > 1400 {
		t.Errorf("got %q", got)
	}
	if got := Prompt([]Skill{only(t, "---\ndisable-model-invocation: true\n---\nBody")}); got != "" {
		t.Errorf("got %q", got)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range written {
		f.Add(seed.content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		doc := frontmatter.Parse(content)
		new(Skill).describe(doc)
		doc.List("description")
		if name := commandName(doc.Word("name")); strings.ContainsAny(name, " /\n\x1b") || len([]rune(name)) > maxName {
			t.Errorf("name %q", name)
		}
	})
}

func BenchmarkFind(b *testing.B) {
	project := b.TempDir()
	for i := range 20 {
		write(b, fmt.Sprintf("%s/.claude/skills/s%d/SKILL.md", project, i), "---\ndescription: \"d\"\n---\n"+strings.Repeat("A line of text.\n", 300))
	}
	for b.Loop() {
		Find(Home{}, project)
	}
}
