package egress

import (
	"io"
	"net"
	"testing"
	"time"
)

// connected returns the two ends of a TCP connection.
func connected(t *testing.T) (near, far *net.TCPConn) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	if near, err = net.DialTCP("tcp", nil, listener.Addr().(*net.TCPAddr)); err != nil {
		t.Fatal(err)
	}
	if far, err = listener.AcceptTCP(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		near.Close()
		far.Close()
	})
	return near, far
}

func TestARelayEndsThoughTheServerOfAClientThatHasGoneNeverCloses(t *testing.T) {
	client, fromClient := connected(t)
	toServer, _ := connected(t)
	client.Close()
	relay(t.Context(), fromClient, toServer, 10*time.Millisecond)
	if _, err := toServer.Write([]byte("x")); err == nil {
		t.Error("the connection to the server is still open")
	}
}

func TestAClientThatHasFinishedSendingGetsItsAnswer(t *testing.T) {
	client, fromClient := connected(t)
	toServer, server := connected(t)
	go relay(t.Context(), fromClient, toServer, time.Minute)
	_, _ = client.Write([]byte("question"))
	_ = client.CloseWrite()
	question, _ := io.ReadAll(server)
	_, _ = server.Write(append(question, " answered"...))
	server.Close()
	if got, err := io.ReadAll(client); string(got) != "question answered" {
		t.Errorf("got %q, %v", got, err)
	}
}
