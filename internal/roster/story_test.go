package roster_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"github.com/muster-boot/muster/internal/auth/pki"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"

	"github.com/muster-boot/muster/internal/dev/testenv"
)

// TestStories runs the files in testdata; testdata/README.md gives their commands. -rewrite renews the expected output.
func TestStories(t *testing.T) {
	datadriven.Walk(t, "testdata/stories", func(t *testing.T, path string) {
		s := &story{now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), stored: map[string][]byte{}, etcd: model{running: map[netip.Addr]string{}}}
		s.world = roster.World{
			Token:       func() string { s.tokens++; return fmt.Sprint("token-", s.tokens) },
			Authority:   func(cluster string) pki.Pair { return pki.NewAuthority(cluster, s.now) },
			Fingerprint: s.fingerprint,
			Vet: func(_ *spec.Spec, facts roster.Facts) error {
				if facts.Zone == "unrenderable" {
					return errors.New("no such zone")
				}
				return nil
			},
		}
		s.roster = roster.Empty(s.world)
		datadriven.RunTest(t, path, s.run)
	})
}

type story struct {
	t              *testing.T
	world          roster.World
	roster         *roster.Roster
	stored         map[string][]byte
	backup         map[string][]byte
	etcd           model
	now            time.Time
	tokens         int
	shown          int64
	crashed, quiet bool
	scripts        map[string]*scripts // by machine
	stall          time.Duration       // between the next round's probes and its step
	dns            map[string][]netip.Addr
	out            strings.Builder

	words   []string
	options map[string]string
}

func (s *story) run(t *testing.T, d *datadriven.TestData) string {
	s.t, s.words, s.options = t, nil, map[string]string{}
	for _, arg := range d.CmdArgs {
		if len(arg.Vals) == 0 {
			s.words = append(s.words, arg.Key)
		} else {
			s.options[arg.Key] = arg.Vals[0]
		}
	}
	s.out.Reset()
	s.crashed = false
	known := s.instanceCommand(d.Cmd) || s.operatorCommand(d.Cmd, d.Input) || s.worldCommand(d.Cmd) || s.recoveryCommand(d.Cmd, d.Input)
	if !known && !s.mishapCommand(d.Cmd) && !s.healthCommand(d.Cmd) && !s.operationCommand(d.Cmd) {
		d.Fatalf(t, "unknown command %q", d.Cmd)
	}
	s.commit()
	if err := s.roster.Status(s.now).Check(); err != nil {
		d.Fatalf(t, "%v", err)
	}
	// Whatever was decided must be in what was stored.
	if live, loaded := storedPart(s.roster.Status(s.now)), storedPart(s.load().Status(s.now)); live != loaded {
		d.Fatalf(t, "a restart would turn\n%s\ninto\n%s", live, loaded)
	}
	return s.out.String()
}

func storedPart(status roster.Status) string {
	var text strings.Builder
	for _, m := range status.Members {
		fmt.Fprintln(&text, m.InstanceStatus, m.MemberID, m.Role, m.Founder, m.Retiring)
	}
	fmt.Fprintln(&text, status.Revision, status.Formation, status.ClusterID, status.Newcomers, status.Vacant, status.Leases, string(status.Spec.JSON()))
	return text.String()
}

func (s *story) say(format string, args ...any) {
	s.commit()
	fmt.Fprintf(&s.out, format+"\n", args...)
}

func (s *story) commit() {
	testenv.Must(s.t, s.roster.CheckInvariants())
	for _, record := range s.roster.TakeChanges() {
		if s.stored[record.Key] = record.Value; record.Value == nil {
			delete(s.stored, record.Key)
		}
	}
	for _, event := range s.roster.Events(s.shown) {
		if s.shown = event.Sequence; event.Type != "applied" {
			fmt.Fprintf(&s.out, "  (%s)\n", event.Message)
		}
	}
}

func (s *story) load() *roster.Roster {
	var records []roster.Record
	for _, key := range slices.Sorted(maps.Keys(s.stored)) {
		records = append(records, roster.Record{Key: key, Value: s.stored[key]})
	}
	r, err := roster.Load(s.world, records)
	testenv.Must(s.t, err)
	return r
}

// round is one pass of the steward. It reports whether a call was made.
func (s *story) round() bool {
	round := s.roster.BeginRound(s.now)
	s.roster.Resolved(s.resolve(round.Names))
	if senders := s.roster.SendersRound(); senders.Spec != nil {
		s.roster.SawSenders(s.etcd.probe(senders))
	}
	s.now, s.stall = s.now.Add(s.stall), 0
	action := s.roster.Step(round, s.etcd.probe(round), s.now)
	testenv.Must(s.t, s.roster.CheckInvariants())
	if action == nil {
		s.advance()
		return false
	}
	if s.commit(); s.options["crash"] == "before" {
		s.say("crash before the call: %s %s%s", action.Kind, action.MemberID, action.PeerURL)
		s.crash()
		return false
	}
	s.say("call: %s %s%s", action.Kind, action.MemberID, action.PeerURL)
	outcome := s.etcd.call(*action)
	if s.options["crash"] == "after" {
		s.say("crash after the call")
		s.crash()
		return false
	}
	s.roster.Finish(*action, outcome, s.now)
	return outcome.Error == ""
}

func (s *story) crash() {
	delete(s.options, "crash")
	s.roster, s.crashed = s.load(), true
}

func (s *story) settle() {
	for again := true; again; {
		again = s.round()
	}
}

// hold is the steward's hold for a request that will not wait.
func (s *story) hold(ask func(roster.Mark) *roster.Refusal) *roster.Refusal {
	mark := s.roster.Mark()
	no := ask(mark)
	for rounds := 0; no != nil && no.NeedsRound && rounds < 3 && !s.crashed; rounds++ {
		if s.settle(); !s.crashed {
			no = ask(mark)
		}
	}
	return no
}

// holdForSilence is hold for reset and restore, which wait 50 s.
func (s *story) holdForSilence(ask func(roster.Mark) *roster.Refusal) *roster.Refusal {
	mark := s.roster.Mark()
	no := s.hold(func(roster.Mark) *roster.Refusal { return ask(mark) })
	for waited := 1; no != nil && no.Code == roster.NotYet && waited <= 50; waited++ {
		s.pass(waited)
		if no = ask(mark); no == nil || no.Code != roster.NotYet {
			s.say("held for %ds", waited)
		}
	}
	return no
}

// pass is one more second of a wait. Every 15th, the machines of the options calling, asking and refused make their requests.
// Those are not printed unless they change something.
func (s *story) pass(second int) {
	s.now = s.now.Add(time.Second)
	if s.settle(); second%15 != 0 {
		return
	}
	each := func(option string) []string {
		return strings.FieldsFunc(s.options[option], func(r rune) bool { return r == '+' })
	}
	s.quiet = true
	for _, word := range each("calling") {
		s.checkIn(word)
	}
	for _, word := range each("refused") {
		s.roster.NoteUnknownToken(address(word), s.now)
	}
	for _, word := range each("asking") {
		s.ask(word, false)
	}
	s.quiet = false
}

func (s *story) tell(who string, no *roster.Refusal, otherwise string) {
	if s.quiet {
		s.commit()
		return
	}
	if no != nil {
		otherwise = fmt.Sprintf("%s: %s", no.Code, no.Reason)
	}
	s.say("%s: %s", who, otherwise)
}

func address(word string) netip.Addr {
	host := strings.TrimLeft(word, "abcdefghijklmnopqrstuvwxyz")
	if parsed, err := netip.ParseAddr(word); err == nil {
		return parsed
	}
	return netip.MustParseAddr("10.0.0." + host)
}

func (s *story) request(word string) roster.Request {
	option := func(name, otherwise string) string {
		return strings.TrimPrefix(cmp.Or(s.options[name], otherwise), "-")
	}
	stored, _ := strconv.ParseUint(s.options["stored"], 10, 64)
	var config roster.Fingerprint
	if s.scripts != nil && s.options["fingerprint"] != "-" {
		config = s.scriptsOf(word).config
	}
	return roster.Request{
		StoredKiB: stored, Config: config,
		ID: option("id", word), Disk: roster.Digest(option("disk", word)), Address: address(option("address", word)),
		Source: address(option("source", option("address", word))), Hostname: s.options["hostname"], Zone: s.options["zone"],
		Version: s.options["version"], Started: s.options["started"] == "1", PreviousID: s.options["previous_id"], Problem: s.options["problem"],
	}
}

func describe(facts roster.Facts) string {
	if facts.NodeID != "" {
		return describeNode(facts)
	}
	var peers []string
	for _, peer := range facts.Peers {
		peers = append(peers, fmt.Sprintf("%s=%s", peer.Name, peer.Address))
	}
	list := strings.NewReplacer("http://", "", ":2380", "").Replace(cmp.Or(facts.InitialCluster, strings.Join(peers, ",")))
	text := fmt.Sprintf("%s %s %s %s", facts.Name, facts.State, facts.Token, strings.ReplaceAll(list, "10.0.0.", "."))
	if facts.Restore != "" {
		text += " restore=" + facts.Restore
	}
	for _, name := range slices.Sorted(maps.Keys(facts.Dependencies)) {
		text += fmt.Sprint(" ", name, facts.Dependencies[name].Peers)
	}
	return text
}

func (s *story) ask(word string, start bool) {
	q := s.request(word)
	q.Start = start
	var facts roster.Facts
	s.now = s.now.Add(time.Millisecond)
	held, _ := time.ParseDuration(s.options["held"])
	q.Arrived = s.now.Add(-held)
	no := s.hold(func(mark roster.Mark) (no *roster.Refusal) {
		q.Mark = mark
		facts, no = s.roster.Ask(q, s.now)
		return no
	})
	s.tell(word, no, describe(facts))
	if facts.NodeID != "" && start {
		s.etcd.tell(facts)
	} else if facts.NodeID == "" && (facts.State == roster.New || facts.Restore != "") && s.etcd.id != "cluster-"+facts.Token {
		s.etcd = model{id: "cluster-" + facts.Token, running: map[netip.Addr]string{}}
		for _, peer := range facts.Peers {
			s.etcd.add(s.roster.Spec().PeerURL(peer.Address), false)
		}
	}
}

func (s *story) checkIn(word string) {
	q := s.request(word)
	q.Formation = strings.TrimPrefix(cmp.Or(s.options["formation"], "token-2"), "-")
	q.Seat = s.claim()
	var line string
	no := s.hold(func(mark roster.Mark) (no *roster.Refusal) {
		q.Mark = mark
		if line, no = s.roster.CheckIn(q, s.now); no == nil && s.scripts != nil && strings.HasPrefix(line, "ok") {
			var more string
			more, no = s.instruct(word, q)
			line += more
		}
		return no
	})
	s.tell(word, no, line)
}

func (s *story) instanceCommand(command string) bool {
	each, found := map[string]func(word string){
		"config": func(word string) { s.ask(word, false) },
		"start":  func(word string) { s.ask(word, true) },
		"facts": func(word string) {
			facts, no := s.roster.FactsOf(s.request(word))
			s.tell(word, no, describe(facts))
		},
		"checkin": s.checkIn,
	}[command]
	for _, word := range s.words {
		if found {
			each(word)
		}
	}
	return found
}

func (s *story) operatorCommand(command, input string) bool {
	var ask func(roster.Mark) *roster.Refusal
	switch command {
	case "apply":
		given, err := spec.Parse([]byte("name: c\n" + input))
		testenv.Must(s.t, err)
		if _, no := s.roster.Apply(given, s.now); no != nil {
			s.tell(command, no, "")
		}
		return true
	case "status":
		s.status()
		return true
	case "retire":
		defer s.settle()
		ask = func(mark roster.Mark) *roster.Refusal {
			_, no := s.roster.Retire(s.words[0], mark, s.now)
			return no
		}
	case "reset":
		s.tell(command, s.holdForSilence(func(mark roster.Mark) *roster.Refusal {
			if no := s.roster.MayReset(mark, s.now); no != nil && len(s.words) == 0 {
				return no
			}
			s.roster.Reset(len(s.words) > 0, s.now)
			return nil
		}), "ok")
		return true
	case "ready":
		ask = func(mark roster.Mark) *roster.Refusal {
			return s.roster.Ready(s.options["need"] == "quorum", s.words, mark, s.now)
		}
	case "lease":
		ask = func(mark roster.Mark) *roster.Refusal {
			_, no := s.roster.Lease(roster.LeaseRequest{
				Member: s.words[0], Reason: roster.LeaseReason(s.words[1]), Holder: s.options["holder"],
				AllowQuorumLoss: s.options["override"] != "", Neighbour: s.options["neighbour"], Mark: mark,
			}, s.now)
			return no
		}
	case "release":
		ask = func(roster.Mark) *roster.Refusal { return s.roster.Release(s.words[0], s.options["holder"], s.now) }
	default:
		return false
	}
	s.tell(command, s.hold(ask), "ok")
	return true
}

func (s *story) status() {
	status := s.roster.Status(s.now)
	s.say("%s: %s", status.Phase, status.Reason)
	if slices.Contains(s.words, "tolerance") {
		s.say("failure_tolerance: %d", *status.Tolerance)
	}
	for _, m := range status.Members {
		line := fmt.Sprintf("%s %s %s %s healthy=%t", m.Name, m.InstanceID, m.Role, m.MemberID, m.Healthy)
		if slices.Contains(s.words, "states") {
			line += fmt.Sprintf(" %s for %s", m.State, s.now.Sub(m.StateSince).Truncate(time.Second))
			if !m.LastCheckIn.IsZero() {
				line += fmt.Sprintf(", checked in %s ago", s.now.Sub(m.LastCheckIn).Truncate(time.Second))
			}
		}
		s.say("%s", line)
	}
	for _, n := range status.Newcomers {
		s.say("%s %s newcomer", n.Name, n.InstanceID)
	}
	for _, v := range status.Vacant {
		s.say("%s vacant", v.Name)
	}
	for _, w := range status.Waiting {
		s.say("%s waits: %s", w.InstanceID, w.Reason)
	}
	for _, l := range status.Leases {
		s.say("%s has a %s lease", l.Member, l.Reason)
	}
	for _, f := range status.Findings {
		s.say("finding %s (fault=%t): %s; to mend: %s", f.Check, f.Fault, f, f.Mend)
	}
}

func (s *story) worldCommand(command string) bool {
	switch command {
	case "founded":
		for _, word := range slices.Concat(s.words, s.words) {
			s.ask(word, true)
		}
		s.worldCommand("up")
		s.commit()
		s.out.Reset()
	case "revive":
		s.etcd.start(s.roster.Spec(), address(s.words[0]))
	case "up", "down":
		for _, word := range s.words {
			if delete(s.etcd.running, address(word)); command == "up" {
				s.etcd.start(s.roster.Spec(), address(word))
			}
		}
		s.settle()
	case "watch", "jump":
		d, err := time.ParseDuration(s.words[0])
		testenv.Must(s.t, err)
		if command == "jump" {
			s.now = s.now.Add(d)
			s.settle()
		}
		for second := 1; command == "watch" && second <= int(d/time.Second); second++ {
			s.pass(second)
		}
	case "stall":
		d, err := time.ParseDuration(s.words[0])
		testenv.Must(s.t, err)
		s.stall = d
		s.round()
	case "back-up":
		s.commit()
		s.backup = maps.Clone(s.stored)
	case "restore-backup":
		s.stored = maps.Clone(s.backup)
		s.roster = s.load()
		s.shown = s.roster.LastEvent()
		s.roster.ComeFromBackup(s.now)
	case "restart":
		s.roster = s.load()
	case "still-named":
		s.etcd.named = s.words[0]
	case "loading", "loaded":
		s.etcd.loading = command == "loading"
		s.settle()
	case "behind":
		s.etcd.behind = true
	case "next-call":
		s.etcd.fate = s.words[0]
	case "apply-late":
		s.etcd.apply(s.etcd.late[0])
		s.settle()
	case "by-hand":
		if learner := s.words[0] == "learner"; s.words[0] == "remove" {
			s.etcd.apply(roster.Action{Kind: roster.Remove, MemberID: s.words[1]})
		} else {
			s.etcd.add(s.roster.Spec().PeerURL(address(s.words[1])), learner)
		}
		s.settle()
	case "autopilot":
		if s.etcd.autopilot(); len(s.words) == 0 {
			s.settle()
		}
	case "impostor":
		s.etcd.running[address(s.words[0])] = "another-server"
		s.settle()
	case "foreign":
		s.etcd.id = "another-cluster"
		s.settle()
	case "dependency":
		quorum, _ := strconv.ParseBool(s.options["quorum"])
		s.roster.Depend(map[string]roster.Standing{s.words[0]: {Quorum: quorum, Peers: []roster.Peer{{Name: "dns-0", Address: address("53")}}}})
	default:
		return false
	}
	return true
}
