package config

import (
	"regexp"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/spec"
)

// A Suite holds settings for a group of cases: the suite "smoke" applies to every case tagged "smoke". A nil field is not set.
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
	cancel := f.Cleanup.Key("cancel")
	usesArgument := regexp.MustCompile(`\$\{?[1@*]`).MatchString(cancel.Text())
	if cancel.Text() != "" && !usesArgument {
		cancel.Faultf(`the command does not use the resource's id; pass it "$1"`)
	}
	marker := f.Cleanup.Key("marker")
	isBlank := strings.TrimSpace(s.Cleanup.Marker) == ""
	hasOtherPlaceholder := strings.Contains(strings.ReplaceAll(s.Cleanup.Marker, "{{case}}", ""), "{{")
	if marker.Present() && (isBlank || hasOtherPlaceholder) {
		marker.Faultf("a marker is some text, in which only {{case}} is replaced")
	}
	return s
}

// Privacy reads the key privacy of the mapping parent. The value is "full", "bounded", or an allowlist,
// which implies "bounded". Privacy returns nil for "full", or if the key is absent.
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
