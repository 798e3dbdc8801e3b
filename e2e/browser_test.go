package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/keepcut/keepcut/internal/base/testkit"
)

// A browser is a tab of Chromium. Its test fails if a page logs anything, or asks for anything but itself.
type browser struct {
	t   testing.TB
	ctx context.Context
}

func newBrowser(t testing.TB) *browser {
	testkit.Need(t, "chromium")
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath("chromium"), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	// The test's own context ends before its cleanups, which would leave Chromium no time to close.
	ctx, expire := context.WithTimeout(context.WithoutCancel(t.Context()), 3*time.Minute)
	ctx, release := chromedp.NewExecAllocator(ctx, options...)
	ctx, _ = chromedp.NewContext(ctx)
	var mu sync.Mutex
	var faults []string
	note := func(format string, args ...any) {
		mu.Lock()
		defer mu.Unlock()
		faults = append(faults, fmt.Sprintf(format, args...))
	}
	messages := chromedp.Console(ctx)
	var wg sync.WaitGroup
	wg.Go(func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			note("console: %s", m)
		}
	})
	t.Cleanup(func() {
		_ = chromedp.Cancel(ctx) // release ends it otherwise
		release()
		expire()
		wg.Wait()
		for _, fault := range faults {
			t.Error(fault)
		}
	})
	b := &browser{t, ctx}
	b.check(chromedp.Listen(ctx, func(event any) {
		if e, ok := event.(*network.EventRequestWillBeSent); ok &&
			(e.Type != network.ResourceTypeDocument || !strings.HasPrefix(e.Request.URL, "file:")) {
			note("request: %s", e.Request.URL)
		}
	}))
	b.look(1200, "light")
	return b
}

func (b *browser) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// look sets the window's width and the system's colour scheme.
func (b *browser) look(width int64, scheme string) {
	b.t.Helper()
	b.check(chromedp.Do(b.ctx, chromedp.EmulateViewport(width, 900)))
	_, err := chromedp.Call(
		b.ctx,
		emulation.SetEmulatedMedia,
		emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}},
	)
	b.check(err)
}

// eval returns the value of an expression, in which each %s stands for an argument.
func eval[T any](b *browser, expression string, args ...any) T {
	b.t.Helper()
	for _, arg := range args {
		literal, err := json.Marshal(arg)
		b.check(err)
		expression = strings.Replace(expression, "%s", string(literal), 1)
	}
	v, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	b.check(err)
	return v
}

// settle waits until the page shows the view that its address names.
func (b *browser) settle() {
	b.t.Helper()
	if !eval[bool](b, `new Promise(done => { setTimeout(done, 30000, false);
		const look = () => document.querySelector('main')?.dataset.address === location.hash ? done(true) : setTimeout(look, 2); look(); })`) {
		b.t.Fatal("the page did not show its view")
	}
}

// open loads a file afresh, at the address of a view.
func (b *browser) open(path, address string) {
	b.t.Helper()
	b.check(chromedp.Do(b.ctx, chromedp.Navigate("about:blank"), chromedp.Navigate((&url.URL{Scheme: "file", Path: path}).String()+address)))
	b.settle()
}

// move does something that must lead to another address.
func (b *browser) move(do func()) {
	b.t.Helper()
	eval[bool](b, `!!(window.moved = new Promise(done => addEventListener('hashchange', () => done(true), {once: true})))`)
	do()
	if !eval[bool](b, `Promise.race([moved, new Promise(done => setTimeout(done, 20000, false))])`) {
		b.t.Fatal("the address did not change")
	}
	b.settle()
}

// click presses a link that must lead to another address.
func (b *browser) click(selector, text string) {
	b.t.Helper()
	b.move(func() { b.t.Helper(); b.press(selector, text) })
}

// press clicks, with the mouse, on the first element that matches a selector and holds a text.
func (b *browser) press(selector, text string) {
	b.t.Helper()
	at := eval[[]float64](
		b,
		`(e => { if (!e) return []; e.scrollIntoView({block: 'center'}); const r = e.getClientRects()[0]; return [r.x + r.width / 2, r.y + r.height / 2]; })
		([...document.querySelectorAll(%s)].find(e => e.textContent.includes(%s)))`,
		selector,
		text,
	)
	if len(at) == 0 {
		b.t.Fatalf("no %s holds %q in:\n%s", selector, text, b.text("main"))
	}
	b.check(chromedp.Do(b.ctx, chromedp.MouseClickXY(at[0], at[1])))
}

// choose picks the first option of a menu that starts with a text.
func (b *browser) choose(menu, text string) {
	b.t.Helper()
	b.want(menu, text)
	b.move(func() {
		eval[bool](b, `(menu => {
			menu.selectedIndex = [...menu.options].findIndex(option => option.text.startsWith(%s));
			return menu.dispatchEvent(new Event('change'));
		})(document.querySelector(%s))`, text, menu)
	})
}

// nextFrames waits until the browser has laid the page out and drawn it.
func (b *browser) nextFrames() {
	eval[bool](b, `new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done(true))))`)
}

// wantInSight requires that the top of an element is in the window.
func (b *browser) wantInSight(selector string) {
	b.t.Helper()
	if !eval[bool](b, `(top => top >= 0 && top < innerHeight)(document.querySelector(%s)?.getBoundingClientRect().top)`, selector) {
		b.t.Errorf("%s is out of sight", selector)
	}
}

// download presses a button, and returns the path of the patch that the browser saves.
func (b *browser) download(selector, text string) string {
	b.t.Helper()
	dir := b.t.TempDir()
	allow := cdpbrowser.SetDownloadBehaviorParams{Behavior: cdpbrowser.SetDownloadBehaviorBehaviorAllow, DownloadPath: dir}
	_, err := chromedp.CallBrowser(b.ctx, cdpbrowser.SetDownloadBehavior, allow)
	b.check(err)
	b.press(selector, text)
	for b.ctx.Err() == nil {
		saved, _ := filepath.Glob(filepath.Join(dir, "*")) // the pattern is valid
		// Until the download ends, its bytes are in a file with another extension.
		if len(saved) == 1 && filepath.Ext(saved[0]) == ".patch" {
			return saved[0]
		}
		time.Sleep(10 * time.Millisecond)
	}
	b.t.Fatal("nothing was downloaded")
	return ""
}

// copied presses a button, and returns what is then on the clipboard.
func (b *browser) copied(selector, text string) string {
	b.t.Helper()
	permission := &cdpbrowser.PermissionDescriptor{Name: "clipboard-read"}
	grant := cdpbrowser.SetPermissionParams{Permission: permission, Setting: cdpbrowser.PermissionSettingGranted}
	_, err := chromedp.CallBrowser(b.ctx, cdpbrowser.SetPermission, grant)
	b.check(err)
	b.press(selector, text)
	return eval[string](b, `new Promise(done => {
		const look = () => document.querySelector('[role=status]').textContent.includes('Cop') ? done() : setTimeout(look, 2);
		look();
	}).then(() => navigator.clipboard.readText())`)
}

// text returns the text of all that a selector matches.
func (b *browser) text(selector string) string {
	b.t.Helper()
	return eval[string](b, `[...document.querySelectorAll(%s)].map(e => e.textContent).join('\n')`, selector)
}

func (b *browser) want(selector string, texts ...string) {
	b.t.Helper()
	got := b.text(selector)
	for _, text := range texts {
		if !strings.Contains(got, text) {
			b.t.Errorf("%s lacks %q:\n%.2000s", selector, text, got)
		}
	}
}

// shoot saves a picture of the whole view.
func (b *browser) shoot(path string) {
	b.t.Helper()
	picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
	b.check(err)
	b.check(os.WriteFile(path, picture, 0o600))
}
