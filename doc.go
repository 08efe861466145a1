// Package kerf is the core of the Kerf coding agent: a loop that drives a [Model] and
// some [Tool] values until a task is done, and that survives being killed at any instant.
//
// To embed the whole coding agent, with its providers, tools, sandbox and approvals,
// use package [github.com/kerf/kerf/coder]. To test an agent offline, use
// [github.com/kerf/kerf/kerftest]. This package prints nothing, reads no
// environment and knows no vendor.
//
// # The journal is the only history
//
// An [Agent] keeps no state of its own. It reads its next move from how its [Journal] ends:
//
//   - with a call that has no result: get approval, record [Started], run it, record the [Result];
//   - with a call that started and has no result: record that its outcome is unknown.
//     A read-only call is never marked as started, so it just runs again;
//   - with an [Input], or with the last result: compact if the context is full, then ask the model;
//   - with an answer: take further input, or stop.
//
// It appends, then acts, then announces, and a failed append stops the run. So resuming
// has no code of its own: it is [Agent.Run] with no input. The request, the cost and
// rewinding are pure functions of the entries; see [History].
//
// # Tools
//
// [NewTool] makes a tool of a plain function and infers its schema from the argument type.
// The read-only calls of one reply run in parallel; the others run one by one, in order.
// An unknown tool, bad arguments, an error or a panic become a result that the model reads.
//
// # Models
//
// A [Model] has one method. It sorts its failures into the classes of [ModelError], and the
// Agent answers each: it waits and retries, compacts, or drops refused reasoning or images.
// Limits compose by wrapping a Model in a [ModelFunc] that returns [ErrLimit].
//
// # Events
//
// [Agent.OnEvent] receives each [Entry] once it is stored, and between
// them the deltas and progress that a screen needs; see [Event].
package kerf
