package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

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

// click clicks, with the mouse, on the first link that matches a selector and holds a text.
func (b *browser) click(selector, text string) {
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
	b.move(func() { b.t.Helper(); b.check(chromedp.Do(b.ctx, chromedp.MouseClickXY(at[0], at[1]))) })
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
