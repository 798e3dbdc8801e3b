package logins

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// document returns a login whose tokens are numbered, and last for a time.
func document(n int, lasts time.Duration) string {
	return fmt.Sprintf(
		`{"a":{"access":"access-%d","refresh":"refresh-%[1]d","expires":%d},"other":"kept"}`,
		n,
		time.Now().Add(lasts).UnixMilli(),
	)
}

func put(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func holds(path, text string) bool {
	data, _ := os.ReadFile(path)
	return strings.Contains(string(data), text)
}

func eventually(t *testing.T, path, text string) {
	t.Helper()
	for start := time.Now(); !holds(path, text); time.Sleep(poll) {
		if time.Since(start) > time.Minute {
			t.Fatalf("%s never held %s", path, text)
		}
	}
}

type rig struct {
	*testing.T
	manager Manager
	login   Login
	user    string
}

func newRig(t *testing.T, stored string) *rig {
	r := &rig{T: t, user: filepath.Join(t.TempDir(), "auth.json")}
	put(t, r.user, stored)
	layout := Layout{Entries: []string{"a"}, Access: "access", Refresh: "refresh", Expires: "expires"}
	r.login = Login{Source: File(r.user), HomePath: "cli/auth.json", Layout: layout}
	return r
}

// newCopy copies the login for a trial of one minute, and returns the Copy and its path.
func (r *rig) newCopy() (*Copy, string) {
	r.Helper()
	home := r.TempDir()
	l, err := r.manager.CopyTo(r.Context(), r.login, Trial{Home: home, Timeout: time.Minute})
	if err != nil {
		r.Fatal(err)
	}
	return l, filepath.Join(home, r.login.HomePath)
}

func (r *rig) closeCopy(l *Copy) {
	r.Helper()
	if err := l.Close(); err != nil {
		r.Fatal(err)
	}
}

func TestOnlyOneTrialHasTheRefreshToken(t *testing.T) {
	r := newRig(t, document(0, time.Minute))
	first, firstCopy := r.newCopy()
	if !holds(firstCopy, "refresh-0") || !holds(firstCopy, `"expires":1,`) {
		t.Error("the copy does not make the CLI refresh")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := new(Manager).CopyTo(ctx, r.login, Trial{Home: t.TempDir()}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("another run did not wait: %v", err)
	}
	put(t, firstCopy, document(1, time.Hour))
	second, secondCopy := r.newCopy()
	if !holds(r.user, "refresh-1") || !holds(secondCopy, "access-1") || holds(secondCopy, "refresh-1") {
		t.Error("the refresh was not saved and shared")
	}
	eventually(t, firstCopy, `"refresh":""`)
	put(t, r.user, document(2, time.Hour))
	eventually(t, secondCopy, "access-2")
	r.closeCopy(first)
	r.closeCopy(second)
	if holds(firstCopy, "access") {
		t.Error("the copy still exists after Close")
	}
}

func TestWhatATrialLeavesBehind(t *testing.T) {
	for name, c := range map[string]struct {
		lasts           time.Duration
		copy, meanwhile string
		want            string
	}{
		"a refresh":                     {copy: strings.Replace(document(1, time.Hour), "kept", "changed", 1), want: "refresh-1"},
		"half a file":                   {copy: document(1, time.Hour)[:50], want: "refresh-0"},
		"a logout":                      {copy: `{"a":{"access":"","refresh":""}}`, want: "refresh-0"},
		"tokens that it could not have": {lasts: time.Hour, copy: document(1, time.Hour), want: "refresh-0"},
		"a refresh of a former login":   {copy: document(1, time.Hour), meanwhile: document(7, time.Hour), want: "refresh-7"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, document(0, c.lasts))
			l, path := r.newCopy()
			if c.meanwhile != "" {
				put(t, r.user, c.meanwhile)
			}
			put(t, path, c.copy)
			r.closeCopy(l)
			if !holds(r.user, c.want) || !holds(r.user, "kept") {
				t.Errorf("the user's login lacks %s, or its other key", c.want)
			}
		})
	}
}

func TestAnUnusedEntryStopsTakingTheLock(t *testing.T) {
	r := newRig(t, document(0, -time.Hour))
	first, _ := r.newCopy()
	r.closeCopy(first)
	first.Served()
	second, path := r.newCopy()
	if holds(path, "refresh-0") {
		t.Error("the second trial got the refresh token")
	}
	r.closeCopy(second)
	if !second.Refused() {
		t.Error("a refresh was thought useless")
	}
	third, path := r.newCopy()
	if !holds(path, "refresh-0") {
		t.Error("the trial after a refusal cannot refresh")
	}
	r.closeCopy(third)
	if third.Refused() {
		t.Error("a login that could be refreshed was given yet another chance")
	}
}

func TestYAMLKeepsItsComments(t *testing.T) {
	r := newRig(t, "# mine\nrecords:\n  a:\n    payload: {access: access-0, refresh: refresh-0, expires: 5}\n")
	r.login.Layout.YAML = true
	r.login.Layout.Path = func(entry string) []string { return []string{"records", entry, "payload"} }
	l, path := r.newCopy()
	put(t, path, "records: {a: {payload: {access: access-1, refresh: refresh-1, expires: 4102444800000}}}\n")
	r.closeCopy(l)
	if !holds(r.user, "refresh-1") || !holds(r.user, "4102444800000") || !holds(r.user, "# mine") {
		t.Error("the refresh or the comment is lost")
	}
}

func TestADamagedLoginIsNamedButNotQuoted(t *testing.T) {
	r := newRig(t, `{"a": secret`)
	_, err := r.manager.CopyTo(t.Context(), r.login, Trial{Home: t.TempDir()})
	if err == nil || !strings.Contains(err.Error(), r.user) || strings.Contains(err.Error(), "secret") {
		t.Error(err)
	}
}

func TestSecretsAreLearned(t *testing.T) {
	r := newRig(t, document(0, time.Hour))
	for source, want := range map[Source][]string{
		r.login.Source: {"access-0", "refresh-0"},
		&Command{Script: "echo made-up", Lifetime: time.Hour}: {"made-up"},
	} {
		var learned []string
		to := Trial{Home: t.TempDir(), Learn: func(secrets ...string) { learned = append(learned, secrets...) }}
		l, err := r.manager.CopyTo(t.Context(), Login{Source: source, HomePath: "login"}, to)
		if err != nil {
			t.Fatal(err)
		}
		r.closeCopy(l)
		slices.Sort(learned)
		if !slices.Equal(learned, want) {
			t.Errorf("learned %q, want %q", learned, want)
		}
	}
}

// The stand-in for security keeps one secret, and prints it in hexadecimal.
const fakeSecurity = `#!/bin/sh
[ "$1" = -i ] && read -r line && eval "set -- $line"
case "$1 $2 $3 $4 $5 $6 $7" in
'find-generic-password -a me -s An item -w ') cat "$ITEM" ;;
'add-generic-password -U -a me -s An item -X') echo "$8" >"$ITEM" ;;
*) exit 44 ;;
esac
`

func TestKeychain(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, security), []byte(fakeSecurity), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	for _, other := range []string{"short", strings.Repeat("long", maxSecurityLine)} {
		r := newRig(t, strings.Replace(document(0, 0), "kept", other, 1))
		item := Keychain{Service: "An item", Account: "me", LockDir: dir, Env: []string{"ITEM=" + r.user, "PATH=" + os.Getenv("PATH")}}
		r.login.Source = item
		l, path := r.newCopy()
		put(t, path, document(1, time.Hour))
		r.closeCopy(l)
		if data, err := item.Read(t.Context()); !strings.Contains(string(data), "refresh-1") || !strings.Contains(string(data), other) {
			t.Errorf("the item holds %.200s: %v", data, err)
		}
	}
}
