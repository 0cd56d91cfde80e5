/*
Package roster holds the rules of one cluster: who founds it, who gets which seat, and which membership change is safe.

It does no I/O and reads no clock. Its caller, the steward, brings it requests, probes and the time, and keeps one rule:
commit, then act, then answer. What TakeChanges returns must be durable before an Action is carried out or an answer leaves.
Commits are compare-and-swap, so of two leaders that decide differently only one gets to act or answer.

Three things drive a Roster:

  - Instances. Ask serves a config or /start, and CheckIn takes a sign of life every 15 s.
  - The loop. BeginRound says whom to probe, Step takes the probes and returns at most one Action, and Finish takes its outcome.
  - Operators. Apply, Lease, Retire, Reset and BeginRestore.

An instance is known by its id, its address and its disk, which is a secret that it makes at first boot (request.go). A machine with
another disk is another instance, even at the same address. Its guard is the script that runs before its daemon, and asks /start if
it finds no data. A group is a fleet with no membership of its own.

A question that cannot be answered yet gets a Refusal with the code NotYet and a reason, and is asked again after each round.

# The stages of a cluster

A formation is one life of a cluster, with a token of its own. It only moves to the right:

	gathering ---- found ----> forming ---- quorum seen ----> formed
	    |                                                       ^
	    +---------------- a running cluster is adopted ---------+

Reset, BeginRestore and a recovery end it at any stage, and the next formation begins in gathering. Nothing else does: no timeout, and no loss of quorum.

# When a cluster is founded

The request of a waiting instance founds the cluster once all of these hold (foundingObstacle):

  - Founding is not held. An instance that has had data, or that checks in with the token of an unknown formation, holds it.
    So does a store that came from a backup. No timeout ends a hold: the cluster is adopted or seen with quorum, or the formation is ended.
  - The spec has no `adopt`, and each cluster in `depends_on` has quorum.
  - As many instances are waiting as `founders` asks for; for a restore, one.
  - This leader has listened for `found_after`. That is 30 s for a boot token that was given, which running members may
    carry, and nothing for one that muster made, unless a reset was forced on a store from a backup.
  - Nobody checks in with an unknown boot token. Anyone can send one, so founders wait only 10 minutes for that, unless a daemon answers there.

One commit then fixes the founders and the token, and only after it does anyone hear `new`.

Three things stop a second founding. Within a formation, found runs only in gathering, and its commit leaves that stage for good.
A replayed `new` cannot start a twin, because only a founder's own disk hears it, never once that has reported data, and nobody does
once the cluster has formed (hearsNew). And a store that was lost or is out of date, and so says gathering although the cluster runs, is stopped by
the hold and the two waits above. That last guard rests on check-ins: it fails if no member can reach muster for all of `found_after`.
The cluster that checks in is then adopted by itself, provided that the spec has the credentials to probe it.

# The states of a seat

A seat is a stable index and name, which a replacement inherits.

	vacant -- take --> reserved -- add --> joining -- promote --> filled
	   ^                  |                   |                     |
	   +----- unseat -----+                   |                     |
	   +------------------------ vacate ------+---------------------+

A reserved seat has a newcomer: an instance that has its config and is no member yet. A joining seat has a learner, and a filled
one a voter. Founders, adopted voters and the members of a group go straight to filled. A seat that has a member may also have
a newcomer, its successor; when the member is vacated, the seat is reserved and not vacant.

There are at most `max_size` seats, and an instance that finds none waits as a standby. Beside its state, a seat may have a lease,
which is permission to take its member down. No timeout ends a lease.

A member has a health, which is not stored: unknown until it is probed, then up, impaired or down. It goes by muster's probes alone, so a follower
that only muster cannot reach is down. It is dead once it has been down for its gracePeriod, which is `replace_after`, or up to
`join_timeout` while it is still starting. In a Raft cluster only time between two rounds that both found quorum counts, so that an
outage of muster or of the whole cluster kills nobody, and the leader is never dead. Each new muster starts that count afresh.

# Three ways to change a membership

A kind picks one (membership.go), and the rules never ask for the kind's name.

  - keptByMuster: the seats are the membership. There is no quorum, and a change is one commit.
  - addedByMuster: the members keep a Raft membership. muster adds a learner, promotes it and removes members, each by a call.
  - joinsByItself: also Raft, but a newcomer joins by gossip once /start is answered, and the cluster promotes it. muster only removes.

For the last two, the cluster's own member list is the truth, and the seats follow it (reconcile). muster makes one call at a time.
It stores the call as the intent, makes it, and learns the outcome from the next list (intent.go). A call that timed out may still be
applied. So for a minute after such a removal or promotion the member counts as whatever would be worse, and a learner from such an add is
removed whenever it turns up.

# When a member is removed

A member of a Raft cluster is removed for one of six reasons (decide):

 1. An operator retires it.
 2. It is dead, has no lease, and there are more seats than `size`.
 3. It is replaceable, and a newcomer is next to join. Every replaceable member goes before anyone is added, the newcomer's predecessor
    first. Replaceable means dead; or that it does not answer, and has a replace lease or has lost its address or its data to the seat's newcomer.
 4. It is up and has a replace lease, its successor is next to join, and every other member is up.
 5. It is a learner that is replaceable or has made no progress for `join_timeout`, or one without a seat whose add was applied late.
    A replaceable voter goes too if a learner cannot be promoted beside it.
 6. It is a former member that has joined again by itself. If removing it would cost quorum, a dead voter is removed first.

So a dead voter otherwise stays until a newcomer comes, and one that passes its probes goes only on an operator's word. A reason is not
enough, though. Every removal needs a list read with quorum in the last 10 s, no sign of a split, and a store that is not a copy. It also
needs a majority that is left without the member, in which a voter with a lease counts as down. Only a learner that cannot get a vote is spared
that count. This is the gate (gate.go), which counts by the tally (tally.go). Every answer that stops a Raft daemon, every promotion, every
lease and every reset that is not forced passes it too. With too little evidence it says no.

A member of a group loses its seat when it is retired; when it is dead and a newcomer comes or seats outnumber `size`; when a newcomer
comes for its replace lease, or has its address; or when it checks in from another address. While most members are silent at once, none
is dead, until other instances have reached muster for five minutes (silence.go).

# Changing members that run

An operation (update, defragment, CA rotation, rebuild, recover) is one record in the store, and there is one at a time. It works by
orders, which ride on the answer to a check-in. An order that stops a daemon needs the member's lease, and passes the gate each time that
it is delivered. Until it has first been sent, the lease is given back whenever it cannot go; after that only the member's return,
its replacement or an operator ends the lease. A recovery takes no lease: it needs the gate of a restore, without an operator's word.

# Invariants

CheckInvariants lists what holds between any two calls, each with its reason. The stories and the simulation run it after every step.
The guarantees that span time, such as that no order of muster's costs quorum, are checked by the simulation against what truly
happened; docs/reliability.md lists them.

# Reading order

	state.go, roster.go, seat.go, invariants.go               what there is
	request.go, ask.go, founding.go, seating.go, checkin.go   what instances are told
	membership*.go, raft.go                                   the three ways
	round.go, observe.go, reconcile.go, decide.go, intent.go  the loop
	tally.go, gate.go, split.go, signs.go                     what is safe
	operation.go, order.go, update.go, recover.go             changing members that run

The rest can wait. What operators are shown is in health.go and findings*.go. Coming back from a loss is in adopt.go, reclaim.go, backup.go, restore.go and unknown*.go, and commands are in lease.go, retire.go
and reset.go. The other files keep records or word answers.
*/
package roster
