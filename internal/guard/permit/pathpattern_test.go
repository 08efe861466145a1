package permit

import (
	"fmt"
	"testing"
)

func TestADeniedPathIsFoundByEveryFormOfGlob(t *testing.T) {
	p, _ := fixture(t)
	for _, c := range []struct {
		glob, path string
		denied     bool
	}{
		{"**/*.pem", "a/b/KEY.PEM", true},
		{"**/*.pem", "a/pem", false},
		{"**/secrets/**", "secrets", true},
		{"**/secrets/**", "a/Secrets/b/c", true},
		{"*.{key,pem}", "a/b.pem", true},
		{"{alpha,b}/x", "b/x/y", true},
		{"**/file[0-9].txt", "file7.txt", true},
		{`**/\[id\]`, "app/[id]/page.tsx", true},
		{"**/id_?sa", "id_rsa", true},
		{"src/*", "src2/a", false},
		{"src", "x/../src/a", true},
		{".*", ".", false},
		{".*", ".env", true},
	} {
		p.Deny = rules(t, "read_file("+c.glob+")")
		if got := p.Unreadable()(p.Workspace.Root() + "/" + c.path); got != c.denied {
			t.Errorf("%s, %s: denied is %v", c.glob, c.path, got)
		}
	}
}

// BenchmarkUnreadable is the cost, for each file of a walk, of a team's usual rules.
func BenchmarkUnreadable(b *testing.B) {
	p, _ := fixture(b)
	for _, glob := range []string{"**/.env", "**/.env.*", "**/secrets/**", "**/*.pem", "**/*.key", "**/*credentials*", "~/.ssh/**", "~/.aws/**"} {
		rule, err := ParseRule(fmt.Sprintf("read_file(%s)", glob))
		if err != nil {
			b.Fatal(err)
		}
		p.Deny = append(p.Deny, rule)
	}
	denies := p.Unreadable()
	path := p.Workspace.Root() + "/packages/web/src/components/Button.tsx"
	for b.Loop() {
		denies(path)
	}
}
