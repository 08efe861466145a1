package journal

import (
	"encoding/json"
	"slices"

	"github.com/kerf/kerf"
)

// A Note is a plain struct that is stored in a kerf.Note. Its topic and JSON form are part of the format.
type Note interface{ Topic() string }

// EntryOf returns the entry that stores note.
func EntryOf(note Note) kerf.Entry {
	data, _ := json.Marshal(note) // plain structs always encode
	return kerf.Entry{Note: &kerf.Note{Topic: note.Topic(), Data: data}}
}

// NoteOf returns the note that entry stores, if it is a whole N.
func NoteOf[N Note](entry kerf.Entry) (note N, ok bool) {
	ok = entry.Note != nil && entry.Note.Topic == note.Topic() && json.Unmarshal(entry.Note.Data, &note) == nil
	return note, ok
}

// LastNote returns the newest N in history.
func LastNote[N Note](history kerf.History) (note N, ok bool) {
	for _, entry := range slices.Backward(history) {
		if note, ok := NoteOf[N](entry); ok {
			return note, true
		}
	}
	return note, false
}
