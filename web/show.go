package web

import (
	"bytes"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"
)

// pages are parsed at first use, so that the CLI's other commands do not pay for them.
var pages = sync.OnceValue(func() map[string]*template.Template {
	shared := template.Must(template.New("layout.html").Funcs(template.FuncMap{
		"age": age, "until": until, "exact": exact, "number": number, "spans": spans, "diffLines": diffLines, "tone": tone, "join": strings.Join,
	}).ParseFS(files, "pages/layout.html", "pages/parts.html", "pages/summary.html"))
	names, _ := fs.Glob(files, "pages/*.html") // only the pattern can be wrong
	parsed := map[string]*template.Template{}
	for _, name := range names {
		parsed[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
	}
	return parsed
})

// show renders to a buffer first, so that a failure is never half a page.
func show[Page any](w http.ResponseWriter, status int, name string, page Page) {
	var body bytes.Buffer
	if err := pages()[name].Execute(&body, page); err != nil {
		http.Error(w, "muster could not render this page: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = body.WriteTo(w) // a browser that has gone asks again
}

func age(since time.Time) string { return roughly(time.Since(since)) }

// until says when something ends, or how long ago it did.
func until(end time.Time) string {
	if left := time.Until(end); left > 0 {
		return "in " + roughly(left)
	}
	return age(end) + " ago"
}

func roughly(d time.Duration) string {
	const day = 24 * time.Hour
	switch d = max(d, 0); {
	case d < time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < day:
		return fmt.Sprintf("%dh %dm", d/time.Hour, d%time.Hour/time.Minute)
	default:
		return fmt.Sprintf("%dd %dh", d/day, d%day/time.Hour)
	}
}

func exact(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05Z") }

func number(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", number(n/1000), n%1000)
}

// span is a run of text, and the class that styles it.
type span struct{ Text, Class string }

// spans marks the `commands` in a reason. They stay text, which the template escapes as any other.
func spans(text string) []span {
	parts := strings.Split(text, "`")
	if len(parts)%2 == 0 {
		return []span{{Text: text}}
	}
	list := make([]span, len(parts))
	for i, part := range parts {
		if list[i].Text = part; i%2 == 1 {
			list[i].Class = "code"
		}
	}
	return list
}

func diffLines(diff string) (lines []span) {
	_, hunks, _ := strings.Cut(diff, "\n@@")
	for line := range strings.Lines("@@" + hunks) {
		lines = append(lines, span{line, map[byte]string{'+': "added", '-': "removed", '@': "hunk"}[line[0]]})
	}
	return lines
}

// tone is the colour of a phase, a state, a verdict or an event's type. A word always goes with the colour.
func tone(word string) string {
	switch word {
	case "healthy", "formed", "promoted", "quorum", "up", "cleared", "done", "published", "has quorum":
		return "good"
	case "gathering", "forming", "joining", "founded", "seated", "added", "approved", "running":
		return "busy"
	case "degraded", "finding", "retiring", "leased", "held", "unknown-instance", "refused", "wiped", "unseated", "warning", "paused", "awaited":
		return "warn"
	case "no-quorum", "down", "render-failed", "reset", "fault", "failed", "no quorum":
		return "bad"
	}
	return "plain"
}
