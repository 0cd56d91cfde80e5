package server

import (
	"errors"
	"io"
	"mime"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
)

const (
	maxFormBytes    = 16 << 10
	maxProblemBytes = 400
	defaultBootWait = 3 * time.Second
)

// What an instance sends goes into YAML, shell, units and logs. Nothing that passes these means anything to them.
var (
	idPattern       = word{first: ":", rest: "._:@-"}
	secretPattern   = word{first: "_-", rest: "_-"}
	zonePattern     = word{rest: "._:/-"}
	identityPattern = regexp.MustCompile(`^[A-Za-z0-9+/=\r\n]+$`)
	versionPattern  = regexp.MustCompile(`^v?\d{1,4}\.\d{1,4}(\.\d{1,6})?([-+][\w.+-]{0,64})?$`)
	unprintable     = regexp.MustCompile(`[^ -~]`)
)

// word is 1 to 128 letters, digits and these signs. Regular expressions took a quarter of a check-in's time.
type word struct{ first, rest string }

func (w word) MatchString(text string) bool {
	signs := w.first
	for _, c := range text {
		isLetter := ('a' <= c && c <= 'z') || ('A' <= c && c <= 'Z')
		if isDigit := '0' <= c && c <= '9'; !isLetter && !isDigit && !strings.ContainsRune(signs, c) {
			return false
		}
		signs = w.rest
	}
	return text != "" && len(text) <= 128
}

// bootForm is a boot request's parameters, checked.
type bootForm struct {
	roster.Request
	wait     time.Duration
	identity string
	// holdsCertificate is set if the instance can take a renewal. Expires is zero where it has no certificate yet.
	holdsCertificate bool
	// values are all that were sent, unchecked.
	values url.Values
}

func readBootForm(w http.ResponseWriter, r *http.Request) (bootForm, error) {
	encoded := r.URL.RawQuery
	if r.Method == http.MethodPost {
		limit := int64(maxFormBytes)
		if strings.HasSuffix(r.URL.Path, publishRoute) {
			limit += 3 * maxValueBytes // each byte may be escaped
		}
		body, err := readBody(w, r, limit)
		if err != nil {
			return bootForm{}, err
		}
		// A body that went unread would make this look like a request with no id and no disk.
		if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); len(body) > 0 && kind != "" && kind != "application/x-www-form-urlencoded" {
			return bootForm{}, badValue("Content-Type", "the body must be application/x-www-form-urlencoded")
		}
		encoded += "&" + string(body)
	}
	return parseBootForm(encoded, source(r))
}

func readBody(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	if r.ContentLength > limit {
		return nil, &http.MaxBytesError{Limit: limit}
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if _, large := errors.AsType[*http.MaxBytesError](err); err != nil && !large {
		return nil, badValue("body", "ended early")
	}
	return body, err
}

// cutProblem takes the parameter `problem` out of a form, and makes it one short line of printable ASCII.
// It refuses nothing: an instance that fails needs its check-in most.
func cutProblem(encoded string) (rest, problem string) {
	before, after, found := strings.Cut("&"+encoded, "&problem=")
	if !found {
		return encoded, ""
	}
	problem, after, _ = strings.Cut(after, "&")
	if decoded, err := url.QueryUnescape(problem); err == nil {
		problem = decoded
	}
	return before + "&" + after, printable(problem)
}

// readUpkeep reads what a member says of its files and its orders. That is only ever compared, or shown as printable text,
// so what does not fit is left out and not refused: a damaged state file must not cost a member its check-ins.
func readUpkeep(values url.Values, q *roster.Request) {
	word := func(name string) string {
		if text := values.Get(name); secretPattern.MatchString(text) {
			return strings.Clone(text)
		}
		return ""
	}
	q.Config, q.Files = roster.Fingerprint(word("config")), word("files")
	q.Issued, q.Loaded = spec.ParseCertificateStamp(word("issued")), spec.ParseCertificateStamp(word("loaded"))
	if orders := values.Get("orders"); orders != "" && len(orders) <= maxProblemBytes {
		for kind := range strings.SplitSeq(strings.Clone(orders), ",") {
			q.Orders = append(q.Orders, roster.OrderKind(kind))
		}
	}
	if id, rest, given := strings.Cut(values.Get("result"), " "); given {
		outcome, detail, _ := strings.Cut(rest, " ")
		q.Result = roster.Result{ID: strings.Clone(id), Failed: outcome != "ok", Detail: printable(detail)}
	}
}

func printable(text string) string {
	text = unprintable.ReplaceAllString(text, "?")
	return strings.Clone(text[:min(len(text), maxProblemBytes)])
}

// parseBootForm ignores parameters that it does not know, so that a newer loader can talk to an older server.
func parseBootForm(encoded string, from netip.Addr) (bootForm, error) {
	encoded, problem := cutProblem(encoded)
	values, err := url.ParseQuery(encoded)
	if err != nil {
		return bootForm{}, badValue("", "the parameters are not URL-encoded name=value pairs joined by &")
	}
	field := func(name, rule string, valid func(string) bool) string {
		given := values[name]
		for _, text := range given {
			if err == nil && text != given[0] {
				err = badValue(name, "is given twice, with different values")
			} else if err == nil && text != "" && !valid(text) {
				err = badValue(name, "must be "+rule)
			}
		}
		return strings.Clone(values.Get(name)) // or a waiter would keep the whole request in memory
	}
	form := bootForm{Request: roster.Request{Source: from, Address: from, Problem: problem}, wait: defaultBootWait, values: values}
	form.ID = field("id", "1 to 128 letters, digits and . _ : @ -", idPattern.MatchString)
	form.PreviousID = field("previous_id", "1 to 128 letters, digits and . _ : @ -", idPattern.MatchString)
	form.Disk = roster.Digest(field("disk", "1 to 128 letters, digits, _ and -", secretPattern.MatchString))
	form.Formation = field("formation", "1 to 128 letters, digits, _ and -", secretPattern.MatchString)
	form.Hostname = field("hostname", "a host name of at most 63 characters", spec.IsHostname)
	form.Zone = field("zone", "1 to 128 letters, digits and . _ : / -", zonePattern.MatchString)
	form.Version = field("version", "a version such as 3.7.4", versionPattern.MatchString)
	form.identity = strings.Join(strings.Fields(field("identity", "base64", identityPattern.MatchString)), "")
	field("expires", "a time in seconds since 1970, or 0", func(text string) bool {
		seconds, err := strconv.ParseUint(text, 10, 36)
		if form.holdsCertificate = true; seconds > 0 {
			form.Expires = time.Unix(int64(seconds), 0).UTC()
		}
		return err == nil
	})
	form.StoredKiB, _ = strconv.ParseUint(values.Get("stored"), 10, 64) // as with `problem`, no value is refused
	readUpkeep(values, &form.Request)
	seat := field("seat", "a host name of at most 63 characters", spec.IsHostname)
	field("index", "a seat's index", func(text string) bool {
		index, err := strconv.ParseUint(text, 10, 17)
		if seat != "" {
			form.Seat = &roster.Claim{Index: int(index), Name: seat}
		}
		return err == nil
	})
	field("address", "an IP address", func(text string) bool {
		address, err := netip.ParseAddr(text)
		form.Address = address.Unmap()
		return err == nil
	})
	field("started", "0 or 1", func(text string) bool {
		started, err := strconv.ParseBool(text)
		form.Started = started
		return err == nil
	})
	field("wait", waitRule, func(text string) bool {
		seconds, err := strconv.ParseUint(text, 10, 8)
		form.wait = time.Duration(seconds) * time.Second
		return err == nil && seconds <= maxWaitSeconds
	})
	return form, err
}
