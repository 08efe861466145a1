package prompt

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/base/textfile"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/config/agents"
	"github.com/kerf/kerf/internal/config/skills"
	"github.com/kerf/kerf/internal/project"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/session/answer"
	"github.com/kerf/kerf/internal/session/record"
	"github.com/kerf/kerf/internal/session/settings"
	"github.com/kerf/kerf/internal/tool/todo"
)

// A Builder writes what the model is told about one folder: the system prompt, with its instructions
// and skills, and then a message for whatever of that changes. It is safe for concurrent use.
type Builder struct {
	*Library

	base         string // of the system prompt
	appended     string
	ownModel     bool
	folder       *project.Folder
	status       *gitStatus
	settings     *settings.Settings
	describe     func(kerf.Call) effect.Effect
	instructions Instructions

	mu       sync.Mutex
	attached []string
	servers  string
	started  string // what the session_start hooks said
	requests kerf.RequestBuilder
}

// Options is what a Builder needs of its session.
type Options struct {
	Folder   *project.Folder // started
	Log      *record.Log
	Settings *settings.Settings
	Describe func(kerf.Call) effect.Effect
	Base     string // the start of the system prompt; "" is that of the settings, or else Base
	Appended string // the user's instructions for this run
	// OwnModel says that a program brought the model, and may rely on its getting the user's words
	// as they are. The project is then not described, and the system prompt names the workspace.
	OwnModel bool
}

// NewBuilder finds the skills and the start of the system prompt.
func NewBuilder(o Options) (*Builder, error) {
	now := o.Settings.Now()
	ws := o.Folder.Workspace()
	base := cmp.Or(o.Base, Base)
	if o.Base == "" && now.SystemMD != "" {
		var err error
		base, err = textfile.Read(now.SystemMD, MaxFileSize)
		if err != nil {
			return nil, &config.UsageError{Err: fmt.Errorf("cannot read the system prompt that SYSTEM_MD or system_md names: %w", err)}
		}
	}
	instructions := Instructions{Workspace: ws, Dirs: now.Dirs, Folders: config.ProjectFolders(ws.Root()), Warn: o.Log.WarnOnce}
	instructions.bare = &bareFolders{modified: map[string]time.Time{}}
	b := &Builder{
		Library:      newLibrary(instructions),
		base:         base,
		appended:     strings.TrimSpace(o.Appended),
		ownModel:     o.OwnModel,
		folder:       o.Folder,
		status:       &gitStatus{workspace: ws, env: now.CommandEnv()},
		settings:     o.Settings,
		describe:     o.Describe,
		instructions: instructions,
	}
	b.nestedFacts(b.workOf(b.request(o.Log.History().Current())).folders) // a resumed session's first message may invoke one
	return b, nil
}

// System returns the system prompt as it would be written now.
func (b *Builder) System() string { return System(b.base, b.facts(workedIn{}, b.mainFacts()...)) }

// SubAgent returns the system prompt of a sub-agent, which starts with base. servers is as for Serving.
func (b *Builder) SubAgent(base, servers string) string {
	place := Fact{Topic: projectTopic, Text: "Workspace: " + b.folder.Workspace().Root()}
	return System(b.settings.Secrets().Redact(base), b.facts(workedIn{}, place, Fact{Topic: "mcp", Text: servers}))
}

// facts returns what the system prompt says beyond its base, with the instructions and skills for some work.
// The date comes last, so that a provider's cache of the rest outlives the day.
func (b *Builder) facts(work workedIn, more ...Fact) []Fact {
	ws := b.folder.Workspace()
	environment := fmt.Sprintf("System: %s\n%s", runtime.GOOS, b.folder.Sandbox.Info().ForModel)
	if b.ownModel {
		environment = b.place() + environment
	}
	if mounts := ws.Mounts(); len(mounts) > 0 {
		environment += "\nAlso writable: " + strings.Join(mounts, ", ")
	}
	return b.redacted(slices.Concat(
		[]Fact{{Topic: "environment", Text: environment}},
		b.instructions.factsOf(b.instructions.read(work), work),
		[]Fact{{Topic: "skills", Text: skills.Prompt(b.standing)}},
		b.nestedFacts(work.folders),
		more,
		[]Fact{{Topic: "date", Text: time.Now().Format(time.DateOnly)}},
	)...)
}

func (b *Builder) redacted(facts ...Fact) []Fact {
	for i := range facts {
		facts[i].Text = b.folder.AsShown(b.settings.Secrets().Redact(facts[i].Text))
	}
	return facts
}

// Serving sets what the model is told about its MCP servers.
func (b *Builder) Serving(about string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.servers = about
}

// Started sets what the session_start hooks have for the model.
func (b *Builder) Started(said string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.started = said
}

// mainFacts returns what only the main agent is told.
func (b *Builder) mainFacts() []Fact {
	b.mu.Lock()
	defer b.mu.Unlock()
	return []Fact{
		{Topic: "agents", Text: agents.Prompt(b.Agents)},
		{Topic: "mcp", Text: b.servers},
		{Topic: "run_instructions", Text: b.appended},
		{Topic: "session_start_hook", Text: b.started},
	}
}

// Attached notes a path that the user attached, so that its folder's instructions are told.
func (b *Builder) Attached(path string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.attached = append(b.attached, path)
}

// News returns a message for each fact that the model, given a history that holds no Rewind, does not know as it now is.
func (b *Builder) News(history kerf.History) []kerf.Input {
	req := b.request(history)
	updates := Updates(req, append(b.facts(b.workOf(req), b.mainFacts()...), b.turnFacts()...))
	if ended := b.folder.Shell.News(); ended != "" {
		updates = append(updates, kerf.Input{Kind: kerf.Background, Topic: "jobs", Text: ended})
	}
	return slices.Concat(b.lateChanges(req), b.projectAgain(req), updates, todo.Reminder(history), b.folder.Shell.Reminder(history))
}

func (b *Builder) request(history kerf.History) kerf.Request {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.requests.Build(history)
}

func (b *Builder) workOf(req kerf.Request) workedIn {
	return workIn(b.folder.Workspace(), req.Messages, b.places(req.Messages))
}

// Loaded returns each file of instructions that the model has after a history, and each skill and agent that it can use.
func (b *Builder) Loaded(history kerf.History) (files []protocol.LoadedFile) {
	short := func(path string) string { return b.settings.Now().Short(b.folder.AsShown(path)) }
	for _, file := range b.instructions.read(b.workOf(history.Request())) {
		tokens := kerf.Message{Input: &kerf.Input{Text: file.content}}.Tokens()
		files = append(files, protocol.LoadedFile{Kind: "instructions", Path: short(file.path), Tokens: tokens})
	}
	for _, skill := range b.Skills() {
		kind := "skill"
		if skill.IsCommand {
			kind = "command"
		}
		files = append(files, protocol.LoadedFile{Kind: kind, Path: short(skill.Path), Name: skill.Name})
	}
	for _, agent := range b.Agents {
		files = append(files, protocol.LoadedFile{Kind: "agent", Path: short(agent.Path), Name: agent.Name})
	}
	return files
}

// turnFacts returns what the user has asked of the turn, beside the task.
func (b *Builder) turnFacts() []Fact {
	now := b.settings.Now()
	mode := Fact{Topic: "mode"}
	if now.Plan {
		mode.Text = Plan
	}
	scope := Fact{Topic: "scope"}
	if len(now.Only) > 0 {
		scope.Text = "Change only " + strings.Join(now.Only, ", ") + ". Any other change is refused or taken back."
	}
	form := Fact{Topic: "answer"}
	if now.TurnSchema != "" {
		form.Text = answer.Instruction(now.TurnSchema)
	}
	return []Fact{mode, scope, form}
}

// places returns what the user attached, and where the latest calls work. What earlier calls named has been told already.
func (b *Builder) places(messages []kerf.Message) []string {
	b.mu.Lock()
	places := slices.Clone(b.attached)
	b.mu.Unlock()
	for _, message := range slices.Backward(messages) {
		if message.Reply != nil {
			for _, call := range message.Reply.Calls {
				if place := b.describe(call).Place(); place != "" { // else it is the workspace
					places = append(places, place)
				}
			}
			break
		}
	}
	return places
}
