//go:build !unix

package supervisor

// AnyHas cannot see other processes' environments here.
func AnyHas(string) bool { return false }
