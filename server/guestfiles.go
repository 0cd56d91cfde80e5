package server

// The boot routes by which a running instance fetches files, and sends what only it has.

import (
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/muster-boot/muster/render"
)

const (
	publishRoute = "/publish"
	salvageRoute = "/salvage"
	// maxValueBytes has room for a private key or a short chain of certificates.
	maxValueBytes = 8 << 10
)

func (b *boot) files() error {
	from, err := b.cluster.Files(b.r.Context(), b.Request)
	if err != nil {
		return err
	}
	list, err := render.CurrentFiles(from)
	if err != nil {
		return &fault{http.StatusConflict, "cannot_sign", "", err.Error()}
	}
	writeText(b.w, http.StatusOK, list)
	return nil
}

func (b *boot) order() error {
	answer, err := b.cluster.Staging(b.r.Context(), b.Request)
	if err != nil {
		return err
	}
	list, err := render.Update(b.origin, answer.Spec, answer.Facts)
	if err != nil {
		return &fault{http.StatusConflict, "render_failed", "", err.Error()}
	}
	writeText(b.w, http.StatusOK, list)
	return nil
}

func (b *boot) salvage() error {
	allowTransfer(b.w)
	err := b.cluster.TakeCopy(b.r.Context(), b.Request, uploadFrom(b.w, b.r))
	if err == nil {
		writeText(b.w, http.StatusOK, []byte("ok\n"))
	}
	return err
}

func (b *boot) publish() error {
	value := b.values.Get("value")
	seconds, err := strconv.ParseUint("0"+b.values.Get("seconds"), 10, 31)
	isControl := func(r rune) bool {
		return (unicode.IsControl(r) && !strings.ContainsRune("\t\r\n", r)) || r == '\uFEFF' || r == '\uFFFE' || r == '\uFFFF'
	}
	switch {
	case err != nil:
		return badValue("seconds", "must be a whole number")
	case value == "":
		return badValue("value", "is empty")
	case len(value) > maxValueBytes:
		return &fault{http.StatusRequestEntityTooLarge, "too_large", "value", "is larger than the limit of 8 KiB"}
	case !utf8.ValidString(value) || strings.ContainsFunc(value, isControl) || !norm.NFC.IsNormalString(value):
		// A template would change it, or YAML refuse it.
		return badValue("value", "must be UTF-8 text in composed form (NFC), with no control character but tab and line ends; publish anything else as base64")
	}
	if err := b.cluster.Publish(b.r.Context(), b.Request, strings.Clone(b.values.Get("name")), strings.Clone(value), time.Duration(seconds)*time.Second); err != nil {
		return err
	}
	writeText(b.w, http.StatusOK, []byte("ok\n"))
	return nil
}
