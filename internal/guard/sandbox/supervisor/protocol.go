// Package supervisor is the small process that stands between Kerf and its commands.
// It starts them, confines them on Linux, and ends all of them when Kerf goes away,
// however that happens. It applies rules and decides none: policy belongs to package policy.
//
// The supervisor is the running program itself, started again under another name, and
// takes over during package initialisation. Go initialises packages in the order of their
// paths as their imports allow, so this one must not import path/filepath, os/exec or net:
// without them it runs before the costly packages that need them.
package supervisor

import "cmp"

// Name is the supervisor's argv[0].
const Name = "kerf-supervisor"

// JobVariable marks the environment of a command and so of its children, by which
// those that have left its session are still found.
const JobVariable = "KERF_JOB"

// A Mode says how a supervisor confines its commands. It is the supervisor's only argument.
type Mode string

// The modes.
const (
	Host       Mode = "host"
	Namespaces Mode = "namespaces"
	Landlock   Mode = "landlock"
	// Keeper is Host, but ends nothing when Kerf goes. With each command it is given a fourth descriptor, Kerf's
	// end of the output, and it reads that on in Kerf's place: a server dies if it writes where no one reads.
	Keeper Mode = "keeper"
	// Lender starts no command. It runs in a container, connects to LenderSocket, and makes sockets there for Kerf.
	Lender Mode = "lender"
)

// LenderSocket is where Kerf listens for a Lender, in the container.
const LenderSocket = "/.kerf/link/socket"

// A Request starts one command. For each, Kerf passes three descriptors over the socket that
// is the supervisor's stdin: a new socket, and the command's input and output. The new socket
// carries the Request, then a Reply once the command has started and another once it has
// exited.
type Request struct {
	Argv []string
	Env  []string
	Dir  string
	Job  string // the value of JobVariable in Env

	Rules Rules `json:",omitzero"`

	Terminal bool // put a terminal between the command and its input and output
	NoStderr bool // for Windows, which has no supervisor

	// Socket, if not 0, asks in place of a command for a TCP socket of this family, in the supervisor's network namespace.
	Socket int
	// Questions, in place of a command, has the socket carry a Reply, and then the supervisor's Questions and Kerf's Answers.
	Questions bool
}

// A Question is about a call that a command waits in. One of Connect, Folder and GitReads is set.
type Question struct {
	ID       int
	Connect  Endpoint `json:",omitzero"`
	Folder   string   `json:",omitzero"` // to be made, in one of Rules.Growing
	GitReads string   `json:",omitzero"` // a file in one of Rules.Covers
}

// An Endpoint is where a connection is to go.
type Endpoint struct {
	Address []byte // of IPv4 or IPv6
	Port    uint16
}

// An Answer settles the Question with its ID.
type Answer struct {
	ID    int
	Errno int  // if not 0, a refusal
	Bind  Bind `json:",omitzero"` // the mount that is the new folder
}

// Sight is how much a supervisor can see of its commands' system calls.
type Sight int

// The degrees of Sight.
const (
	Blind           Sight = iota
	SeesMemory            // it can judge a call, as in a container
	SeesDescriptors       // it can also make a call on a socket in the command's place
)

// The size of a command's terminal.
const (
	TerminalRows    = 40
	TerminalColumns = 160
)

// The orders that may follow a Request.
const (
	Kill      = 'k' // the command and its children
	Interrupt = 'i' // ask the command and its children to end
)

// A Reply reports a start or an exit.
type Reply struct {
	Error string
	Code  int  // 128 plus the signal, if one ended the command
	Alone bool // no other command was running then, nor anything that one had left
}

// Rules confine a command. Paths are absolute and hold no links.
type Rules struct {
	Network     bool
	LandlockABI int // the version of Landlock to use; 0 for none
	Sight       Sight

	// For Namespaces, in which all else is read-only.
	Binds   []Bind   // parents first
	Pins    []string // cannot be renamed or removed
	Mirrors []Bind   // what commands see at the Source of each is shown at its Target too; parents first
	Growing []string // read-only folders in which Kerf is asked about a new folder

	// For Landlock.
	Writable   []string
	Unreadable []string
	Readable   []string // though inside Unreadable
	// Covers are paths that cannot be read or renamed, even inside Writable. Who opens a Target to read gets its Source, if it
	// has one. With any, every call that opens a file waits for the supervisor. They need Sight.
	Covers []Bind
}

// A Bind shows the host's Source at Target.
type Bind struct {
	Source, Target string
	Writable       bool
	// Work, if set, makes it an overlay with this work folder: the host's Target lies over Source, and takes all changes.
	Work string
	// Upper, if set, takes the changes in place of Target, and nothing is synced. Between it
	// and Source lie the folders in Layers, from the top down and separated by NUL bytes.
	Upper, Layers string
	// MakesTarget has a Target made that lies in a private folder. That is done anyway where it is the Source.
	MakesTarget bool
	// Version changes when Source has become another file, which must be mounted anew.
	Version uint64
}

// Compare orders binds by their targets, and so puts parents first.
func (b Bind) Compare(other Bind) int { return cmp.Compare(b.Target, other.Target) }
