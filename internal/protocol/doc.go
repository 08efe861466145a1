// Package protocol is all that passes between a session and its clients: commands, events and questions.
//
// Each is a plain value that survives JSON, so package host/socket is only a transport. The terminal, kerf -p,
// the ACP server, the web page and package coder are clients. A client subscribes, sends OpStart, and then any other command.
// [Client] does the bookkeeping for that.
//
// # The order of events
//
//   - All subscribers see events in one order, that of Event.Number.
//   - An entry is published once the journal has it on disk, and entries come in the order of their Seq.
//   - A subscription starts with the stored entries that it asked for, then the running turn's EventTurnStarted,
//     the queue, the open questions, the end of each running call's output and the text of an arriving reply, if there
//     are any. Live events follow, with no entry missed or repeated.
//   - A turn is EventTurnStarted, its events, and EventTurnEnded. The session is free for the next command
//     by the time that EventTurnEnded is published, unless Outcome.Next says that another turn has started.
//   - A step is EventRequesting, the reply's deltas, and the reply's entry. For each call there follow its
//     question, if it has one, EventRunning, its output, and its result's entry. Calls that only read may overlap.
//   - Each EventQuestion is followed by one EventQuestionClosed. The first answer wins, and later ones are refused.
//   - A command that changes the session outside a turn ends with EventChanged, whose number is Result.Event.
//
// # A slow client
//
// Publishing never waits, so no client can hold up a turn, its cancel or another client. Events wait in a queue
// for each subscriber. While that is full, deltas are dropped and all other events are kept. A subscriber that has
// lost a delta of a reply gets no more of them, and then the rest of the reply's text in one, just before the entry.
// So the text deltas that any client sees, a late one too, add up to the answer.
package protocol
