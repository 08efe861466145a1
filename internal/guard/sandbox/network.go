package sandbox

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net"
	"net/url"
	"slices"
	"sync"

	"github.com/kerf/kerf/internal/guard/egress"
)

// Reach is how much of the network commands have.
type Reach string

// The values of --net.
const (
	NetOn  Reach = "on"
	NetAsk Reach = "ask" // what Network.Gate allows, through a proxy
	NetOff Reach = "off"
)

// Network is the policy for a sandbox's network.
type Network struct {
	Reach Reach // "" is the mode's default: on for Docker, and otherwise Usual
	Usual Reach // "" is NetAsk

	Gate     *egress.Gate                     // if nil, nothing is allowed
	Upstream func(*url.URL) (*url.URL, error) // the user's own proxy; may be nil
}

// A network carries out the policy. Back ends learn from it what to enforce, and it does the rest.
type network struct {
	Network
	notify func(string)
	proxy  *egress.Proxy // with NetAsk
	gaps   []string

	mu     sync.Mutex
	untold []string // to the model
	told   sync.Map // to the user
}

func newNetwork(config Config) *network {
	n := &network{Network: config.Net, notify: config.Notify}
	if n.Gate == nil {
		n.Gate = new(egress.Gate)
	}
	return n
}

// wanted returns the reach that an OS sandbox should have.
func (n *network) wanted() Reach { return cmp.Or(n.Reach, n.Usual, NetAsk) }

// settle fixes the reach, once a back end has started. The proxy of one that shares the host's loopback needs a password.
func (n *network) settle(reach Reach, sharesLoopback bool) {
	if n.Reach == NetAsk && reach == NetOff {
		n.gaps = append(n.gaps, "this sandbox cannot filter by host, so --net ask turns its network off")
	}
	switch rules := n.Gate.InForce(); {
	case reach == NetOn && len(rules.Deny) > 0:
		n.gaps = append(n.gaps, "net(...) deny rules cannot be enforced with the network on")
	case reach == NetOff && n.Reach == "" && len(rules.Allow) > 0:
		n.gaps = append(n.gaps, "this session began with the network off, so net(...) rules need --net ask")
	}
	if n.Reach = reach; reach != NetAsk {
		return
	}
	config := egress.Config{Gate: n.Gate, Upstream: n.Upstream, Refused: func(r *egress.Refusal) { n.report(r.Error()) }}
	if sharesLoopback {
		config.Password = rand.Text()
	}
	n.proxy = egress.NewProxy(config)
}

// onHostLoopback returns a function that gives the variables for a proxy on
// the host's loopback, and starts it the first time. Without NetAsk there are none.
func (n *network) onHostLoopback() func() ([]string, error) {
	return sync.OnceValues(func() ([]string, error) {
		if n.proxy == nil {
			return nil, nil
		}
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, fmt.Errorf("cannot start the sandbox's proxy: %w; use --net off", err)
		}
		go n.proxy.Serve(listener)
		return n.proxy.Env(listener.Addr().String()), nil
	})
}

// report tells the user once, and the model with its next result.
func (n *network) report(note string) {
	const most = 8 // at a time, however many hosts a command tries
	n.mu.Lock()
	if len(n.untold) == most || slices.Contains(n.untold, note) {
		n.mu.Unlock()
		return
	}
	n.untold = append(n.untold, note)
	n.mu.Unlock()
	n.tellUser(note)
}

func (n *network) tellUser(note string) {
	if _, told := n.told.LoadOrStore(note, true); !told {
		n.notify(sentence(note))
	}
}

func (n *network) news() (notes []string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	notes, n.untold = n.untold, nil
	return notes
}

func (n *network) close() error {
	if n.proxy == nil {
		return nil
	}
	return n.proxy.Close()
}

// summary is for the banner, and forModel for the system prompt.
func (r Reach) summary() string {
	if r == NetAsk {
		return "network by host, on approval"
	}
	return "network " + string(r)
}

func (r Reach) forModel() string {
	if r == NetAsk {
		return "reach other hosts through $HTTPS_PROXY, as the user approves each"
	}
	return "the network is " + string(r)
}
