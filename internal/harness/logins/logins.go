// Package logins copies the user's stored login into a trial's own home folder.
// The trial never has access to the folder that holds the real login.
//
// A refresh token works only once, so a copy normally has none. If the access token
// would expire during a trial, that trial takes a lock and gets the refresh token, in a
// copy that is marked as expired. The trial's CLI refreshes the login at once, the new
// tokens are saved in the user's login, and the lock is released.
//
// A login may hold the tokens of several providers. Each provider's set of tokens is called an entry.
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
	// margin is how long an access token must outlast a trial. The CLIs refresh a token five minutes before it expires.
	margin = 6 * time.Minute
	// poll is how often the copy is checked for new tokens while the lock is held.
	poll = 10 * time.Millisecond
	// grace is how long a CLI that is being stopped may take to finish a refresh.
	grace = 5 * time.Second
	// maxCopy limits how many bytes of a copy are read.
	maxCopy = 1 << 20
)

// A Login is a user's stored login that can be copied into a trial.
type Login struct {
	// Source must be a Store if the Layout has Entries.
	Source Source
	// HomePath is where the CLI looks for the login, relative to its home folder.
	HomePath string
	// Layout has no Entries if there is nothing to refresh. The copy is then exact.
	Layout Layout
}

// A Manager makes the copies for all of a run's trials. The zero value is ready to use, and is safe for concurrent use.
type Manager struct {
	// refused holds the access tokens that a provider has rejected before their expiry time.
	refused sync.Map
	// unused is a set of use values: the entries that a model turned out not to need. See Copy.Served.
	unused sync.Map
}

// A use pairs a model with one entry of one login.
type use struct{ model, source, entry string }

// A Trial describes the trial that needs a login.
type Trial struct {
	Home, Model string
	// Timeout is the longest that the trial's CLI will run.
	Timeout time.Duration
	// Learn, if set, receives each secret before the trial can see the secret, for redaction.
	Learn func(secrets ...string)
}

// A Copy keeps a trial's copy of a login in step with the user's stored login, until Close.
type Copy struct {
	Login
	manager *Manager
	trial   Trial
	home    *os.Root
	// An access token must last from began until needed.
	began, needed time.Time

	stored   []byte // the user's login, as last read
	written  []byte // the trial's copy, as last written
	reported []byte // the login whose secrets were last given to Trial.Learn
	// first holds the tokens that the trial started with, by entry.
	first map[string]tokens
	// lock is held while the copy has a refresh token.
	lock *os.File
	// due holds the access token of each entry that needs a refresh, by the entry's name.
	due map[string]string
	// settled is closed, by settle, once no further refresh is expected.
	settled chan struct{}
	settle  func()

	stopWatching func()
}

// CopyTo writes a copy of the login into the trial's home. It waits while another trial is refreshing the login.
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
		// After taking the lock, the loop reads the login again, because the previous holder may just have saved new tokens.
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
		_ = c.lock.Close() // the lock file is never written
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

// reportSecrets passes the stored login's secrets to Trial.Learn, if the login has changed.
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
	stored, _ := c.Layout.decode(c.stored) // readUser has checked that it decodes
	for _, name := range c.Layout.Entries {
		t := c.Layout.tokens(stored, name)
		inUse := c.Layout.Uses == nil || c.Layout.Uses(c.trial.Model, name)
		if inUse && t.refresh != "" {
			used[name] = t
		}
	}
	return used
}

func (c *Copy) use(entry string) use {
	return use{model: c.trial.Model, source: c.Source.String(), entry: entry}
}

// dueEntries returns the access token of each entry that needs a refresh: the provider has
// rejected the token, or it would expire during the trial.
func (c *Copy) dueEntries() map[string]string {
	due := map[string]string{}
	for name, t := range c.usedTokens() {
		_, refused := c.manager.refused.Load(t.access)
		_, unused := c.manager.unused.Load(c.use(name))
		expiresTooSoon := !unused && !t.lastsUntil(c.needed)
		if refused || expiresTooSoon {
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
	stored, _ := c.Layout.decode(c.stored) // readUser has checked that it decodes
	doc := c.Layout.visible(stored)
	for _, name := range c.Layout.Entries {
		access, due := c.due[name]
		switch {
		case !due || c.lock == nil: // this trial may not refresh the entry
			doc = c.Layout.withoutRefresh(doc, name)
		case access == c.Layout.tokens(doc, name).access: // the entry has not been refreshed yet
			doc = c.Layout.expired(doc, name)
		}
	}
	return marshal(doc)
}

// writeCopy replaces the copy if the login has changed. The agent can write in its home, so writeCopy follows
// no link out of the home, and never opens a file that the agent created.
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

// Close saves any last refresh and removes the copy. Call it after the CLI has ended.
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

// Served records, after Close, that the model answered. If an entry was already expired and the CLI did not refresh it,
// the model cannot have needed that entry. Later trials of this model then do not take the lock for the entry.
func (c *Copy) Served() {
	for name, t := range c.usedTokens() {
		if _, due := c.due[name]; due && !t.lastsUntil(c.began) {
			c.manager.unused.Store(c.use(name), true)
		}
	}
}

// Refused records, after Close, that the provider rejected the login. It returns true if a refresh may help and
// this trial was not allowed one. The next trial then refreshes the login.
func (c *Copy) Refused() bool {
	if len(c.due) > 0 {
		return false
	}
	for _, t := range c.first {
		c.manager.refused.Store(t.access, true)
	}
	return len(c.first) > 0
}
