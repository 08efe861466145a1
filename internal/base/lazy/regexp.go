// Package lazy holds package-level values that cost nothing until they are used. Unlike
// sync.OnceValue, their literals need no initialiser, so start-up runs no code for them.
package lazy

import (
	"regexp"
	"sync"
)

// A Regexp is compiled when first used. It is safe for concurrent use.
type Regexp struct {
	Source string

	once     sync.Once
	compiled *regexp.Regexp
}

// Compiled panics if Source is not a valid expression.
func (r *Regexp) Compiled() *regexp.Regexp {
	r.once.Do(func() { r.compiled = regexp.MustCompile(r.Source) })
	return r.compiled
}
