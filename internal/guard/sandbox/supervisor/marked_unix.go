//go:build unix

package supervisor

import "slices"

// AnyHas reports whether some process of this machine has NAME=VALUE in its environment.
func AnyHas(variable string) bool {
	return slices.ContainsFunc(processes(), func(p process) bool { return hasVariable(p.pid, variable) })
}
