package config

import (
	"regexp"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/spec"
)

// A Suite holds the settings of the cases that have its name as a tag. Each is nil if it is not set.
type Suite struct {
	Name    string
	Bounded *spec.Bounded
	Cleanup *spec.Cleanup
}

type suiteFile struct {
	Privacy input.Value `yaml:"privacy" holds:"privacy|allowlist"`
	Cleanup input.Value `yaml:"cleanup" holds:"cleanup"`
}

func readSuite(e input.Entry) Suite {
	var f suiteFile
	e.Value.Decode(&f)
	s := Suite{Name: Name(e.Key), Bounded: Privacy(e.Value)}
	if !f.Cleanup.Present() {
		return s
	}
	s.Cleanup = &spec.Cleanup{IDKey: "id", StateKey: "state", MarkerKey: "marker"}
	f.Cleanup.Decode(s.Cleanup)
	for _, key := range []string{"list", "cancel", "marker", "open"} {
		f.Cleanup.Need(key)
	}
	if cancel := f.Cleanup.Key("cancel"); cancel.Text() != "" && !regexp.MustCompile(`\$\{?[1@*]`).MatchString(cancel.Text()) {
		cancel.Faultf(`the command does not use the resource's id; pass it "$1"`)
	}
	if marker := f.Cleanup.Key(
		"marker",
	); marker.Present() &&
		(strings.TrimSpace(s.Cleanup.Marker) == "" || strings.Contains(strings.ReplaceAll(s.Cleanup.Marker, "{{case}}", ""), "{{")) {
		marker.Faultf("a marker is some text, in which only {{case}} is replaced")
	}
	return s
}

// Privacy reads the key of that name in a mapping: "bounded", or an allowlist, which means the same. It returns nil for "full".
func Privacy(parent input.Value) *spec.Bounded {
	v := parent.Key("privacy")
	if !v.Present() && slices.ContainsFunc(parent.Entries(), func(e input.Entry) bool { return e.Key.Text() == "privacy" }) {
		parent.Faultf("privacy is empty; write bounded, full or an allowlist")
	}
	if !v.IsMap() && v.OneOf("privacy", "bounded", "full") != "bounded" {
		return nil
	}
	b := &spec.Bounded{}
	if v.IsMap() {
		v.Decode(b)
	}
	return b
}
