// Package loan lends the user's stored login to a trial, as a copy in the
// trial's own home. The folder that holds the real login stays closed.
//
// A refresh token works once, so a copy normally has none. When the access token
// would expire during a trial, that trial takes a lock and gets the refresh
// token, in a copy that is marked as expired. Its CLI refreshes at once, the new
// tokens are saved for the user, and the lock is released.
package loan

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
	Copy string
	// Layout has no Entries if there is nothing to refresh. The copy is then exact.
	Layout Layout
}

// A Lender lends logins. Its zero value is ready, and it is safe for concurrent use.
type Lender struct {
	// refused holds the access tokens that a provider has turned down before their time.
	refused sync.Map
	// unused holds a use for each entry that a model has done without.
	unused sync.Map
}

// A use is a model, and the name of an entry in the login at a source.
type use struct{ model, source, entry string }

// A Borrower is the trial that needs a login.
type Borrower struct {
	Home, Model string
	// Timeout is the longest that the trial's CLI will run.
	Timeout time.Duration
	// Learn, if set, is told each secret before the trial can see it, so that it can be redacted.
	Learn func(secrets ...string)
}

// A Loan keeps a trial's copy and the user's login in step, until Return.
type Loan struct {
	Login
	lender   *Lender
	borrower Borrower
	home     *os.Root
	// An access token must last from began until needed.
	began, needed time.Time

	// user is the user's login as last read, lent the copy as last written, and told the login as last given to Learn.
	user, lent, told []byte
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
func (lender *Lender) Lend(ctx context.Context, login Login, to Borrower) (*Loan, error) {
	home, err := os.OpenRoot(to.Home)
	if err != nil {
		return nil, err
	}
	l := &Loan{Login: login, lender: lender, borrower: to, home: home, settled: make(chan struct{})}
	l.settle = sync.OnceFunc(func() { close(l.settled) })
	err = l.acquire(ctx)
	if err == nil {
		err = l.writeCopy()
	}
	if err != nil {
		l.unlock()
		return nil, errors.Join(fmt.Errorf("use the login in %s: %w", login.Source, err), home.Close())
	}
	watching, stop := context.WithCancel(context.Background())
	var watcher sync.WaitGroup
	watcher.Go(func() { l.watch(watching) })
	l.stopWatching = func() {
		stop()
		watcher.Wait()
	}
	return l, nil
}

// acquire reads the login, and takes the lock if this trial has to refresh it.
func (l *Loan) acquire(ctx context.Context) error {
	for {
		if err := l.readUser(ctx); err != nil {
			return err
		}
		l.began = time.Now()
		l.needed = l.began.Add(l.borrower.Timeout + margin)
		l.first = l.usedTokens()
		l.due = l.dueEntries()
		if len(l.due) == 0 {
			l.unlock()
			return nil
		}
		store := l.Source.(Store)
		if l.lock != nil {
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
		l.lock = lock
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

func (l *Loan) unlock() {
	if l.lock != nil {
		_ = l.lock.Close() // nothing was written to it
		l.lock = nil
	}
	l.settle()
}

// readUser reads the user's login. The user's own CLI may be halfway through writing it, so a bad read is repeated.
func (l *Loan) readUser(ctx context.Context) error {
	for tries := 1; ; tries++ {
		data, err := l.Source.Read(ctx)
		if err != nil {
			return err
		}
		_, err = l.Layout.decode(data)
		if err == nil || len(l.Layout.Entries) == 0 {
			l.user = data
			l.tell()
			return nil
		}
		if tries == 5 || sleep(ctx, poll) != nil {
			return fmt.Errorf("%w; log in again", err)
		}
	}
}

// tell passes the login's secrets to the borrower's Learn.
func (l *Loan) tell() {
	if l.borrower.Learn == nil || bytes.Equal(l.user, l.told) {
		return
	}
	l.told = l.user
	if doc, err := l.Layout.decode(l.user); err == nil {
		l.borrower.Learn(secretsIn(doc)...)
	} else {
		l.borrower.Learn(string(l.user)) // a bare key
	}
}

// usedTokens returns the user's tokens that this trial logs in with and that can be refreshed, by entry.
func (l *Loan) usedTokens() map[string]tokens {
	used := map[string]tokens{}
	user, _ := l.Layout.decode(l.user) // readUser has checked it
	for _, name := range l.Layout.Entries {
		t := l.Layout.tokens(user, name)
		if t.refresh != "" && (l.Layout.Uses == nil || l.Layout.Uses(l.borrower.Model, name)) {
			used[name] = t
		}
	}
	return used
}

func (l *Loan) use(entry string) use { return use{l.borrower.Model, l.Source.String(), entry} }

func (l *Loan) dueEntries() map[string]string {
	due := map[string]string{}
	for name, t := range l.usedTokens() {
		_, refused := l.lender.refused.Load(t.access)
		_, unused := l.lender.unused.Load(l.use(name))
		if refused || !unused && !t.lastsUntil(l.needed) {
			due[name] = t.access
		}
	}
	return due
}

// render returns what the trial's copy should hold.
func (l *Loan) render() []byte {
	if len(l.Layout.Entries) == 0 {
		return l.user
	}
	user, _ := l.Layout.decode(l.user) // readUser has checked it
	doc := l.Layout.lendable(user)
	for _, name := range l.Layout.Entries {
		access, due := l.due[name]
		switch {
		case !due || l.lock == nil:
			doc = l.Layout.withoutRefresh(doc, name)
		case access == l.Layout.tokens(doc, name).access:
			doc = l.Layout.expired(doc, name)
		}
	}
	return marshal(doc)
}

// writeCopy replaces the copy if the login has changed. The agent can write in
// its home, so no link is followed out of it, and no file of the agent's is opened.
func (l *Loan) writeCopy() error {
	data := l.render()
	if l.lent != nil && bytes.Equal(data, l.lent) {
		return nil
	}
	if err := l.home.MkdirAll(path.Dir(l.Copy), 0o700); err != nil {
		return err
	}
	temp := l.Copy + ".new"
	_ = l.home.Remove(temp) // normally there is none
	file, err := l.home.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	if err := l.home.Rename(temp, l.Copy); err != nil {
		return err
	}
	l.lent = data
	return nil
}

// readCopy returns the copy, or nil if it is missing, damaged or halfway written.
func (l *Loan) readCopy() object {
	file, err := l.home.OpenFile(l.Copy, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	data, _ := io.ReadAll(io.LimitReader(file, maxCopy))
	doc, _ := l.Layout.decode(data)
	return doc
}

// watch saves a refresh as soon as it appears in the copy, and passes on one that was made elsewhere.
func (l *Loan) watch(ctx context.Context) {
	lastRead := time.Now()
	for {
		pause := l.Source.Interval()
		if l.lock != nil {
			pause = poll
		}
		if sleep(ctx, pause) != nil {
			return
		}
		// The next round repeats whatever fails, and Return reports a refresh that is still unsaved.
		saved, err := l.save()
		if err != nil {
			continue
		}
		if !saved && time.Since(lastRead) < l.Source.Interval() {
			continue
		}
		lastRead = time.Now()
		if l.readUser(ctx) != nil {
			continue
		}
		if saved {
			l.settle()
		}
		// A token that is still too short-lived keeps its trial in charge of refreshing.
		if len(l.dueEntries()) == 0 {
			l.unlock()
		}
		_ = l.writeCopy()
	}
}

// save gives the user the tokens that the trial's CLI has refreshed, and reports whether there were any.
func (l *Loan) save() (bool, error) {
	if l.lock == nil {
		return false, nil
	}
	trial := l.readCopy()
	lent, _ := parse(l.lent)
	var refreshed []string
	for name := range l.due {
		t := l.Layout.tokens(trial, name)
		if t.access != "" && t.refresh != "" && t != l.Layout.tokens(lent, name) {
			refreshed = append(refreshed, name)
		}
	}
	if len(refreshed) == 0 {
		return false, nil
	}
	ctx := context.Background() // the old refresh token is spent, so nothing may interrupt this
	if err := l.readUser(ctx); err != nil {
		return false, err
	}
	user, _ := l.Layout.decode(l.user)
	for _, name := range refreshed {
		if l.Layout.tokens(user, name).refresh != l.Layout.tokens(lent, name).refresh {
			continue // the user has logged in or out since, which stands
		}
		merged, err := l.Layout.merged(l.user, trial, name)
		if err != nil {
			return false, err
		}
		if err := l.Source.(Store).Write(ctx, merged); err != nil {
			return false, err
		}
		l.user = merged
	}
	l.lent = marshal(trial)
	return true, nil
}

// Shield returns a context that ends with ctx, but not in the middle of a
// refresh: a CLI that is stopped then has spent its token and saved no new one.
func (l *Loan) Shield(ctx context.Context) (context.Context, context.CancelFunc) {
	shielded, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-l.settled:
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
func (l *Loan) Return() error {
	l.stopWatching()
	defer l.home.Close()
	defer l.unlock()
	_, err := l.save()
	_ = l.home.Remove(l.Copy) // the agent may have removed it
	if err != nil {
		return fmt.Errorf("save the refreshed login in %s: %w; log in again", l.Source, err)
	}
	return nil
}

// Served notes, after Return, that the model answered. An entry that had expired
// and was not refreshed is then another provider's, and later trials need no lock for it.
func (l *Loan) Served() {
	for name, t := range l.usedTokens() {
		if _, due := l.due[name]; due && !t.lastsUntil(l.began) {
			l.lender.unused.Store(l.use(name), true)
		}
	}
}

// Refused notes, after Return, that the provider turned the login down. It
// reports whether a refresh, which this trial was not allowed, may cure that.
// If so, the next trial makes one.
func (l *Loan) Refused() bool {
	if len(l.due) > 0 {
		return false
	}
	for _, t := range l.first {
		l.lender.refused.Store(t.access, true)
	}
	return len(l.first) > 0
}
