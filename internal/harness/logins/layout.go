package logins

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/base/pattern"
)

// A Layout says where a login keeps its OAuth tokens.
type Layout struct {
	// Entries lists the keys of the objects that hold tokens. In {"openai": {"access": …, "refresh": …}}, "openai" is an entry.
	// The key "" means the whole document.
	Entries []string
	// Path, if set, returns the sequence of keys that leads to a nested entry.
	Path func(entry string) []string
	// YAML is true if the login is stored as YAML. The trial's copy is still JSON, which is valid YAML.
	YAML bool
	// Access, Refresh and Expires name the fields of an entry. The Expires field holds milliseconds since 1970.
	// If Expires is "", the access token is a JWT that has its own expiry time.
	Access, Refresh, Expires string
	// Beside lists a JSON document's other top-level keys that a refresh changes.
	Beside []string
	// OnlyEntries leaves everything but the entries out of the trial's copy.
	OnlyEntries bool
	// Uses, if set, reports whether a trial of the model logs in with the entry.
	Uses func(model, entry string) bool
}

// An object is a JSON object whose unknown fields must survive.
type object map[string]json.RawMessage

func parse(data []byte) (object, error) {
	var doc object
	if json.Unmarshal(data, &doc) != nil || doc == nil {
		return nil, errors.New("it is not a JSON object") // the decoder's error could quote a secret
	}
	return doc, nil
}

func marshal(value any) json.RawMessage {
	data, _ := json.Marshal(value) // only strings, numbers and parsed JSON get here
	return data
}

// at returns a copy of the object at a path, or an empty object if there is none.
func (doc object) at(path []string) object {
	if len(path) == 0 {
		return maps.Clone(doc)
	}
	child, err := parse(doc[path[0]])
	if err != nil {
		return object{}
	}
	return child.at(path[1:])
}

// with returns the document with the object at a path replaced.
func (doc object) with(path []string, value object) object {
	if len(path) == 0 {
		return value
	}
	doc = maps.Clone(doc)
	doc[path[0]] = marshal(doc.at(path[:1]).with(path[1:], value))
	return doc
}

func (l Layout) path(entry string) []string {
	switch {
	case l.Path != nil:
		return l.Path(entry)
	case entry == "":
		return nil
	}
	return []string{entry}
}

// decode parses a login as it is stored.
func (l Layout) decode(data []byte) (object, error) {
	if l.YAML {
		return parseYAML(data)
	}
	return parse(data)
}

// tokens are what an entry holds. A missing field is zero.
type tokens struct {
	access, refresh string
	// expires is in milliseconds since 1970.
	expires float64
}

// lastsUntil reports whether the access token is valid until end. A token with no expiry time counts as valid.
func (t tokens) lastsUntil(end time.Time) bool {
	return t.expires == 0 || t.expires > float64(end.UnixMilli())
}

func (l Layout) tokens(doc object, name string) tokens {
	var t tokens
	entry := doc.at(l.path(name))
	_ = json.Unmarshal(entry[l.Access], &t.access)
	_ = json.Unmarshal(entry[l.Refresh], &t.refresh)
	if l.Expires == "" {
		t.expires = jwtExpiry(t.access) * 1000
	} else {
		_ = json.Unmarshal(entry[l.Expires], &t.expires)
	}
	return t
}

// jwtExpiry returns a token's exp claim, or 0.
func jwtExpiry(token string) float64 {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return 0
	}
	var claims struct{ Exp float64 }
	payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
	_ = json.Unmarshal(payload, &claims)
	return claims.Exp
}

// expiredJWT has the claims {"exp":1}.
const expiredJWT = "e30.eyJleHAiOjF9.expired"

// expired returns the document with an entry marked as expired, so that the CLI refreshes the entry before its first request.
func (l Layout) expired(doc object, name string) object {
	entry := doc.at(l.path(name))
	if l.Expires == "" {
		entry[l.Access] = marshal(expiredJWT)
	} else {
		entry[l.Expires] = marshal(1)
	}
	return doc.with(l.path(name), entry)
}

// withoutRefresh returns the document with an entry's refresh token blanked.
func (l Layout) withoutRefresh(doc object, name string) object {
	entry := doc.at(l.path(name))
	if entry[l.Refresh] == nil {
		return doc
	}
	entry[l.Refresh] = marshal("")
	return doc.with(l.path(name), entry)
}

// visible returns the part of the document that a trial may see.
func (l Layout) visible(doc object) object {
	doc = maps.Clone(doc)
	if l.OnlyEntries {
		maps.DeleteFunc(doc, func(key string, _ json.RawMessage) bool { return !slices.Contains(l.Entries, key) })
	}
	return doc
}

// merged returns the user's stored login, in its stored format, with one entry replaced by the entry in a trial's copy.
func (l Layout) merged(stored []byte, copied object, name string) ([]byte, error) {
	path := l.path(name)
	if l.YAML {
		return replaceInYAML(stored, path, copied.at(path))
	}
	doc, err := parse(stored)
	if err != nil {
		return nil, err
	}
	doc = doc.with(path, copied.at(path))
	for _, key := range l.Beside {
		if copied[key] != nil {
			doc[key] = copied[key]
		}
	}
	return marshal(doc), nil
}

var secretField = pattern.Lazy(`(?i)(token|key|secret|^access|^refresh)$`)

// secretsIn returns the string values, at any depth, whose field names suggest a secret.
func secretsIn(doc object) []string {
	var secrets []string
	for field, value := range doc {
		var text string
		if child, err := parse(value); err == nil {
			secrets = append(secrets, secretsIn(child)...)
		} else if json.Unmarshal(value, &text) == nil && secretField().MatchString(field) {
			secrets = append(secrets, text)
		}
	}
	return secrets
}
