package instruction

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/pattern"
)

// This file divides a plugin's JSON files into entries. An entry is one hook or one MCP server.
// Each entry is one piece, the smallest part of the instructions that an arm can remove.

// A declaration says which kinds of entry a file may declare.
type declaration int

const (
	declaresHooks declaration = 1 << iota
	declaresServers
	declaresBoth = declaresHooks | declaresServers // a manifest
)

// hasEntries reports whether a manifest declares a hook or a server itself.
func hasEntries(manifest []byte) bool {
	s := &Set{}
	file := &File{Data: manifest, declares: declaresBoth, anchors: map[string]pieceRange{}}
	entrySplitter{s, file}.divide()
	return len(s.pieces) > 0
}

// An entrySplitter appends the entries of one file to a Set.
type entrySplitter struct {
	*Set
	file *File
}

// divide adds a piece for each entry of the file, and records which bytes of the file belong to each piece.
func (s entrySplitter) divide() {
	f := s.file
	root := parseJSON(s.file.Data)
	switch f.declares {
	case declaresHooks:
		s.hooks(root)
	case declaresServers:
		s.servers(root)
	case declaresBoth:
		for _, m := range root.children {
			add := map[string]func(jsonNode){"hooks": s.hooks, "mcpServers": s.servers}[m.key]
			switch {
			case add == nil:
			case m.object:
				add(m)
			default: // a list, of paths and of such objects
				for _, item := range m.children {
					add(item)
				}
			}
		}
	}
	// A file with a single entry is named by its path alone.
	if len(s.pieces) == f.lo+1 && !f.Stays {
		s.pieces[f.lo].section = ""
		s.pieces[f.lo].item = ""
	}
	// Give each entry a span, from the first line that would be removed with the entry to the start of the next entry's span.
	end := len(f.Data)
	for i := len(s.pieces) - 1; i >= f.lo; i-- {
		start := 0
		if i > f.lo {
			start = f.removable[slices.IndexFunc(f.removable, func(cut span) bool { return cut.lo == i })].start
			rest := f.Data[start:]
			start += bytes.LastIndexAny(rest[:len(rest)-len(bytes.TrimLeft(rest, separators))], ",\n") + 1
		}
		f.spans = slices.Insert(f.spans, 0, span{start: start, end: end, pieceRange: pieceRange{i, i + 1}})
		end = start
	}
}

const separators = ", \t\r\n"

// cut calls add, and returns the pieces that add created. It records that m is to be removed when none of those pieces is kept.
func (s entrySplitter) cut(m jsonNode, add func()) pieceRange {
	r := pieceRange{lo: len(s.pieces)}
	i := len(s.file.removable)
	add()
	r.hi = len(s.pieces)
	if r.lo < r.hi {
		s.file.removable = slices.Insert(s.file.removable, i, span{start: m.start, end: m.end, pieceRange: r})
	}
	return r
}

// entry adds a piece for m. server is the name of the MCP server that m declares, or "" for a hook.
func (s entrySplitter) entry(m jsonNode, name, server string) {
	name = unique(name, func(name string) bool { return s.file.anchors[name] != pieceRange{} })
	s.file.anchors[name] = s.cut(m, func() {
		s.pieces = append(s.pieces, piece{file: s.file, section: name, item: name, server: server})
	})
}

func (s entrySplitter) servers(list jsonNode) {
	for _, m := range list.inner("mcpServers").children {
		if m.object && m.key != "" {
			s.entry(m, slug(m.key, "server"), m.key)
		}
	}
}

var pluginScript = pattern.Lazy(`CLAUDE_PLUGIN_ROOT\}?"?/([^\s"';&|]+)`)

// hooks adds an entry for each hook, named after its event and its script. The rest of the
// command is not used in the name, since it may hold a secret.
func (s entrySplitter) hooks(list jsonNode) {
	for _, event := range list.inner("hooks").children {
		name := slug(event.key, "event")
		all := s.cut(event, func() {
			for _, group := range event.children {
				s.cut(group, func() {
					for _, hook := range group.get("hooks").children {
						script := ""
						if found := pluginScript().FindStringSubmatch(hook.get("command").text); found != nil {
							script = strings.TrimSuffix(path.Base(found[1]), path.Ext(found[1]))
						}
						label := cmp.Or(script, strings.ReplaceAll(group.get("matcher").text, "|", " "))
						s.entry(hook, name+"/"+slug(label, slug(hook.get("type").text, "hook")), "")
					}
				})
			}
		})
		if _, taken := s.file.anchors[name]; !taken && all.lo < all.hi {
			s.file.anchors[name] = all
		}
	}
}

// renderEntries returns the file without the entries that sub lacks.
func (f *File) renderEntries(sub Subset) []byte {
	var out []byte
	at := 0
	// copyTo appends the file's bytes from at up to end.
	copyTo := func(end int) {
		text := f.Data[at:end]
		before := bytes.TrimSpace(out)
		// A value that has become the first in its list loses its leading comma.
		if bytes.HasPrefix(bytes.TrimSpace(text), []byte(",")) && bytes.ContainsAny(before[len(before)-1:], "{[") {
			_, text, _ = bytes.Cut(text, []byte(","))
		}
		out = append(out, text...)
	}
	for _, cut := range f.removable {
		if cut.start >= at && !sub.any(cut.pieceRange) {
			copyTo(cut.start)
			at = cut.end
		}
	}
	copyTo(len(f.Data))
	return out
}

// Servers returns the names of the MCP servers that a unit declares.
func (s *Set) Servers(u Unit) (names []string) {
	for _, p := range s.pieces[u.lo:u.hi] {
		if p.server != "" {
			names = append(names, p.server)
		}
	}
	return names
}
