package saved

// Name is the note that holds what the user calls a session.
type Name struct {
	Text string `json:"text"`
}

// Topic is part of the format.
func (Name) Topic() string { return "name" }
