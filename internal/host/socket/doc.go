// Package socket carries package protocol between a session's process and clients in other processes.
//
// A [Server] wraps a session, and listens on a Unix socket in the session's folder. A [Remote] is the other end, and
// is a protocol.Session like any other. Each line on a connection is one JSON value. Both sides first send a
// greeting, whose form never changes, so that any two versions of Kerf can at least name each other.
//
// # Who may connect
//
// The socket and its folder are the user's alone, and every sandbox hides the state folder or refuses its
// sockets. On Linux the server also refuses a process that is more confined than itself.
//
// # How long a session lives
//
// A session has at most one owner: the client that started it. It ends when the owner closes it or dies, unless
// the owner has sent protocol.OpDetach. Other clients come and go. A detached session ends on protocol.OpStop,
// on protocol.OpRelease, or once it has been idle and without a user for a while.
package socket
