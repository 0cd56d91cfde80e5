package roster

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// The keys and the JSON of their records are the stored format. A seat is its own key, so that a boot writes the same in any cluster.
const (
	headKey      = "head"
	specKey      = "spec"
	seatPrefix   = "seat/"
	formerPrefix = "former/"
	eventPrefix  = "event/"

	revisionPrefix  = "revision/"
	publishedPrefix = "published/"
)

// Record is a stored key of one cluster. A nil Value deletes it.
type Record struct {
	Key   string
	Value []byte
}

// numberedKey pads the number, so that keys sort as numbers do.
func numberedKey(prefix string, number int64) string { return fmt.Sprintf("%s%012d", prefix, number) }

// Changed reports whether TakeChanges has anything.
func (r *Roster) Changed() bool { return len(r.dirty) > 0 }

// Touch makes a change that changes nothing, to try the store with.
func (r *Roster) Touch() { r.dirty[headKey] = true }

// TakeChanges returns what has changed since the last call, in key order. It must be committed as one.
func (r *Roster) TakeChanges() []Record {
	records := make([]Record, 0, len(r.dirty))
	for _, key := range slices.Sorted(maps.Keys(r.dirty)) {
		records = append(records, Record{key, r.encode(key)})
	}
	clear(r.dirty)
	return records
}

func (r *Roster) encode(key string) []byte {
	kind, rest, _ := strings.Cut(key, "/")
	number, _ := strconv.ParseInt(rest, 10, 64)
	switch kind + "/" {
	case headKey + "/":
		return marshal(&r.head)
	case specKey + "/":
		return marshal(r.spec)
	case revisionPrefix:
		return marshal(r.keptRevision(int(number)))
	case publishedPrefix:
		return marshal(r.published[rest])
	case seatPrefix:
		return marshal(r.seatAt(int(number)))
	case formerPrefix:
		if at := number - r.formers.list[0].Serial; at >= 0 {
			return marshal(r.formers.list[at])
		}
	case eventPrefix:
		if at := number - r.events[0].Sequence; at >= 0 {
			return marshal(&r.events[at])
		}
	}
	return nil
}

func marshal[T any](value *T) []byte {
	if value == nil {
		return nil
	}
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // every record is plain data
	}
	return data
}

// Load rebuilds a roster from all its records, given in key order.
func Load(world World, records []Record) (*Roster, error) {
	r := Empty(world)
	for _, record := range records {
		if err := r.decode(record); err != nil {
			return nil, fmt.Errorf("record %s: %w", record.Key, err)
		}
	}
	if len(records) == 0 {
		return r, nil
	}
	if r.spec == nil || r.spec.Traits() == nil || r.head.Revision == 0 {
		return nil, errors.New("its spec or its head is missing, or is of a kind that this muster does not know")
	}
	r.useSpec(r.spec)
	r.findOpenings()
	return r, nil
}

func (r *Roster) decode(record Record) (err error) {
	switch key := record.Key; {
	case key == headKey:
		err = json.Unmarshal(record.Value, &r.head)
	case key == specKey:
		err = json.Unmarshal(record.Value, &r.spec)
	case strings.HasPrefix(key, revisionPrefix):
		var revision Revision
		err = json.Unmarshal(record.Value, &revision)
		r.history = append(r.history, revision)
	case strings.HasPrefix(key, publishedPrefix):
		one := new(published)
		err = json.Unmarshal(record.Value, one)
		r.published[strings.TrimPrefix(key, publishedPrefix)] = one
	case strings.HasPrefix(key, seatPrefix):
		s := new(seat)
		err = json.Unmarshal(record.Value, s)
		r.seats = append(r.seats, s)
		r.index(s)
	case strings.HasPrefix(key, formerPrefix):
		one := new(former)
		err = json.Unmarshal(record.Value, one)
		r.formers.add(one)
	case strings.HasPrefix(key, eventPrefix):
		var event Event
		err = json.Unmarshal(record.Value, &event)
		r.events = append(r.events, event)
	default:
		err = errors.New("this muster does not know such a record")
	}
	return err
}
