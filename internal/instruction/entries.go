package instruction

import (
	"bytes"
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/pattern"
)

// A plugin's JSON files are divided into entries: a piece for each hook and each server.

// A declaration says which entries a file has.
type declaration int

const (
	declaresHooks declaration = 1 << iota
	declaresServers
	declaresBoth = declaresHooks | declaresServers // a manifest
)

// hasEntries reports whether a manifest declares a hook or a server itself.
func hasEntries(manifest []byte) bool {
	s := &Set{}
	entrySplitter{s, &File{Data: manifest, declares: declaresBoth, anchors: map[string]run{}}}.divide()
	return len(s.pieces) > 0
}

// A member is a JSON value. It starts where the one before it ends, so it has its key and the comma between them.
type member struct {
	key, text  string
	start, end int
	object     bool
	members    []member
}

func (m member) get(key string) member {
	if i := slices.IndexFunc(m.members, func(inner member) bool { return inner.key == key }); i >= 0 {
		return m.members[i]
	}
	return member{}
}

// inner returns the member called key, if that is an object, and otherwise m: both forms are in use.
func (m member) inner(key string) member {
	if inner := m.get(key); inner.object {
		return inner
	}
	return m
}

// parseMembers returns the zero member for text that is not JSON.
func parseMembers(data []byte) member {
	text := bytes.TrimPrefix(data, []byte("\ufeff"))
	if !json.Valid(text) {
		return member{}
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	offset := func() int { return len(data) - len(text) + int(decoder.InputOffset()) }
	var read func(start int, keyed bool) member
	read = func(start int, keyed bool) member {
		m := member{start: start}
		token, _ := decoder.Token() // the text is valid
		if keyed {
			m.key, _ = token.(string)
			token, _ = decoder.Token()
		}
		m.text, _ = token.(string)
		m.object = token == json.Delim('{')
		if m.object || token == json.Delim('[') {
			for at := offset(); decoder.More(); at = offset() {
				m.members = append(m.members, read(at, m.object))
			}
			_, _ = decoder.Token()
		}
		m.end = offset()
		return m
	}
	return read(0, false)
}

// An entrySplitter appends the entries of one file to a Set.
type entrySplitter struct {
	*Set
	file *File
}

func (s entrySplitter) divide() {
	f := s.file
	root := parseMembers(s.file.Data)
	switch f.declares {
	case declaresHooks:
		s.hooks(root)
	case declaresServers:
		s.servers(root)
	case declaresBoth:
		for _, m := range root.members {
			add := map[string]func(member){"hooks": s.hooks, "mcpServers": s.servers}[m.key]
			switch {
			case add == nil:
			case m.object:
				add(m)
			default: // a list, of paths and of such objects
				for _, item := range m.members {
					add(item)
				}
			}
		}
	}
	if len(s.pieces) == f.lo+1 && !f.Stays {
		s.pieces[f.lo].section = ""
		s.pieces[f.lo].item = ""
	}
	// An entry's text runs from the first line that would go with it to that of the next.
	end := len(f.Data)
	for i := len(s.pieces) - 1; i >= f.lo; i-- {
		start := 0
		if i > f.lo {
			start = f.cuts[slices.IndexFunc(f.cuts, func(cut span) bool { return cut.lo == i })].start
			rest := f.Data[start:]
			start += bytes.LastIndexAny(rest[:len(rest)-len(bytes.TrimLeft(rest, separators))], ",\n") + 1
		}
		f.spans = slices.Insert(f.spans, 0, span{start, end, run{i, i + 1}})
		end = start
	}
}

const separators = ", \t\r\n"

// cut calls add, and notes that m goes once all that add added has gone.
func (s entrySplitter) cut(m member, add func()) run {
	r := run{lo: len(s.pieces)}
	i := len(s.file.cuts)
	add()
	r.hi = len(s.pieces)
	if r.lo < r.hi {
		s.file.cuts = slices.Insert(s.file.cuts, i, span{m.start, m.end, r})
	}
	return r
}

func (s entrySplitter) entry(m member, name, server string) {
	name = unique(name, func(name string) bool { return s.file.anchors[name] != run{} })
	s.file.anchors[name] = s.cut(m, func() {
		s.pieces = append(s.pieces, piece{file: s.file, section: name, item: name, server: server})
	})
}

func (s entrySplitter) servers(list member) {
	for _, m := range list.inner("mcpServers").members {
		if m.object && m.key != "" {
			s.entry(m, slug(m.key, "server"), m.key)
		}
	}
}

var pluginScript = pattern.Lazy(`CLAUDE_PLUGIN_ROOT\}?"?/([^\s"';&|]+)`)

// hooks names each hook by its event and its script. The rest of a command may hold a secret.
func (s entrySplitter) hooks(list member) {
	for _, event := range list.inner("hooks").members {
		name := slug(event.key, "event")
		all := s.cut(event, func() {
			for _, group := range event.members {
				s.cut(group, func() {
					for _, hook := range group.get("hooks").members {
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
	copyTo := func(end int) {
		text := f.Data[at:end]
		before := bytes.TrimSpace(out)
		// What has become the first in its list loses its comma.
		if bytes.HasPrefix(bytes.TrimSpace(text), []byte(",")) && bytes.ContainsAny(before[len(before)-1:], "{[") {
			_, text, _ = bytes.Cut(text, []byte(","))
		}
		out = append(out, text...)
	}
	for _, cut := range f.cuts {
		if cut.start >= at && !sub.any(cut.run) {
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
