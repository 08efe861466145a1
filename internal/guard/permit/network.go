package permit

import (
	"cmp"
	"net"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/wordlist"
	"github.com/kerf/kerf/internal/guard/egress"
)

// Hosts returns the policy's net rules, for the gate of a sandbox's proxy. In plan mode they allow nothing.
func (p Policy) Hosts() egress.Rules {
	patterns := func(rules []Rule) (found []egress.Pattern) {
		for _, r := range rules {
			if r.tool == netRule {
				found = append(found, r.hosts)
			}
		}
		return found
	}
	if p.Plan {
		return egress.Rules{Deny: patterns(p.Deny)}
	}
	return egress.Rules{Allow: patterns(p.Allow), Deny: patterns(p.Deny), AnyPublic: p.Mode == Yolo}
}

// targetOf returns where a URL leads. Like curl, it takes one without a scheme for http.
func targetOf(rawURL string) (egress.Target, bool) {
	u, ok := parseURL(rawURL)
	if !ok || !known(u.Host) {
		return egress.Target{}, false
	}
	port := cmp.Or(u.Port(), map[string]string{"": "80", "http": "80", "https": "443"}[u.Scheme])
	t, err := egress.ParseTarget(net.JoinHostPort(u.Hostname(), port))
	if t.Host == "0.0.0.0" { // as servers print it
		t.Host = "127.0.0.1"
	}
	return t, err == nil
}

// destinations returns the words that say where a step connects, and whether they are sure to be all.
func destinations(s *step) (words []string, all bool) {
	const withValue = "-o -H -d -X -u -A -e -F -T -m -w -b -c -D -P --output --header --data --data-raw --data-binary --data-urlencode --json --request " +
		"--user --user-agent --form --max-time --connect-timeout --write-out --retry --retry-delay --output-document --timeout --tries"
	args := s.words()[1:]
	if wordlist.Among(s.name(), "nc ncat netcat telnet") {
		rest := operands(args)
		return []string{strings.Join(rest[max(0, len(rest)-2):], ":")}, len(rest) >= 2
	}
	if !wordlist.Among(s.name(), "curl wget") {
		return nil, false
	}
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case !isOption(arg):
			words = append(words, arg)
		case wordlist.Among(arg, withValue), arg[1] != '-' && strings.Trim(arg[1:len(arg)-1], "fsSLkqi") == "" && wordlist.Among("-"+arg[len(arg)-1:], withValue):
			i++
		case s.name() == "wget" && wordlist.Among(arg, "-O -qO -T -t"):
			i++
		}
	}
	elsewhere := hasOption(args, "-x -K --proxy --config --url --resolve --connect-to --input-file") || slices.ContainsFunc(args, func(arg string) bool {
		return strings.Contains(arg, anyWords)
	})
	return words, len(words) > 0 && !elsewhere
}

// connect judges a sandboxed connection to each of the words. Where the sandbox does not judge
// hosts itself, the net rules do so here. exact would allow it if it is not known where it goes.
func (j *shellJudge) connect(words []string, all bool, reason string, exact Rule) {
	hosts := j.Hosts()
	for _, word := range words {
		t, ok := targetOf(word)
		all = all && ok
		if !ok {
			continue
		}
		own := t.Loopback() && j.Exposes != nil && !j.Exposes(t.Port)
		if own || (j.HoldsNetwork && !t.Loopback()) {
			continue
		}
		rule, _ := ParseRule(t.Pattern().Rule())
		switch pattern, forbidden := hosts.Forbids(t); {
		case forbidden:
			j.deny("the deny rule " + pattern.Rule() + " forbids this")
		case hosts.Allows(t):
		case t.Loopback():
			j.ask(t.String()+" may be a server of yours, outside the sandbox", rule)
		default:
			j.ask(reason+", to "+t.Host, rule)
		}
	}
	if !all && !j.HoldsNetwork {
		j.ask(reason, exact)
	}
}
