package callfix

import (
	"slices"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/truncate"
)

// A Gateway is one tool through which a model calls many that its requests do not list.
type Gateway interface {
	// Behind returns the tools that can be reached only through it.
	Behind() []kerf.ToolSpec
	// Unwrap returns the call that a call of the gateway makes, if it makes one.
	Unwrap(call kerf.Call) (inner kerf.Call, ok bool)
	// Wrap returns the call of the gateway that makes inner, if there is one.
	Wrap(inner kerf.Call) (call kerf.Call, ok bool)
}

// MendThrough is Mend for a session in which some tools are behind a gateway. It mends
// the call inside a call of the gateway, and takes through it one that names such a tool outright.
func MendThrough(gateway Gateway, call kerf.Call, tools []kerf.ToolSpec) kerf.Call {
	call = Mend(call, tools)
	inner, wrapped := gateway.Unwrap(call)
	if call.Fault != "" || (!wrapped && find(tools, call.Name) != nil) {
		return call
	} else if !wrapped {
		inner = call
	}
	reachable := slices.Concat(gateway.Behind(), tools)
	if behind := gateway.Behind(); wrapped && len(toolsMeant(inner.Name, behind)) > 0 { // a server's write_file is not Kerf's
		inner = Mend(inner, behind)
	} else {
		inner = Mend(inner, reachable)
	}
	switch meant := find(reachable, inner.Name); {
	case inner.Fault != "" && meant != nil:
		call.Fault = inner.Fault + " Its schema: " + truncate.Head(string(meant.Schema), 4<<10)
	case inner.Fault != "":
		call.Fault = inner.Fault
	case find(tools, inner.Name) != nil: // it needs no gateway
		return inner
	case meant != nil:
		if through, ok := gateway.Wrap(inner); ok {
			return through
		}
	}
	return call
}

func find(tools []kerf.ToolSpec, name string) *kerf.ToolSpec {
	if i := slices.IndexFunc(tools, func(t kerf.ToolSpec) bool { return t.Name == name }); i >= 0 {
		return &tools[i]
	}
	return nil
}
