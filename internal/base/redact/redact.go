// Package redact removes secrets from what keepcut stores and prints.
package redact

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/keepcut/keepcut/internal/base/plainjson"
)

// Mark stands in for a secret. It needs no escaping, so JSON stays JSON.
const Mark = "[redacted]"

// MinLength is the length below which a value is left alone: removing every
// "1" or "true" would ruin a trace and protect nothing.
const MinLength = 8

// A Redactor removes known values, common shapes of key, and passwords in URLs.
// It is safe for concurrent use.
type Redactor struct {
	mu     sync.RWMutex
	values [][]byte // longest first, since one may contain another; replaced whole, never changed
	shapes []shape
	// urls means that passwords in URLs are removed too.
	urls bool
}

// A shape is the pattern of one kind of key. Its expressions are compiled only once its hint has been seen in some text.
type shape struct {
	hint needle
	// bare matches the key alone, and is far quicker to search for. full also matches what must come before the key, as group 1.
	bare, full func() *regexp.Regexp
}

// New returns a Redactor for the given secret values.
func New(secrets ...string) *Redactor {
	r := &Redactor{urls: true}
	r.Add(secrets...)
	// A key starts a word, or follows an escape such as \n inside JSON.
	const start = `(^|[^A-Za-z0-9]|\\[nrt])`
	for _, s := range []struct{ hint, before, key string }{
		{"sk-", start, `sk-(?:(?:ant|proj|or|svcacct|admin)-[\w-]{16,}|[A-Za-z0-9]{20,})`},
		{"k_live_", start, `[sr]k_live_\w{16,}`},
		{"AIza", start, `AIza[\w-]{35}`},
		{"ya29.", start, `ya29\.[\w-]{20,}`},
		{"AKIA", start, `AKIA[A-Z0-9]{16}`},
		{"ASIA", start, `ASIA[A-Z0-9]{16}`},
		{"ghp_", start, `ghp_[A-Za-z0-9]{30,}`},
		{"gho_", start, `gho_[A-Za-z0-9]{30,}`},
		{"ghu_", start, `ghu_[A-Za-z0-9]{30,}`},
		{"ghs_", start, `ghs_[A-Za-z0-9]{30,}`},
		{"ghr_", start, `ghr_[A-Za-z0-9]{30,}`},
		{"github_pat_", start, `github_pat_\w{30,}`},
		{"glpat-", start, `glpat-[\w-]{20,}`},
		{"npm_", start, `npm_[A-Za-z0-9]{36}`},
		{"hf_", start, `hf_[A-Za-z0-9]{30,}`},
		{"xox", start, `xox[abeprs]-[\w-]{10,}`},
		{"eyJ", start, `eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,}`},
		{"PRIVATE KEY", "()", privateKey},
		{"Private-Lines: ", "()", `Private-Lines: \d+` + keyLines}, // PuTTY
		{"AGE-SECRET-KEY-", start, `AGE-SECRET-KEY-1[A-Z0-9]{50,}`},
	} {
		r.shapes = append(r.shapes, shape{hint: newNeedle(s.hint), bare: lazy(s.key), full: lazy(s.before + s.key)})
	}
	return r
}

// Add makes r remove more values, such as a key that a command prints during a run.
func (r *Redactor) Add(secrets ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	values := slices.Clone(r.values)
	for _, secret := range secrets {
		secret = strings.TrimSpace(secret)
		if len(secret) < MinLength {
			continue
		}
		for _, form := range spellings(secret) {
			values = append(values, []byte(form))
		}
	}
	slices.SortFunc(values, func(a, b []byte) int { return cmp.Or(len(b)-len(a), bytes.Compare(a, b)) })
	r.values = slices.CompactFunc(values, bytes.Equal)
}

func (r *Redactor) known() [][]byte {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.values
}

// The parts of a private key in PEM or PGP armor. No part matches a quote, so a match stays in one JSON string.
const (
	keyLabel = `[A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----`
	// wholeKey matches everything up to the END line, including any line numbers or file names that a tool has added.
	wholeKey = `(?:[^"-]|-[^"-])*-{5,6}END ` + keyLabel
	// keyLines are the lines of a key that is cut short, with the headers that an encrypted one has.
	keyLines   = `(?:(?:Proc-Type|DEK-Info|Version|Comment): [^"\\\n]*|[A-Za-z0-9+/=\s→]|\\+[nrt])*`
	privateKey = `-----BEGIN ` + keyLabel + `(?:` + wholeKey + `|` + keyLines + `(?:-----END ` + keyLabel + `)?)`
)

func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// A needle is a text to search for quickly. The search looks first for one uncommon byte, such as the "_" in "ghp_".
// rare is the index of that byte: the first in text that is not a lower-case letter.
type needle struct {
	text []byte
	rare int
}

func newNeedle(text string) needle {
	return needle{[]byte(text), max(0, strings.IndexFunc(text, func(r rune) bool { return r < 'a' || r > 'z' }))}
}

// in reports whether data contains the needle.
func (n needle) in(data []byte) bool {
	for len(data) >= len(n.text) {
		i := bytes.IndexByte(data[n.rare:], n.text[n.rare])
		if i < 0 {
			break
		}
		if bytes.HasPrefix(data[i:], n.text) {
			return true
		}
		data = data[i+1:]
	}
	return false
}

// Exact returns a Redactor that removes only r's known values, and neither key shapes nor passwords in URLs.
func (r *Redactor) Exact() *Redactor { return &Redactor{values: r.known()} }

// Likely returns the values in env that are secrets by the look of their names,
// and the passwords of those that are URLs.
func Likely(env map[string]string) []string {
	var secrets []string
	for name, value := range env {
		words := strings.FieldsFunc(strings.ToUpper(name), func(r rune) bool { return r == '_' || r == '-' })
		if len(words) > 0 && slices.Contains([]string{"KEY", "TOKEN", "SECRET", "PASSWORD", "AUTHORIZATION"}, words[len(words)-1]) {
			secrets = append(secrets, strings.TrimPrefix(value, "Bearer "))
		}
		if u, err := url.Parse(value); err == nil {
			if password, ok := u.User.Password(); ok {
				secrets = append(secrets, password)
			}
		}
	}
	return slices.DeleteFunc(secrets, reference().MatchString)
}

// reference matches a placeholder such as ${API_KEY}, which names a variable and is no secret.
var reference = lazy(`^\$\{[\w.]+\}$`)

// spellings returns s as it appears in plain text, in JSON (nested once), in a
// URL and in base64, and each long line of it.
func spellings(s string) []string {
	forms := []string{s, url.QueryEscape(s)}
	for _, escapeHTML := range []bool{false, true} {
		once := inJSON(s, escapeHTML)
		forms = append(forms, once, inJSON(once, escapeHTML))
	}
	// Base64 encodes groups of three bytes, so s has three spellings, depending on where in a group it starts. The groups at either
	// end depend on their neighbours, so they are left out.
	for skip := range 3 {
		whole := s[skip : len(s)-(len(s)-skip)%3]
		if len(whole) >= MinLength {
			forms = append(forms, base64.StdEncoding.EncodeToString([]byte(whole)))
		}
	}
	for line := range strings.Lines(s) {
		line = strings.TrimSpace(line)
		if len(line) >= 2*MinLength {
			forms = append(forms, line)
		}
	}
	return forms
}

// inJSON returns s as it appears between the quotes of a JSON string.
func inJSON(s string, escapeHTML bool) string {
	quoted := plainjson.Bytes(s)
	if escapeHTML {
		quoted, _ = json.Marshal(s) // a string always encodes
	}
	return string(quoted[1 : len(quoted)-1])
}

// Bytes returns data without secrets. It does not change data.
func (r *Redactor) Bytes(data []byte) []byte {
	for _, v := range r.known() {
		if bytes.Contains(data, v) {
			data = bytes.ReplaceAll(data, v, []byte(Mark))
		}
	}
	for _, s := range r.shapes {
		if s.hint.in(data) && s.bare().Match(data) {
			data = s.full().ReplaceAll(data, []byte("${1}"+Mark))
		}
	}
	if r.urls {
		data = withoutURLPasswords(data)
	}
	return data
}

// String returns s without secrets.
func (r *Redactor) String(s string) string {
	if clean := r.Bytes([]byte(s)); string(clean) != s {
		return string(clean)
	}
	return s
}
