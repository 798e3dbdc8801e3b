// Package loan lends the user's stored login to a trial, as a copy in the
// trial's own home. The folder that holds the real login stays closed.
//
// A refresh token works once, so a copy normally has none. When the access token
// would expire during a trial, that trial takes a lock and gets the refresh
// token, in a copy that is marked as expired. Its CLI refreshes at once, the new
// tokens are saved for the user, and the lock is released.
package logins

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"sync"
	"syscall"
	"time"

	"github.com/keepcut/keepcut/internal/base/process"
)

const (
	// margin exceeds the five minutes by which the CLIs refresh ahead of time.
	margin = 6 * time.Minute
	// poll is how often a refresh, or the lock, is looked for.
	poll = 10 * time.Millisecond
	// grace is how long a CLI that should stop may take to finish its refresh.
	grace = 5 * time.Second
	// maxCopy is the most that is read of a copy, in bytes.
	maxCopy = 1 << 20
)

// A Login is a stored login that can be lent.
type Login struct {
	// Source must be a Store if the Layout has Entries.
	Source Source
	// Copy is where the CLI looks for the login, under its home.
	HomePath string
	// Layout has no Entries if there is nothing to refresh. The copy is then exact.
	Layout Layout
}

// A Lender lends logins. Its zero value is ready, and it is safe for concurrent use.
type Manager struct {
	// refused holds the access tokens that a provider has turned down before their time.
	refused sync.Map
	// unused holds a use for each entry that a model has done without.
	unused sync.Map
}

// A use is a model, and the name of an entry in the login at a source.
type use struct{ model, source, entry string }

// A Borrower is the trial that needs a login.
type Trial struct {
	Home, Model string
	// Timeout is the longest that the trial's CLI will run.
	Timeout time.Duration
	// Learn, if set, is told each secret before the trial can see it, so that it can be redacted.
	Learn func(secrets ...string)
}

// A Loan keeps a trial's copy and the user's login in step, until Return.
type Copy struct {
	Login
	manager *Manager
	trial   Trial
	home    *os.Root
	// An access token must last from began until needed.
	began, needed time.Time

	// user is the user's login as last read, lent the copy as last written, and told the login as last given to Learn.
	stored, written, reported []byte
	// first holds the tokens that the trial started with, by entry.
	first map[string]tokens
	// lock is held while the copy has a refresh token. due holds the access token of each entry that needs a refresh.
	lock *os.File
	due  map[string]string
	// settled is closed once no refresh is expected.
	settled chan struct{}
	settle  func()

	stopWatching func()
}

// Lend writes a copy of the login in the borrower's home. It waits while another trial refreshes the login.
func (manager *Manager) CopyTo(ctx context.Context, login Login, to Trial) (*Copy, error) {
	home, err := os.OpenRoot(to.Home)
	if err != nil {
		return nil, err
	}
	c := &Copy{Login: login, manager: manager, trial: to, home: home, settled: make(chan struct{})}
	c.settle = sync.OnceFunc(func() { close(c.settled) })
	err = c.acquire(ctx)
	if err == nil {
		err = c.writeCopy()
	}
	if err != nil {
		c.unlock()
		return nil, errors.Join(fmt.Errorf("use the login in %s: %w", login.Source, err), home.Close())
	}
	watching, stop := context.WithCancel(context.Background())
	var watcher sync.WaitGroup
	watcher.Go(func() { c.watch(watching) })
	c.stopWatching = func() {
		stop()
		watcher.Wait()
	}
	return c, nil
}

// acquire reads the login, and takes the lock if this trial has to refresh it.
func (c *Copy) acquire(ctx context.Context) error {
	for {
		if err := c.readUser(ctx); err != nil {
			return err
		}
		c.began = time.Now()
		c.needed = c.began.Add(c.trial.Timeout + margin)
		c.first = c.usedTokens()
		c.due = c.dueEntries()
		if len(c.due) == 0 {
			c.unlock()
			return nil
		}
		store := c.Source.(Store)
		if c.lock != nil {
			if err := store.CheckWritable(); err != nil {
				return fmt.Errorf("it needs a refresh, which could not be saved: %w; make it writable, or set a key", err)
			}
			return nil
		}
		// With the lock taken, the loop reads the login again: its last holder may just have saved a new one.
		lock, err := process.TryLockExisting(store.Dir(), false)
		if errors.Is(err, process.ErrLocked) {
			err = sleep(ctx, store.Interval())
		}
		if err != nil {
			return err
		}
		c.lock = lock
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

func (c *Copy) unlock() {
	if c.lock != nil {
		_ = c.lock.Close() // nothing was written to it
		c.lock = nil
	}
	c.settle()
}

// readUser reads the user's login. The user's own CLI may be halfway through writing it, so a bad read is repeated.
func (c *Copy) readUser(ctx context.Context) error {
	for tries := 1; ; tries++ {
		data, err := c.Source.Read(ctx)
		if err != nil {
			return err
		}
		_, err = c.Layout.decode(data)
		if err == nil || len(c.Layout.Entries) == 0 {
			c.stored = data
			c.reportSecrets()
			return nil
		}
		if tries == 5 || sleep(ctx, poll) != nil {
			return fmt.Errorf("%w; log in again", err)
		}
	}
}

// tell passes the login's secrets to the borrower's Learn.
func (c *Copy) reportSecrets() {
	if c.trial.Learn == nil || bytes.Equal(c.stored, c.reported) {
		return
	}
	c.reported = c.stored
	if doc, err := c.Layout.decode(c.stored); err == nil {
		c.trial.Learn(secretsIn(doc)...)
	} else {
		c.trial.Learn(string(c.stored)) // a bare key
	}
}

// usedTokens returns the user's tokens that this trial logs in with and that can be refreshed, by entry.
func (c *Copy) usedTokens() map[string]tokens {
	used := map[string]tokens{}
	stored, _ := c.Layout.decode(c.stored) // readUser has checked it
	for _, name := range c.Layout.Entries {
		t := c.Layout.tokens(stored, name)
		if t.refresh != "" && (c.Layout.Uses == nil || c.Layout.Uses(c.trial.Model, name)) {
			used[name] = t
		}
	}
	return used
}

func (c *Copy) use(entry string) use { return use{c.trial.Model, c.Source.String(), entry} }

func (c *Copy) dueEntries() map[string]string {
	due := map[string]string{}
	for name, t := range c.usedTokens() {
		_, refused := c.manager.refused.Load(t.access)
		_, unused := c.manager.unused.Load(c.use(name))
		if refused || !unused && !t.lastsUntil(c.needed) {
			due[name] = t.access
		}
	}
	return due
}

// render returns what the trial's copy should hold.
func (c *Copy) render() []byte {
	if len(c.Layout.Entries) == 0 {
		return c.stored
	}
	stored, _ := c.Layout.decode(c.stored) // readUser has checked it
	doc := c.Layout.visible(stored)
	for _, name := range c.Layout.Entries {
		access, due := c.due[name]
		switch {
		case !due || c.lock == nil:
			doc = c.Layout.withoutRefresh(doc, name)
		case access == c.Layout.tokens(doc, name).access:
			doc = c.Layout.expired(doc, name)
		}
	}
	return marshal(doc)
}

// writeCopy replaces the copy if the login has changed. The agent can write in
// its home, so no link is followed out of it, and no file of the agent's is opened.
func (c *Copy) writeCopy() error {
	data := c.render()
	if c.written != nil && bytes.Equal(data, c.written) {
		return nil
	}
	if err := c.home.MkdirAll(path.Dir(c.HomePath), 0o700); err != nil {
		return err
	}
	temp := c.HomePath + ".new"
	_ = c.home.Remove(temp) // normally there is none
	file, err := c.home.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	if err := c.home.Rename(temp, c.HomePath); err != nil {
		return err
	}
	c.written = data
	return nil
}

// readCopy returns the copy, or nil if it is missing, damaged or halfway written.
func (c *Copy) readCopy() object {
	file, err := c.home.OpenFile(c.HomePath, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	data, _ := io.ReadAll(io.LimitReader(file, maxCopy))
	doc, _ := c.Layout.decode(data)
	return doc
}

// watch saves a refresh as soon as it appears in the copy, and passes on one that was made elsewhere.
func (c *Copy) watch(ctx context.Context) {
	lastRead := time.Now()
	for {
		pause := c.Source.Interval()
		if c.lock != nil {
			pause = poll
		}
		if sleep(ctx, pause) != nil {
			return
		}
		// The next round repeats whatever fails, and Return reports a refresh that is still unsaved.
		saved, err := c.save()
		if err != nil {
			continue
		}
		if !saved && time.Since(lastRead) < c.Source.Interval() {
			continue
		}
		lastRead = time.Now()
		if c.readUser(ctx) != nil {
			continue
		}
		if saved {
			c.settle()
		}
		// A token that is still too short-lived keeps its trial in charge of refreshing.
		if len(c.dueEntries()) == 0 {
			c.unlock()
		}
		_ = c.writeCopy()
	}
}

// save gives the user the tokens that the trial's CLI has refreshed, and reports whether there were any.
func (c *Copy) save() (bool, error) {
	if c.lock == nil {
		return false, nil
	}
	copied := c.readCopy()
	written, _ := parse(c.written)
	var refreshed []string
	for name := range c.due {
		t := c.Layout.tokens(copied, name)
		if t.access != "" && t.refresh != "" && t != c.Layout.tokens(written, name) {
			refreshed = append(refreshed, name)
		}
	}
	if len(refreshed) == 0 {
		return false, nil
	}
	ctx := context.Background() // the old refresh token is spent, so nothing may interrupt this
	if err := c.readUser(ctx); err != nil {
		return false, err
	}
	stored, _ := c.Layout.decode(c.stored)
	for _, name := range refreshed {
		if c.Layout.tokens(stored, name).refresh != c.Layout.tokens(written, name).refresh {
			continue // the user has logged in or out since, which stands
		}
		merged, err := c.Layout.merged(c.stored, copied, name)
		if err != nil {
			return false, err
		}
		if err := c.Source.(Store).Write(ctx, merged); err != nil {
			return false, err
		}
		c.stored = merged
	}
	c.written = marshal(copied)
	return true, nil
}

// Shield returns a context that ends with ctx, but not in the middle of a
// refresh: a CLI that is stopped then has spent its token and saved no new one.
func (c *Copy) Shield(ctx context.Context) (context.Context, context.CancelFunc) {
	shielded, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-c.settled:
		case <-time.After(grace):
		}
		cancel()
	})
	return shielded, func() {
		stop()
		cancel()
	}
}

// Return ends the loan, once the CLI has ended. It saves a last refresh and removes the copy.
func (c *Copy) Close() error {
	c.stopWatching()
	defer c.home.Close()
	defer c.unlock()
	_, err := c.save()
	_ = c.home.Remove(c.HomePath) // the agent may have removed it
	if err != nil {
		return fmt.Errorf("save the refreshed login in %s: %w; log in again", c.Source, err)
	}
	return nil
}

// Served notes, after Return, that the model answered. An entry that had expired
// and was not refreshed is then another provider's, and later trials need no lock for it.
func (c *Copy) Served() {
	for name, t := range c.usedTokens() {
		if _, due := c.due[name]; due && !t.lastsUntil(c.began) {
			c.manager.unused.Store(c.use(name), true)
		}
	}
}

// Refused notes, after Return, that the provider turned the login down. It
// reports whether a refresh, which this trial was not allowed, may cure that.
// If so, the next trial makes one.
func (c *Copy) Refused() bool {
	if len(c.due) > 0 {
		return false
	}
	for _, t := range c.first {
		c.manager.refused.Store(t.access, true)
	}
	return len(c.first) > 0
}
