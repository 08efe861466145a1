// Package editor is the text that the user is typing, and what they typed before. It draws nothing itself.
package editor

// A Key has a name, such as "ctrl+c", or else text to insert.
type Key struct {
	Name, Text string
	Pasted     bool
}
