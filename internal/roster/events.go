package roster

import (
	"fmt"
	"slices"
	"time"
)

// MaxEvents is how many events a cluster keeps. The oldest make way.
const MaxEvents = 1000

// Event is one thing that happened to a cluster.
type Event struct {
	Sequence int64     `json:"sequence"`
	Time     time.Time `json:"time"`
	Type     string    `json:"type"`
	Member   string    `json:"member,omitempty"`
	Message  string    `json:"message"`
	// Token names the API token that caused it, if one did.
	Token string `json:"token,omitempty"`
}

// ActFor names the API token in the events that follow. "" stands for muster itself.
func (r *Roster) ActFor(token string) { r.actor = token }

// Note records something that was done with the cluster's credentials, and that changes nothing else.
func (r *Roster) Note(kind, message string, now time.Time) { r.emit(now, kind, "", "%s", message) }

func (r *Roster) emit(now time.Time, kind, member, format string, args ...any) {
	event := Event{r.LastEvent() + 1, now, kind, member, fmt.Sprintf(format, args...), r.actor}
	r.events, r.unlogged = append(r.events, event), append(r.unlogged, event)
	r.dirty[numberedKey(eventPrefix, event.Sequence)] = true
	if len(r.events) > MaxEvents {
		r.dirty[numberedKey(eventPrefix, r.events[0].Sequence)] = true
		r.events = r.events[1:]
	}
}

// emitOnce is emit for what may be noticed again on every request, and would push the real history out.
func (r *Roster) emitOnce(now time.Time, kind, member, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	recent := r.events[max(0, len(r.events)-50):]
	if !slices.ContainsFunc(recent, func(e Event) bool { return e.Message == message && now.Sub(e.Time) < time.Hour }) {
		r.emit(now, kind, member, "%s", message)
	}
}

func (r *Roster) eventsWithinHour(kind string, now time.Time) (count int) {
	for _, e := range r.events {
		if e.Type == kind && now.Sub(e.Time) < time.Hour {
			count++
		}
	}
	return count
}

// TakeEvents returns all the events since the last call, for the log. In a burst they are more than are kept.
func (r *Roster) TakeEvents() (events []Event) {
	events, r.unlogged = r.unlogged, nil
	return events
}

// LastEvent returns the sequence number of the latest event.
func (r *Roster) LastEvent() int64 {
	if len(r.events) == 0 {
		return 0
	}
	return r.events[len(r.events)-1].Sequence
}

// Events returns the kept events that came after the given sequence number, the oldest first.
func (r *Roster) Events(after int64) []Event {
	newer := min(max(r.LastEvent()-after, 0), int64(len(r.events)))
	return slices.Clone(r.events[len(r.events)-int(newer):])
}
