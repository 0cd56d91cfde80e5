package store

import (
	"encoding/binary"
	"hash/crc32"
	"reflect"
	"strings"
	"testing"
)

var aFrame = frame{1, []Entry{{"a", []byte("b"), 1}, {"c", []byte{}, 0}}}

// summed lets the fuzzer past the checksum.
func summed(body []byte) []byte {
	return binary.BigEndian.AppendUint32(body[:len(body):len(body)], crc32.Checksum(body, castagnoli))
}

func unsummed(f frame) []byte {
	data := f.encode()
	return data[:len(data)-crc32.Size]
}

func FuzzFrame(f *testing.F) {
	f.Add(unsummed(aFrame))
	f.Add([]byte("\x01\x01\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"))
	f.Fuzz(func(t *testing.T, body []byte) {
		read, err := decodeFrame(summed(body))
		if err != nil {
			return
		}
		if again, err := decodeFrame(read.encode()); err != nil || !reflect.DeepEqual(again, read) {
			t.Errorf("%v reads again as %v (%v)", read, again, err)
		}
	})
}

func FuzzJournal(f *testing.F) {
	f.Add("1 1", "0", "1/1/0 1/2/0", unsummed(aFrame), uint8(1))
	f.Add("1 1", "2", "2/0/0 2/0/1", unsummed(aFrame), uint8(2))
	f.Add("9", "x", "a", []byte{}, uint8(0))
	f.Fuzz(func(t *testing.T, head, base, keys string, body []byte, lastParts uint8) {
		pairs := []pair{{headKey, []byte(head)}, {baseKey, []byte(base)}}
		for i, key := range strings.Fields(keys) {
			pairs = append(pairs, pair{journalPrefix + key, append([]byte{lastParts >> i & 1}, summed(body)...)})
		}
		j, err := replay("the store", pairs)
		if err != nil {
			return
		}
		live := 0
		for _, entry := range j.records.list("") {
			live += len(entry.Key) + len(entry.Value)
		}
		if live != j.live {
			t.Errorf("the records weigh %d, and the journal says %d", live, j.live)
		}
	})
}

func FuzzLeafPage(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\x01\x00\x00\x00\x00\x00" + "\x00\x00\x00\x00\x10\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00" + "kv"))
	f.Add([]byte{})
	f.Fuzz(func(t *testing.T, page []byte) {
		values, _ := leafValues(page)
		if len(values) > len(page)/partLength {
			t.Errorf("%d bytes hold %d values", len(page), len(values))
		}
	})
}

func FuzzLocation(f *testing.F) {
	f.Add("etcd://me:p%2F@a,b:1,[::1]/x/y?ttl=9s&tls=false")
	f.Add("consul://:token@127.0.0.1")
	f.Fuzz(func(t *testing.T, url string) {
		// These options name files, and an escape could spell one of them.
		if _, options, _ := strings.Cut(url, "?"); strings.ContainsAny(options, "%_ck") {
			return
		}
		l, err := parseLocation(url)
		if err != nil {
			return
		}
		if again, err := parseLocation(l.String()); err != nil || again.String() != l.String() {
			t.Errorf("%q is shown as %s, which reads as %v (%v)", url, l, again, err)
		}
	})
}
