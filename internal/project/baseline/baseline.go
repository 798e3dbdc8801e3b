// Package baseline finds a repository's baseline: the folder of shared rules that its own rules are
// copied from. It reads the same settings as the session-orchestrator plugin.
package baseline

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
)

// A Found is a baseline's folder, and the setting (Source) that named the folder.
type Found struct {
	Dir, Source string
	Warnings    []string
}

// Resolve returns the baseline for the working directory cwd. The first source
// that names one wins: SO_BASELINE_PATH, the first entry under baselines in
// owner.yaml that matches cwd, and that file's paths.baseline-path.
func Resolve(env map[string]string, cwd string) (Found, error) {
	get := func(name string) string { return strings.TrimSpace(env[name]) }
	expand := func(p string) string {
		if rest, ok := strings.CutPrefix(p+"/", "~/"); ok {
			return filepath.Join(env["HOME"], rest)
		}
		return filepath.Clean(p)
	}
	if dir := get("SO_BASELINE_PATH"); dir != "" {
		return Found{Dir: expand(dir), Source: "SO_BASELINE_PATH"}, nil
	}
	home := cmp.Or(get("SO_CONFIG_HOME"), filepath.Join(cmp.Or(get("XDG_CONFIG_HOME"), "~/.config"), "session-orchestrator"))
	file := filepath.Join(expand(home), "owner.yaml")
	missing := fmt.Errorf(
		"no baseline is set: set SO_BASELINE_PATH, or paths.baseline-path in %s, or give its folder with --instructions",
		file,
	)
	doc, err := input.Read(file)
	if err != nil {
		return Found{}, missing
	}
	var f Found
	warnf := func(at input.Value, format string, args ...any) {
		f.Warnings = append(f.Warnings, at.Where()+": "+fmt.Sprintf(format, args...))
	}
	entries := doc.Root.Key("baselines").Items()
	if bad, ok := firstInvalid(doc.Root); ok && len(entries) > 0 {
		warnf(bad, "a required setting is missing or wrong, so baselines is ignored, as session-orchestrator ignores it")
		entries = nil
	}
	for _, e := range entries {
		text := func(v input.Value) string { return strings.TrimSpace(v.Text()) }
		name := text(e.Key("name"))
		dir := text(e.Key("path"))
		prefix := text(e.Key("match").Key("path-prefix"))
		switch {
		case name == "" || dir == "" || prefix == "":
			warnf(e, "this baseline is ignored: it needs name, path and match.path-prefix")
		case !strings.HasPrefix(filepath.Clean(cwd)+"/", strings.TrimSuffix(expand(prefix), "/")+"/"): // the entry is for another folder
		case f.Dir != "":
			warnf(e, "the baseline %q also matches; the first match wins", name)
		default:
			f.Dir = expand(dir)
			f.Source = fmt.Sprintf("baselines entry %q in %s", name, file)
		}
	}
	if dir := strings.TrimSpace(doc.Root.Key("paths").Key("baseline-path").Text()); f.Dir == "" && dir != "" {
		f.Dir = expand(dir)
		f.Source = "paths.baseline-path in " + file
	}
	if f.Dir == "" {
		return f, errors.Join(doc.Faults.Err(), missing)
	}
	return f, nil
}

// firstInvalid returns the first of owner.yaml's required settings that is wrong.
func firstInvalid(root input.Value) (input.Value, bool) {
	sharing := root.Key("hardware-sharing")
	for _, rule := range []struct {
		v       input.Value
		allowed []string
	}{
		{root.Key("owner").Key("language"), []string{"de", "en"}},
		{root.Key("tone").Key("style"), []string{"direct", "neutral", "friendly"}},
		{root.Key("efficiency").Key("output-level"), []string{"lite", "full", "ultra"}},
		{root.Key("efficiency").Key("preamble"), []string{"minimal", "verbose"}},
		{sharing.Key("enabled"), []string{"true", "false"}},
	} {
		if !slices.Contains(rule.allowed, rule.v.Text()) {
			return rule.v, true
		}
	}
	if name := root.Key("owner").Key("name"); strings.TrimSpace(name.Text()) == "" {
		return name, true
	}
	salt := sharing.Key("hash-salt")
	return salt, sharing.Key("enabled").Text() == "true" && salt.Text() == ""
}

// Rules returns the folder of rules in a baseline, or "" if it has none.
func Rules(dir string) string {
	for _, rules := range []string{filepath.Join(dir, ".claude", "rules"), filepath.Join(dir, "rules")} {
		if info, err := os.Stat(rules); err == nil && info.IsDir() {
			return rules
		}
	}
	return ""
}
