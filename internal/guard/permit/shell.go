package permit

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/base/wordlist"
)

// shellJudge judges one command.
type shellJudge struct {
	*judge
	leaving   bool // it asks to leave the sandbox
	sandboxed bool
	onlyKnown bool           // it is refused unless it is known to be read-only
	mayChange bool           // some part of it is not known to be read-only
	checked   map[visit]bool // files already judged
}

func (j *judge) shell(args effect.Command) {
	sh := &shellJudge{judge: j, leaving: j.Confined && args.Host, sandboxed: j.Confined && !args.Host, checked: map[visit]bool{}}
	sh.onlyKnown = j.Plan && (args.Host || !j.ReadOnlySandbox())
	if j.Mode == AskAll {
		j.ask("every command needs approval", Rule{})
	}
	sc := readScript(args.Script, j.workingDir(args.Dir), j.home())
	if runtime.GOOS == "windows" && !sh.sandboxed && strings.ContainsAny(args.Script, "\\`'(){}$%^@#,") {
		sc.doubt = "PowerShell and cmd give its punctuation other meanings"
	}
	if rule, ok := find(sh.denyRules(), func(r Rule) bool { return r.fitsLine(args.Script) }); ok {
		j.denyBy(rule)
	}
	if sh.leaving {
		sh.leave(sc)
	}
	if sc.doubt != "" {
		sh.doubt(sc.doubt)
	}
	if sc.effect != "" && sh.onlyKnown {
		j.denyInPlan(sc.effect)
	}
	if sc.effect != "" && !sh.sandboxed && !sh.allAllowed() {
		j.ask(sc.effect, Rule{})
	}
	for _, s := range sc.steps {
		sh.step(s)
	}
	for _, r := range sc.redirects {
		sh.redirect(r)
	}
	if sh.mayChange || sc.doubt != "" {
		sh.uncovered()
	}
}

// allowRule returns a rule that fits and holds where this command runs: one for the sandbox does not reach the host.
func (j *shellJudge) allowRule(fits func(Rule) bool) bool {
	return slices.ContainsFunc(j.Allow, func(r Rule) bool {
		if j.covers(r) && !j.leaving {
			return true
		}
		namesCommand := r.tool == commandRule && r.subject != ""
		holdsHere := r.host || !j.leaving
		return namesCommand && holdsHere && fits(r)
	})
}

func (j *shellJudge) allAllowed() bool {
	return j.allowRule(func(r Rule) bool { return r.namesAnyCommand() })
}

func (j *shellJudge) allowed(s *step) bool {
	return j.allowRule(func(r Rule) bool { return r.allows(s) })
}

func (j *shellJudge) denyRules() []Rule {
	return slices.DeleteFunc(slices.Clone(j.Deny), func(r Rule) bool { return r.tool != commandRule || (r.host && j.sandboxed) })
}

// leave asks about host: true, even for reading, unless a host rule names one of the commands.
func (j *shellJudge) leave(sc script) {
	if j.NoHost != "" {
		j.deny(j.NoHost + " lets no command leave the sandbox")
	}
	if j.allAllowed() || slices.ContainsFunc(sc.steps, j.allowed) {
		return
	}
	var rule Rule
	if s, ok := find(sc.steps, func(s *step) bool { return !s.transparent && !s.assigns && s.name() != "cd" }); ok {
		rule = ruleFor(s, true, danger(s).harm != harmless)
	}
	j.ask("it would run on the host, outside the sandbox", rule)
}

// doubt handles a script of which some part could be anything.
func (j *shellJudge) doubt(reason string) {
	if j.onlyKnown || (j.Plan && !j.holdsAnything()) {
		j.denyInPlan(reason)
	}
	if rules := j.denyRules(); len(rules) > 0 {
		j.mayBreak(rules[0], reason)
	}
	if !j.allAllowed() && j.Mode != Yolo && !j.holdsAnything() {
		j.ask(reason, Rule{})
	}
}

// mayBreak leaves it to the user whether a deny rule applies. Where no one is asked, it does.
func (j *shellJudge) mayBreak(rule Rule, reason string) {
	j.matched = append(j.matched, rule)
	j.beyondYolo = true
	if j.Mode == Yolo || rule.namesAnyCommand() {
		j.deny(fmt.Sprintf("%s, so the deny rule %s may apply; write the command out in full", reason, rule))
	}
	j.ask(reason, Rule{})
}

func (j *shellJudge) step(s *step) {
	shown := "`" + display.Line(strings.Join(s.words(), " "), 60) + "`"
	for _, rule := range j.denyRules() {
		switch rule.forbids(s) {
		case yes:
			j.denyBy(rule)
		case maybe:
			j.mayBreak(rule, "what "+shown+" does is only known when it runs")
		}
	}
	if s.transparent {
		return
	}
	use, readOnly := readingOf(s)
	if readOnly && !j.sandboxed && s.name() == "git" {
		readOnly = !slices.ContainsFunc(use.dirs, gitMayRunPrograms)
	}
	j.mayChange = j.mayChange || !readOnly
	risk := danger(s)
	switch {
	case readOnly:
	case j.onlyKnown:
		j.denyInPlan(shown + " is not known to be read-only")
	case j.Plan && risk.harm != harmless:
		j.denyInPlan(risk.reason)
	}
	allowed := j.allowed(s)
	switch {
	case allowed:
	case j.sandboxed && risk.harm == sends:
		words, all := destinations(s)
		j.connect(words, all, risk.reason, ruleFor(s, false, true))
	case j.sandboxed:
		if reason := j.stillRisky(s, risk); reason != "" {
			j.ask(reason, ruleFor(s, false, true))
		}
	case risk.harm != harmless:
		j.ask(risk.reason, ruleFor(s, j.leaving, true))
	case !readOnly && !s.guessed:
		j.ask(shown+" is not known to be read-only, and no sandbox confines it", ruleFor(s, j.leaving, false))
	}
	j.files(s, use, readOnly, !j.sandboxed && readOnly && !allowed)
}

func (j *shellJudge) redirect(r redirect) {
	for _, target := range append([]string{r.target.text}, r.target.matches...) {
		switch hostPort, socket := isSocket(target); {
		case isDevice(target):
			continue
		case socket && j.sandboxed:
			j.connect([]string{hostPort}, true, "a redirection can send data over the network", Rule{})
		case socket:
			j.ask("a redirection to "+target+" can send data over the network", Rule{})
		}
		j.mayChange = j.mayChange || r.writes
		if r.writes && j.onlyKnown {
			j.denyInPlan("a redirection writes " + target)
		}
		for _, dir := range r.dirs {
			j.file(resolve(dir, target), access{reads: !r.writes, writes: r.writes, bounded: !j.sandboxed && !j.allAllowed()})
		}
	}
}

func isDevice(file string) bool {
	return wordlist.Among(file, "/dev/null /dev/stdin /dev/stdout /dev/stderr /dev/zero /dev/urandom "+pipePath)
}
