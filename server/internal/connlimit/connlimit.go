// Package connlimit bounds a server's connections, and so its memory, in a way that a flood cannot use to keep others out.
//
// At a limit it does not refuse the new connection. It closes the oldest one of the source that has the most.
package connlimit

import (
	"container/list"
	"crypto/tls"
	"net"
	"net/netip"
	"sync"
)

// Gate counts connections. Those that have shown no valid token yet have a lower limit of their own.
type Gate struct {
	mu            sync.Mutex
	all, unproven pool
}

// New returns a gate with these limits.
func New(most, mostUnproven int) *Gate {
	return &Gate{all: newPool(most), unproven: newPool(mostUnproven)}
}

// Enter counts a new connection, and closes another if that makes one too many.
func (g *Gate) Enter(connection net.Conn) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, p := range []*pool{&g.unproven, &g.all} {
		if len(p.places) >= p.limit {
			victim := p.victim()
			g.all.remove(victim)
			g.unproven.remove(victim)
			if secured, is := victim.(*tls.Conn); is {
				victim = secured.NetConn() // a TLS goodbye can wait for the other side
			}
			_ = victim.Close()
		}
	}
	g.all.add(connection)
	g.unproven.add(connection)
}

// Prove notes that the connection has shown a valid token.
func (g *Gate) Prove(connection net.Conn) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.unproven.remove(connection)
}

// Leave forgets a connection that has ended.
func (g *Gate) Leave(connection net.Conn) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.all.remove(connection)
	g.unproven.remove(connection)
}

type pool struct {
	limit    int
	bySource map[netip.Addr]*list.List // of *place, the oldest first
	places   map[net.Conn]*list.Element
	arrivals uint64
}

type place struct {
	connection net.Conn
	source     netip.Addr
	arrival    uint64
}

func newPool(limit int) pool {
	return pool{limit: limit, bySource: map[netip.Addr]*list.List{}, places: map[net.Conn]*list.Element{}}
}

func (p *pool) add(connection net.Conn) {
	remote, _ := netip.ParseAddrPort(connection.RemoteAddr().String())
	source := remote.Addr()
	if p.bySource[source] == nil {
		p.bySource[source] = list.New()
	}
	p.arrivals++
	p.places[connection] = p.bySource[source].PushBack(&place{connection, source, p.arrivals})
}

func (p *pool) remove(connection net.Conn) {
	element := p.places[connection]
	if element == nil {
		return
	}
	delete(p.places, connection)
	source := element.Value.(*place).source
	if p.bySource[source].Remove(element); p.bySource[source].Len() == 0 {
		delete(p.bySource, source)
	}
}

// victim breaks a tie by age, so that a flood from many sources also spares the connection that has just come.
func (p *pool) victim() net.Conn {
	var chosen *place
	most := 0
	for _, own := range p.bySource {
		if oldest := own.Front().Value.(*place); own.Len() > most || (own.Len() == most && oldest.arrival < chosen.arrival) {
			chosen, most = oldest, own.Len()
		}
	}
	return chosen.connection
}
