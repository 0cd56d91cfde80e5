package roster

import "fmt"

// Code says what kind of refusal it is. The API shows these as they are.
type Code string

// The codes. Only NotYet is worth asking again unchanged.
const (
	NotYet       Code = "not_yet"
	BadValue     Code = "bad_request"
	Forbidden    Code = "forbidden"
	Gone         Code = "gone"
	NoSeat       Code = "no_seat"
	NoMember     Code = "member_not_found"
	NoBootToken  Code = "boot_token_not_found"
	PrefixInUse  Code = "prefix_in_use"
	Immutable    Code = "immutable_field"
	NoQuorum     Code = "no_quorum"
	Unsafe       Code = "unsafe"
	Busy         Code = "busy"
	MembersAlive Code = "members_alive"
)

// Refusal is a no, or a not yet, with its reason.
type Refusal struct {
	Code   Code
	Reason string
	// NeedsRound is set where the answer waits only for an observation that began after the request.
	NeedsRound bool
	// Unheld is set where the caller should answer at once, since waiting would only take up room.
	Unheld bool
}

func (r *Refusal) Error() string { return r.Reason }

func refuse(code Code, format string, args ...any) *Refusal {
	return &Refusal{Code: code, Reason: fmt.Sprintf(format, args...)}
}

func notYet(format string, args ...any) *Refusal { return refuse(NotYet, format, args...) }

func needProbe() *Refusal {
	return &Refusal{Code: NotYet, Reason: "muster is probing the members", NeedsRound: true}
}
