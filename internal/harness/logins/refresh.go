package logins

import (
	"context"
	"time"
)

// watch saves new tokens as soon as they appear in the copy, and updates the copy when the login is refreshed elsewhere.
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
		// The next round repeats whatever fails, and Close reports a refresh that is still unsaved.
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
		// If the new token would also expire during the trial, the trial keeps the lock and refreshes again.
		if len(c.dueEntries()) == 0 {
			c.unlock()
		}
		_ = c.writeCopy()
	}
}

// save writes the tokens that the trial's CLI has refreshed to the user's login, and reports whether there were any.
func (c *Copy) save() (bool, error) {
	if c.lock == nil {
		return false, nil
	}
	copied := c.readCopy()
	// An entry was refreshed if its tokens in the copy are no longer those that keepcut wrote there.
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
			continue // the user has logged in or out in the meantime, and that must not be undone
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

// Shield returns a context that ends with ctx, but not in the middle of a refresh. A CLI that is stopped
// during a refresh has used up its refresh token without saving the new one.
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
