package machine

import (
	"context"
	"net"
)

func (m *Machine) inside(task func() error) error {
	if m.Inside == nil {
		return task()
	}
	return m.Inside(task)
}

// dial connects from the machine's own address.
func (m *Machine) dial(ctx context.Context, network, address string) (connection net.Conn, err error) {
	dialer := &net.Dialer{LocalAddr: &net.TCPAddr{IP: m.Address.AsSlice()}}
	err = m.inside(func() (err error) {
		connection, err = dialer.DialContext(ctx, network, address)
		return err
	})
	return connection, err
}
