package roster

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"net/netip"
	"time"

	"github.com/muster-boot/muster/internal/spec"
)

// Request is what an instance says of itself. The caller has checked each value's pattern. Empty means not sent.
type Request struct {
	Source    netip.Addr
	Address   netip.Addr
	ID        string
	Disk      string // from Digest
	Hostname  string
	Zone      string
	Version   string
	Formation string
	Started   bool
	// PreviousID is the id under which this disk was seated, from a machine whose id has changed since.
	PreviousID string
	// Seat is sent at check-in, for the day when the store is lost.
	Seat *Claim
	// BootToken is the ID of the token in its URL, and Expires the end of the certificate that it holds.
	BootToken string
	Expires   time.Time
	// Problem is sent at check-in: one line on why the instance's daemon does not run, as far as its scripts know.
	Problem string
	// StoredKiB is sent at check-in: the size of its data.
	StoredKiB uint64
	// Config is the fingerprint that it has, and Files the stamp of the files that check-ins keep current.
	Config Fingerprint
	Files  string
	// Orders are those that its scripts understand, and Result is that of the last.
	Orders []OrderKind
	Result Result
	// Issued is the stamp of the certificates on its disk, and Loaded of those that its daemon started with.
	Issued, Loaded spec.CertificateStamp
	// Unproven says why it has not shown the identity that the spec's admission asks of a newcomer.
	Unproven string
	// Start is set on /start, and clear on the routes that serve a config.
	Start bool
	// These say when the request came, and for how long the caller will keep asking on its behalf.
	Mark      Mark
	Arrived   time.Time
	HeldUntil time.Time
	// Again is set when a held request is put to the roster once more.
	Again bool
}

// Digest returns the form in which a disk secret is compared and stored.
func Digest(disk string) string {
	if disk == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(disk))
	return hex.EncodeToString(sum[:16])
}

func (q *Request) instance() instance {
	return instance{ID: q.ID, Address: q.Address, Source: q.Source, Disk: q.Disk, Hostname: q.Hostname, Zone: q.Zone, Version: q.Version, BootToken: q.BootToken, Config: q.Config}
}

func usable(address netip.Addr) bool {
	return address.Zone() == "" && (address.IsGlobalUnicast() || address.IsLoopback())
}

// checkAddress is what keeps muster from dialling an address that a caller merely names.
func (r *Roster) checkAddress(q *Request) *Refusal {
	switch limited := len(r.spec.Networks) > 0; {
	case !usable(q.Address):
		return refuse(Forbidden, "address: %s is link-local, multicast or unspecified", q.Address.WithZone(""))
	case !limited && q.Address != q.Source && !r.isSeatedDisk(q):
		return refuse(Forbidden, "address: %s is not the connection's source %s; list `networks` in the spec to allow that", q.Address, q.Source)
	case limited && !r.spec.InNetworks(q.Source):
		return refuse(Forbidden, "the connection's source %s lies outside the spec's `networks`", q.Source)
	case limited && !r.spec.InNetworks(q.Address):
		return refuse(Forbidden, "address: %s lies outside the spec's `networks`", q.Address)
	}
	return nil
}

// isSeatedDisk reports whether the request has the secret of the instance that is seated at its address, which muster dials already.
// So it is that instance, even where its requests leave from a second address.
func (r *Roster) isSeatedDisk(q *Request) bool {
	s := r.byAddress[q.Address]
	return q.Disk != "" && s != nil && s.holds(q)
}

// couldBe reports whether nothing in the request says that it comes from another machine at this address.
func (i *instance) couldBe(q *Request) bool {
	hasOtherDisk := q.Disk != "" && i.Disk != "" && q.Disk != i.Disk
	switch {
	case i.Adopted || hasOtherDisk:
		return false
	case i.ID == "" && q.Disk != "":
		return true // a machine that Ignition seated has no id until it sends one with its disk
	default:
		return q.ID == "" || q.ID == i.id()
	}
}

func (i *instance) hasDisk(disk string) bool { return disk != "" && disk == i.Disk }

// isAt reports whether a connection from source comes from where the machine is.
func (i *instance) isAt(source netip.Addr) bool { return source == i.Source || source == i.Address }

// provenBy reports whether the request holds this machine's secret, or comes from where the machine is.
func (i *instance) provenBy(q *Request) bool {
	return i.hasDisk(q.Disk) || i.isAt(q.Source)
}

// renamedBy reports whether the request says that it is this machine under a new id.
func (i *instance) renamedBy(q *Request) bool {
	return i.hasDisk(q.Disk) && q.ID != "" && q.PreviousID == i.id()
}

// checkRename tells a machine whose id has changed from a clone, which has its disk secret too and may have its address.
func (s *seat) checkRename(who *instance, q *Request) *Refusal {
	switch {
	case !who.isAt(q.Source):
		return refuse(NoSeat, "this instance is a clone of %s, which asks from %s", s.Name, who.Source)
	case q.Unproven != "":
		return refuse(Forbidden, "identity: %s", q.Unproven)
	case s.answers():
		// The machine itself asks before it starts its daemon.
		return notYet("the address %s belongs to %s, which is alive", q.Address, s.Name)
	}
	return nil
}

// identify returns the seated instance that sent the request, or nils for any other machine.
func (r *Roster) identify(q *Request) (*seat, *instance, *Refusal) {
	if no := r.checkAddress(q); no != nil {
		return nil, nil, no
	}
	s := r.byAddress[q.Address]
	// A machine that changed its address before it had data may have lost one seat, and still hold another.
	holdsSeat := r.byDisk[q.Disk] != nil || (s != nil && s.holds(q))
	if no := r.banned(q.Disk); no != nil && !holdsSeat {
		return nil, nil, no
	}
	if s == nil {
		return nil, nil, nil
	}
	for who := range s.instances {
		switch {
		case who.Address != q.Address:
		case who.renamedBy(q):
			if no := s.checkRename(who, q); no != nil {
				return nil, nil, no
			}
			return s, who, nil
		case !who.couldBe(q):
		case !who.provenBy(q):
			return nil, nil, refuse(Forbidden, "disk: the seat at %s answers only to its disk or its own address", q.Address)
		default:
			return s, who, nil
		}
	}
	return nil, nil, nil
}

func (s *seat) holds(q *Request) bool {
	for who := range s.instances {
		if who.Address == q.Address && who.Disk == q.Disk {
			return true
		}
	}
	return false
}

// identifyAnywhere is identify for the routes that seat nobody. It also knows a disk whose address has changed.
func (r *Roster) identifyAnywhere(q *Request) (*seat, *instance, *Refusal) {
	s, who, no := r.identify(q)
	s = cmp.Or(s, r.byDisk[q.Disk])
	if who != nil || no != nil || s == nil {
		return s, who, no
	}
	for who := range s.instances {
		if who.Disk == q.Disk && who.couldBe(q) {
			return s, who, nil
		}
	}
	return nil, nil, nil
}

// noteRequest keeps what a seated instance says of itself. It writes only when there is news.
func (r *Roster) noteRequest(s *seat, who *instance, q *Request, now time.Time) {
	if who.renamedBy(q) {
		r.emit(now, "renamed", s.Name, "the instance %s of %s now has the id %s", who.id(), s.Name, q.ID)
		r.edit(s, func() { who.ID = q.ID })
	}
	if who.Disk == "" && q.Disk != "" {
		r.edit(s, func() {
			who.Disk, who.ID = q.Disk, cmp.Or(who.ID, q.ID)
			who.Hostname, who.Zone = cmp.Or(who.Hostname, q.Hostname), cmp.Or(who.Zone, q.Zone)
		})
	}
	// Each commit wakes the held requests. Two that differ, as from before and after an update, would undo each other without end.
	if !q.Again {
		r.noteBelongings(s, who, q)
	}
	if !s.isMember(who) {
		return
	}
	s.watch.silent = 0
	// A learner's started=1 may be about the data that it lost before it was added again.
	if m := s.Member; q.Started && m.Role == Voter && !m.Started {
		r.edit(s, func() { m.Started = true })
	}
}

func (r *Roster) noteBelongings(s *seat, who *instance, q *Request) {
	if q.BootToken != who.BootToken || (!q.Expires.IsZero() && !q.Expires.Equal(who.Expires)) {
		r.edit(s, func() { who.BootToken, who.Expires = q.BootToken, cmp.Or(q.Expires, who.Expires) })
	}
	if q.Config != "" && q.Config != who.Config {
		r.edit(s, func() { who.Config = q.Config })
	}
}

func (r *Roster) seated(q *Request) (*seat, *instance, *Refusal) {
	s, who, no := r.identifyAnywhere(q)
	if no == nil && who == nil {
		no = refuse(NoSeat, "this instance has no seat in cluster %s", r.spec.Name)
	}
	return s, who, no
}
