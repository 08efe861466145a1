//go:build !unix

package undo

// startWitness does nothing, since there is no shell that is cheap enough to keep waiting.
func startWitness(string, string) (dismiss func()) { return func() {} }
