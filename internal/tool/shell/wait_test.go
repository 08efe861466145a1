package shell

import (
	"testing"
	"time"
)

func TestAWaitSeesWhatHappensJustBeforeTheEnd(t *testing.T) {
	j := &job{output: newCapture(t.TempDir(), minShown)}
	end := make(chan struct{})
	ready := false
	slowLook := func() bool {
		sawReady := ready
		if !ready {
			ready = true
			close(end)
		}
		return sawReady
	}
	if !j.await(t.Context(), end, time.Hour, time.Millisecond, slowLook) {
		t.Error("the wait ended without a last look")
	}
}
