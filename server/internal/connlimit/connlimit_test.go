package connlimit

import (
	"net"
	"strings"
	"testing"
)

type connection struct {
	net.Conn
	name   string // its first letter is its source
	closed *[]string
}

func (c *connection) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(10, 0, 0, c.name[0])} }

func (c *connection) Close() error {
	*c.closed = append(*c.closed, c.name)
	return nil
}

func TestWhoMakesWay(t *testing.T) {
	// A connection with a ! shows a token, and one with a - ends at once.
	for arrivals, want := range map[string]string{
		"a1 b1 b2 b3 b4":          "b1 b2",
		"a1 b1 c1 d1 e1":          "a1 b1",
		"a1! a2! b1 c1 d1 e1":     "b1",
		"a1! b1! b2! b3! b4! c1!": "b1!",
		"a1- a2- a3- a4- a5- a6":  "",
	} {
		var closed []string
		g := New(5, 3)
		for _, name := range strings.Fields(arrivals) {
			c := &connection{name: name, closed: &closed}
			if g.Enter(c); strings.HasSuffix(name, "!") {
				g.Prove(c)
			} else if strings.HasSuffix(name, "-") {
				g.Leave(c)
			}
		}
		if got := strings.Join(closed, " "); got != want {
			t.Errorf("after %s the gate closed %q, want %q", arrivals, got, want)
		}
	}
}
