package instruction

import (
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/spec"
)

// A placedHook is a hook, with its place in its file.
type placedHook struct {
	spec.Hook
	member member
}

// findHooks returns the hooks of a plugin's manifest, or of a file of hooks, in order.
func findHooks(data []byte, isManifest bool) []placedHook {
	root := parseMembers(data)
	lists := []member{root}
	if isManifest {
		declared := root.get("hooks")
		lists = declared.members
		if declared.object {
			lists = []member{declared}
		}
	}
	var hooks []placedHook
	for _, list := range lists {
		for _, event := range list.inner("hooks").members {
			for _, group := range event.members {
				for _, m := range group.get("hooks").members {
					handler := strings.TrimLeft(string(data[m.start:m.end]), separators)
					hook := spec.Hook{Event: event.key, Matcher: group.get("matcher").text, Handler: handler}
					hooks = append(hooks, placedHook{hook, m})
				}
			}
		}
	}
	return hooks
}

// Hooks returns the hooks that u declares.
func (u Unit) Hooks() []spec.Hook {
	f := u.File
	if f.declares&declaresHooks == 0 {
		return nil
	}
	var hooks []spec.Hook
	for _, h := range findHooks(f.Data, f.declares == declaresBoth) {
		inUnit := func(cut span) bool { return cut.start == h.member.start && u.lo <= cut.lo && cut.hi <= u.hi }
		if slices.ContainsFunc(f.cuts, inUnit) {
			hooks = append(hooks, h.Hook)
		}
	}
	return hooks
}

// DeclaredHooks returns the hooks in data, which is the file called name in a plugin.
func DeclaredHooks(name string, data []byte) []spec.Hook {
	var hooks []spec.Hook
	for _, h := range findHooks(data, name == Manifest) {
		hooks = append(hooks, h.Hook)
	}
	return hooks
}

// ReplaceHooks returns a plugin's file with each hook's handler replaced by the JSON that replace returns.
func ReplaceHooks(name string, data []byte, replace func(spec.Hook) string) []byte {
	var out []byte
	at := 0
	for _, h := range findHooks(data, name == Manifest) {
		out = append(out, data[at:h.member.end-len(h.Handler)]...)
		out = append(out, replace(h.Hook)...)
		at = h.member.end
	}
	return append(out, data[at:]...)
}
