package spec

import (
	"bytes"
	"cmp"
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/muster-boot/muster/internal/saved"
)

// MaxTemplates is the most templates that a spec may have.
const MaxTemplates = 32

var (
	templateNamePattern = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9 ._/-]{0,99}$`)
	unfitForName        = regexp.MustCompile(`^[^A-Za-z0-9_]+|[^A-Za-z0-9 ._-]+`)
)

// Template is a user's cloud-config, script or Ignition config.
type Template struct {
	Name    string `json:"name"`
	Content string `json:"content"`
	// Verbatim content is not a template: ${ and %{ mean nothing in it.
	Verbatim bool `json:"verbatim,omitempty"`
}

// Files reads what a template's `file:` names.
type Files func(path string) ([]byte, error)

func noFiles(string) ([]byte, error) {
	return nil, errors.New("the server reads no files: use `muster apply -f`, which sends the file's text, or give the text as content")
}

func (s *Spec) readTemplate(v value) {
	var (
		t       Template
		file    string
		sources int
	)
	v.fields(map[string]func(value){
		"name":     func(v value) { t.Name = v.word() },
		"verbatim": func(v value) { t.Verbatim = v.boolean() },
		"content":  func(v value) { t.Content, sources = v.text(), sources+1 },
		"file":     func(v value) { t.Content, file, sources = v.file(), filepath.Base(v.word()), sources+1 },
	})
	t.Name = cmp.Or(t.Name, unfitForName.ReplaceAllString(file, "_"), strconv.Itoa(len(s.Templates)+1))
	// However an editor saved it, it is the same revision.
	t.Content = strings.ReplaceAll(strings.TrimPrefix(t.Content, "\uFEFF"), "\r\n", "\n")
	switch {
	case sources == 0:
		v.fail("needs content or file; a bare #cloud-config is a comment, so write `content: |` and indent the text below it")
	case sources > 1:
		v.fail("give content or file, not both")
	case !templateNamePattern.MatchString(t.Name):
		v.fail("the name %q must be 1 to 100 letters, digits, spaces and . _ / -", Shorten(t.Name))
	case slices.ContainsFunc(s.Templates, func(other Template) bool { return other.Name == t.Name }):
		v.fail("another template has the name %q: give each a name of its own", t.Name)
	case len(s.Templates) == MaxTemplates:
		v.fail("at most %d templates may be given", MaxTemplates)
	}
	s.Templates = append(s.Templates, t)
}

func (v value) file() string {
	data, err := v.files(v.word())
	if err != nil {
		v.fail("%v", err)
	}
	if v.fileBytes += len(data); v.fileBytes > MaxBytes {
		v.fail("the templates' files are larger than %d MiB together: have the instance download large files", MaxBytes>>20)
	}
	if data = saved.Text(data); !utf8.Valid(data) || slices.Contains(data, 0) {
		v.fail("%s is not UTF-8 text: save it as UTF-8", Shorten(v.word()))
	}
	// Some editors leave out the last line's end, and a | block there would write a file without its own.
	if len(data) > 0 && !bytes.HasSuffix(data, []byte("\n")) {
		return string(data) + "\n"
	}
	return string(data)
}

func (s *Spec) readBind(v value) {
	s.Bind = map[string]string{}
	v.names(func(name string, entry value) {
		if s.Bind[name] = entry.word(); isNull(entry.node) || s.Bind[name] == "" {
			entry.fail("must name a fact, such as muster.state")
		}
	})
}
