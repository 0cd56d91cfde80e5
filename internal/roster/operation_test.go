package roster_test

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
)

// scripts is what a machine keeps of its orders.
type scripts struct {
	config roster.Fingerprint
	order  roster.Order
	result roster.Result
}

// fingerprint is empty until the command `with-orders`, so that other stories tell of no scripts.
func (s *story) fingerprint(of *spec.Spec) roster.Fingerprint {
	if s.scripts == nil {
		return ""
	}
	return roster.NewFingerprint(fmt.Sprintf("%s", of.Settings), "", "", "", of.DataDir)
}

func (s *story) scriptsOf(word string) *scripts {
	if s.scripts[word] == nil {
		s.scripts[word] = &scripts{config: s.fingerprint(s.roster.Spec())}
	}
	return s.scripts[word]
}

// instruct returns what follows `ok`.
func (s *story) instruct(word string, q roster.Request) (string, *roster.Refusal) {
	own := s.scriptsOf(word)
	q.Orders, q.Result = []roster.OrderKind{roster.Stage, roster.Update, roster.Revert, roster.Rebuild, roster.Salvage}, own.result
	todo, no := s.roster.Instruct(q, s.now)
	var text string
	if todo.Order != nil {
		own.order, text = *todo.Order, " order="+string(todo.Order.Kind)
	}
	if todo.Held {
		text += " held"
	}
	return text, no
}

// obey has the machine report its last order as carried out. What that does to its daemon is for the story to say.
func (s *story) obey(word string) {
	own := s.scriptsOf(word)
	own.result = roster.Result{ID: own.order.ID, Failed: s.options["failure"] != "", Detail: s.options["failure"] + s.options["staged"]}
	if position, err := strconv.ParseUint(s.options["position"], 10, 64); err == nil {
		s.tell("copy", s.roster.NoteCopy(s.request(word), roster.Copy{Snapshot: "of-" + word, Position: [2]uint64{position}}, s.now), "ok")
	}
	s.checkIn(word)
}

// advance follows a round. A chore ends at once, and fails if its member is down.
func (s *story) advance() {
	chore := s.roster.Advance("", s.now)
	switch {
	case chore == nil:
	case chore.Kind == roster.Prepare:
		s.tell("prepared "+chore.Snapshot, s.roster.FinishRecovery(*chore, roster.Restore{Snapshot: chore.Snapshot, SHA256: "abc"}, 0, s.now), "ok")
	default:
		s.say("chore: %s on %s", chore.Kind, chore.Member.Name)
		failure := "it does not answer"
		if s.etcd.running[chore.Member.Address] != "" {
			failure = ""
		}
		s.roster.FinishChore(*chore, failure, s.now)
	}
}

func (s *story) operationCommand(command string) bool {
	var ask func(roster.Mark) *roster.Refusal
	switch command {
	case "with-orders":
		s.scripts = map[string]*scripts{}
		return true
	case "obey":
		s.obey(s.words[0])
		return true
	case "operation":
		o := s.roster.Operation()
		s.say("%s %s, %d of %d: %s", o.Kind, o.State, o.Done, o.Total, o.Reason)
		return true
	case "recover":
		s.tell(command, s.holdForSilence(func(mark roster.Mark) *roster.Refusal {
			plan, no := s.roster.Recover(slices.Contains(s.words, "dry-run"), mark, s.now)
			if no == nil {
				s.say("%+v", plan)
			}
			return no
		}), "ok")
		return true
	case "update":
		ask = func(roster.Mark) *roster.Refusal { return s.roster.BeginUpdate(false, s.now) }
	case "defragment":
		ask = func(mark roster.Mark) *roster.Refusal {
			return s.roster.BeginDefragmentation(false, false, mark, s.now)
		}
	case "rebuild":
		ask = func(mark roster.Mark) *roster.Refusal { return s.roster.BeginRebuild(s.words[0], mark, s.now) }
	case "cancel":
		ask = func(roster.Mark) *roster.Refusal { return s.roster.Cancel("", s.now) }
	default:
		return false
	}
	s.tell(command, s.hold(ask), "ok")
	return true
}
