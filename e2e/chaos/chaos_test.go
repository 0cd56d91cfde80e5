//go:build linux

package chaos_test

import (
	"cmp"
	"flag"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

var (
	replacements = flag.Int("replacements", 3, "how many members TestChaos replaces")
	seed         = flag.Uint64("seed", 0, "the seed of TestChaos's choices; random if 0")
)

// fault takes a member out. Where mend is set, the member comes back with its data once it has been replaced.
type fault struct {
	name         string
	strike, mend func(*host)
}

var faults = []fault{
	{"powered off", func(h *host) { h.PowerOff() }, nil},
	{"cut off", (*host).cutOff, (*host).reconnect},
	{"frozen", (*host).freeze, (*host).thaw},
}

type chaos struct {
	*rig.Cluster
	t              *testing.T
	dice           *rand.Rand
	members        []*host
	repairs        []time.Duration
	kills, freezes int
}

func TestChaos(t *testing.T) {
	isolate(t)
	testenv.Program(t, "nft", "nftables")
	chosen := cmp.Or(*seed, rand.Uint64())
	t.Logf("-seed=%d", chosen)

	service := rig.NewService(t)
	service.MoveTo(netip.MustParseAddr("10.0.0.0"))
	// Left alone, a bridge takes the MAC address of one of its ports, and changes it when that host goes.
	testenv.Must(t, run("ip link add bridge0 address 02:00:00:00:00:01 up type bridge"))
	testenv.Must(t, run("ip address add %s/24 dev bridge0", service.Address(1)))
	t.Cleanup(func() { testenv.Must(t, run("ip link delete bridge0")) })
	service.Start()
	c := &chaos{Cluster: service.NewCluster("prod", "3.7", "size: 3\nreplace_after: 1s"), t: t, dice: rand.New(rand.NewPCG(chosen, 0))}
	for number := range 3 {
		c.members = append(c.members, bootHost(t, c.Cluster, 2+number))
	}
	c.AwaitVoters(c.machines()...)

	for round := range *replacements {
		c.replace(5+round%250, faults[round%len(faults)])
	}
	c.Verify(c.machines()...)
	slices.Sort(c.repairs)
	t.Logf("%d replacements under one cluster ID, with %d kills of the service and %d freezes of a second member; a repair took %s at the median and %s at most",
		len(c.repairs), c.kills, c.freezes, c.repairs[len(c.repairs)/2], c.repairs[len(c.repairs)-1])
}

func (c *chaos) machines() (machines []*machine.Machine) {
	for _, h := range c.members {
		machines = append(machines, h.Machine)
	}
	return machines
}

func (c *chaos) replace(number int, f fault) {
	seat := c.dice.IntN(len(c.members))
	victim, bystander, began := c.members[seat], c.members[(seat+1)%len(c.members)], time.Now()
	starts := victim.Seen().Starts
	f.strike(victim)
	newcomer := bootHost(c.t, c.Cluster, number)
	c.members[seat] = newcomer

	// The further faults come at a random moment of a random stage: before the seating, the admission or the promotion.
	stages := []func(machine.Seen) bool{
		func(machine.Seen) bool { return true },
		func(seen machine.Seen) bool { return seen.Name != "" },
		func(seen machine.Seen) bool { return len(seen.States) > 0 },
	}
	stage, moment, kill, freeze := c.dice.IntN(len(stages)), c.upTo(time.Second), c.dice.IntN(3) > 0, c.dice.IntN(5) == 0
	if len(c.repairs) == *replacements-1 { // so that even a short run has both
		kill, freeze = kill || c.kills == 0, freeze || c.freezes == 0
	}
	rig.AwaitMachine(c.t, newcomer.Machine, stages[stage])
	<-time.After(moment)
	if kill {
		c.kills++
		c.Kill()
		c.Start()
	}
	if freeze {
		c.freezes++
		bystander.freeze()
		<-time.After(c.upTo(3 * time.Second))
		bystander.thaw()
	}
	c.AwaitEtcd(c.machines()...)
	took := time.Since(began).Round(100 * time.Millisecond)
	c.repairs = append(c.repairs, took)

	if f.mend != nil {
		f.mend(victim)
		// It learns that it was removed.
		rig.AwaitMachine(c.t, victim.Machine, func(seen machine.Seen) bool { return !seen.Running || seen.Starts != starts })
	}
	victim.destroy()
	c.AwaitVoters(c.machines()...)
	if states := newcomer.Seen().States; slices.Contains(states, "new") {
		c.t.Fatalf("%s heard %q", newcomer.ID, states)
	}
	c.t.Logf("%3d: %s was %s, and replaced in %s (stage %d: service killed %t, second member frozen %t)", len(c.repairs), victim.ID, f.name, took, stage, kill, freeze)
}

func (c *chaos) upTo(most time.Duration) time.Duration {
	return time.Duration(c.dice.Int64N(int64(most)))
}
