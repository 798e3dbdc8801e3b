package instruction

import (
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/spec"
)

// A placedHook is a hook, with its place in its file.
type placedHook struct {
	spec.Hook
	node jsonNode
}

// findHooks returns the hooks of a plugin's manifest, or of a file of hooks, in order.
func findHooks(data []byte, isManifest bool) []placedHook {
	root := parseJSON(data)
	lists := []jsonNode{root}
	if isManifest {
		declared := root.get("hooks")
		lists = declared.children
		if declared.object {
			lists = []jsonNode{declared}
		}
	}
	var hooks []placedHook
	for _, list := range lists {
		for _, event := range list.inner("hooks").children {
			for _, group := range event.children {
				for _, m := range group.get("hooks").children {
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
		inUnit := func(cut span) bool { return cut.start == h.node.start && u.lo <= cut.lo && cut.hi <= u.hi }
		if slices.ContainsFunc(f.removable, inUnit) {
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
		out = append(out, data[at:h.node.end-len(h.Handler)]...)
		out = append(out, replace(h.Hook)...)
		at = h.node.end
	}
	return append(out, data[at:]...)
}
