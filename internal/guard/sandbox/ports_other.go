//go:build !linux

package sandbox

func portsOfJob(string) []uint16  { return nil }
func hostPorts() ([]uint16, bool) { return nil, false }
