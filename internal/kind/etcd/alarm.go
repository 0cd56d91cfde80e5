package etcd

import (
	"regexp"
	"strconv"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/muster-boot/muster/internal/roster"
)

// A status gives each alarm as text, such as `memberID:42 alarm:NOSPACE`. The call that lists them would write to the log in every round.
var alarmPattern = regexp.MustCompile(`^(?:memberID:\s*(\d+)\s+)?alarm:\s*(\w{1,32})`)

const makeRoom = "run `muster defragment NAME`, which drops the history of every key; if that frees too little, delete keys or raise quota-backend-bytes first"

func alarms(status *pb.StatusResponse) (all []roster.Alarm) {
	for _, text := range status.GetErrors() {
		match := alarmPattern.FindStringSubmatch(text)
		if match == nil {
			continue // such as "no leader", which the read shows
		}
		id, _ := strconv.ParseUint(match[1], 10, 64) // 0 where it names no member
		alarm := roster.Alarm{MemberID: hexID(id), Detail: "etcd has raised the alarm " + match[2], Mend: "mend its cause, and run `etcdctl alarm disarm`"}
		switch match[2] {
		case "NOSPACE":
			alarm.Detail += ": the database has reached its quota, and the cluster refuses writes"
			alarm.Mend, alarm.Full = makeRoom, true
		case "CORRUPT":
			alarm.Detail += ": this member's data differs from the others', and the cluster refuses writes"
			alarm.Mend = "compare `etcdctl endpoint hashkv --cluster`, run `muster rebuild NAME MEMBER` for the one that differs, and then run `etcdctl alarm disarm`"
			alarm.Damaged = true
		}
		all = append(all, alarm)
	}
	// etcd raises NOSPACE only on a write, so there is none just after a disarm that freed nothing. It gives its quota from 3.6 on.
	if quota := status.GetDbSizeQuota(); all == nil && quota > 0 && status.GetDbSize() >= quota {
		all = append(all, roster.Alarm{MemberID: hexID(status.GetHeader().GetMemberId()), Detail: "its database has reached its quota, so the next write raises NOSPACE", Mend: makeRoom, Full: true})
	}
	return all
}
