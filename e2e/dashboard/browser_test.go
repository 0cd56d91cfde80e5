// Package dashboard_test drives the dashboard in real Chromium, against `muster serve` and real etcd.
//
// With MUSTER_SCREENSHOTS set to a folder, the tests leave pictures of what they see there.
package dashboard_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

func TestMain(m *testing.M) { rig.Main(m) }

type browser struct {
	t   *testing.T
	ctx context.Context
}

// openBrowser fails the test if a script throws, or a page breaks its content security policy.
func openBrowser(t *testing.T) *browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Program(t, "chromium", "chromium")), chromedp.DisableGPU,
		chromedp.WSURLReadTimeout(rig.Deadline), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.*"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, release := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, quit := chromedp.NewContext(ctx)
	messages, ended := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(ended)
		for message, err := range messages {
			if err != nil {
				return
			}
			if message.Type == chromedp.ConsoleException || strings.Contains(message.Text, "Content Security Policy") {
				t.Errorf("the browser's console says: %s", message.Text)
			}
		}
	}()
	t.Cleanup(func() {
		quit()
		release()
		<-ended
	})
	b := &browser{t, ctx}
	b.do(chromedp.EmulateViewport(1200, 800))
	return b
}

func (b *browser) must(err error) {
	b.t.Helper()
	testenv.Must(b.t, err)
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, rig.Deadline)
	defer cancel()
	b.must(chromedp.Do(ctx, steps...))
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

// typeIn types at the end of a field, or picks from a list by typing.
func (b *browser) typeIn(selector, keys string) {
	b.t.Helper()
	b.do(chromedp.Focus(chromedp.CSS(selector)), chromedp.KeyEvent(kb.End), chromedp.KeyEvent(keys))
}

func (b *browser) eval(expression string) (string, error) {
	ctx, cancel := context.WithTimeout(b.ctx, rig.Deadline)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[string]("String("+expression+")"))
}

func (b *browser) value(expression string) string {
	b.t.Helper()
	value, err := b.eval(expression)
	b.must(err)
	return value
}

// await waits until the value of an expression holds each text.
func (b *browser) await(expression string, texts ...string) {
	b.t.Helper()
	testenv.Eventually(b.t, rig.Deadline, func() error {
		value, err := b.eval(expression)
		for _, text := range texts {
			if err == nil && !strings.Contains(value, text) {
				err = fmt.Errorf("%s is %q, which lacks %q", expression, value, text)
			}
		}
		return err
	})
}

// is waits until the page has loaded, and an expression has exactly this value.
func (b *browser) is(expression, want string) {
	b.t.Helper()
	b.await("document.readyState == 'complete' && '«' + ("+expression+") + '»'", "«"+want+"»")
}

// see waits until the page has loaded, and an element of it shows each text.
func (b *browser) see(selector string, texts ...string) {
	b.t.Helper()
	b.await(fmt.Sprintf("document.readyState == 'complete' && document.querySelector(%q)?.innerText", selector), texts...)
}

func (b *browser) signIn(url, token string) {
	b.t.Helper()
	b.do(chromedp.Navigate(url), chromedp.SendKeys(chromedp.CSS("#token"), token+"\r"))
	b.see(".bar", "Sign out")
}

// inspect checks that the page fits a phone, and takes its pictures if they are asked for.
func (b *browser) inspect(name string) {
	b.t.Helper()
	dir := os.Getenv("MUSTER_SCREENSHOTS")
	for _, screen := range []struct {
		name, scheme string
		width        int64
	}{{"phone", "light", 390}, {"dark", "dark", 1200}, {"light", "light", 1200}} {
		b.do(chromedp.EmulateViewport(screen.width, 800))
		b.await("document.documentElement.scrollWidth <= innerWidth", "true")
		if dir == "" {
			continue
		}
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: screen.scheme}}})
		b.must(err)
		ctx, cancel := context.WithTimeout(b.ctx, time.Minute)
		picture, err := chromedp.Run(ctx, chromedp.FullScreenshot(100))
		cancel()
		b.must(err)
		b.must(os.WriteFile(filepath.Join(dir, name+"-"+screen.name+".png"), picture, 0o644))
	}
}
