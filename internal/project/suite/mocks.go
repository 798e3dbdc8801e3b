package suite

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/harness/mock"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec"
)

// mockFile is the front matter of mocks/SERVER/TOOL.md. A mock answers an MCP tool's calls in place of the real server.
type mockFile struct {
	Type      string        `yaml:"type"`
	Error     bool          `yaml:"error"`
	AbortWhen input.Value   `yaml:"abort_when"`
	Expect    input.Value   `yaml:"expect"`
	Tools     input.Value   `yaml:"tools"`
	Rehearsal []input.Value `yaml:"rehearsal"`
}

// A mockedServer is what the mock folders hold for one MCP server. Both maps are by
// the name of a tool. listed has the entries of _tools.json.
type mockedServer struct {
	mocks  map[string]spec.Mock
	listed map[string]input.Value
}

var (
	mockName       = pattern.Lazy(`^[A-Za-z0-9_.-]{1,128}$`)
	slashedPattern = pattern.Lazy(`(?s)^/(.+)/([dgimsuvy]*)$`)
)

// mocks reads the mocks of a case. It starts at the suite's folder and ends at the
// case's own, so that inner mocks replace outer ones.
func (l *loader) mocks(c spec.Case) []spec.Mock {
	servers := map[string]mockedServer{}
	var declared map[string]string // read when the first mock is found
	for _, dir := range l.mockLevels(c.Path) {
		entries, _ := os.ReadDir(filepath.Join(dir, "mocks")) // most have no such folder
		for _, e := range entries {
			if strings.HasPrefix(e.Name(), ".") {
				continue
			}
			if declared == nil {
				declared = pluginServers(c.Plugins)
			}
			name := cmp.Or(declared[e.Name()], e.Name())
			if _, ok := servers[name]; !ok {
				servers[name] = mockedServer{map[string]spec.Mock{}, map[string]input.Value{}}
			}
			l.mockFolder(filepath.Join(dir, "mocks", e.Name()), servers[name])
		}
	}
	var all []spec.Mock
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		for _, tool := range slices.Sorted(maps.Keys(servers[name].mocks)) {
			m := servers[name].mocks[tool]
			m.Server = name
			m.Tool = tool
			m.OfPlugin = declared[name] != ""
			if listed, ok := servers[name].listed[tool]; ok {
				m.Description = listed.Key("description").Text()
				if listed.Key("inputSchema").Present() {
					m.Schema = listed.Key("inputSchema").JSON()
				}
			}
			all = append(all, m)
		}
	}
	return all
}

// mockLevels returns the folders whose mocks apply to a case, outermost first. The root of a plugin or a
// repository is left out, since a folder called mocks there belongs to the code.
func (l *loader) mockLevels(path string) []string {
	levels := []string{path}
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, instruction.Manifest)); err == nil {
			return levels
		}
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			break
		}
		levels = slices.Insert(levels, 0, dir)
		if filepath.Base(dir) == cmp.Or(l.evalDir, "evals") {
			return levels
		}
	}
	return levels[max(len(levels)-2, 0):] // with no evals folder above, use the case's folder and its parent
}

// pluginServers maps the names of plugins' servers, both short and full, to the full ones.
func pluginServers(plugins []string) map[string]string {
	names := map[string]string{}
	for _, dir := range plugins {
		plugin := instruction.PluginName(dir)
		for _, list := range instruction.ServerLists(instruction.PluginReader(dir)) {
			for _, e := range list.Entries() {
				full := instruction.ServerName(plugin, e.Key.Text())
				names[e.Key.Text()] = full
				names[full] = full
			}
		}
	}
	return names
}

// readShared reads a file that many cases may use, and reports its faults only once.
func (l *loader) readShared(path string) *input.Document {
	if l.markSeen(path) {
		return l.read(path)
	}
	doc, _ := input.Read(path)
	return doc
}

// mockFolder reads one server's folder, whose files replace those of the folders above.
func (l *loader) mockFolder(dir string, server mockedServer) {
	own := map[string]spec.Mock{}
	entries, _ := os.ReadDir(dir) // it may be a stray file
	for _, e := range entries {
		tool, isMock := strings.CutSuffix(e.Name(), ".md")
		if !isMock && e.Name() != "_tools.json" || strings.HasPrefix(tool, ".") || tool == "README" {
			continue
		}
		doc := l.readShared(filepath.Join(dir, e.Name()))
		switch {
		case doc == nil || len(doc.Faults) > 0 || isMock && faultIfStrayFrontMatter(doc):
		case !isMock: // _tools.json
			listTools(doc.Root, server.listed)
		case !mockName().MatchString(tool) || !mockName().MatchString(filepath.Base(dir)):
			doc.Root.Faultf("the name of a server or a tool may hold only letters, digits, _, - and .; rename the file or its folder")
		case tool == "_server": // one mock for all the tools that it lists
			m := readMock(dir, doc, true)
			var tools []input.Value
			doc.Root.Need("tools").Decode(&tools)
			for _, v := range tools {
				if !mockName().MatchString(v.Text()) {
					v.Faultf("%q is not the name of a tool", v.Text())
				}
				if _, ok := own[v.Text()]; !ok { // a tool's own file wins
					own[v.Text()] = m
				}
			}
		default:
			own[tool] = readMock(dir, doc, false)
		}
	}
	for tool, m := range own {
		if m.Agent {
			m.Recordings = l.recordings(filepath.Join(filepath.Dir(dir), ".replay", filepath.Base(dir)), tool)
		}
		server.mocks[tool] = m
	}
}

// listTools reads a server's saved answer to tools/list.
func listTools(root input.Value, listed map[string]input.Value) {
	list := root.Key("result").Or(root).Key("tools").Or(root)
	if !list.IsList() {
		list.Faultf(`this is no list of tools; write {"tools": [...]}, as a server answers tools/list`)
	}
	for _, v := range list.Items() {
		if schema := v.Key("inputSchema"); schema.Present() && schema.Key("type").Text() != "object" {
			schema.Faultf(`a tool's inputSchema needs "type": "object"`)
		}
		listed[v.Need("name").Text()] = v
	}
}

func readMock(dir string, doc *input.Document, wholeServer bool) spec.Mock {
	var f mockFile
	root := doc.Root
	root.Decode(&f)
	root.Key("type").OneOf("type of mock", "fixed", "agent")
	m := spec.Mock{
		Body:   doc.Body.Text(),
		Error:  f.Error,
		Agent:  f.Type == "agent" || wholeServer,
		Script: readScript(f.Rehearsal),
		Expect: expectations(f.Expect),
		Files:  includes(dir, doc.Body),
	}
	conditions := []string{f.AbortWhen.Text()}
	for _, v := range f.AbortWhen.Items() {
		conditions = append(conditions, "- "+v.Scalar())
	}
	m.AbortWhen = strings.TrimSpace(strings.Join(conditions, "\n"))
	faultIf := func(wrong bool, key, advice string) {
		if wrong && root.Key(key).Present() {
			root.Key(key).Faultf("%s %s", key, advice)
		}
	}
	faultIf(m.Agent && f.Error, "error", "is for a fixed mock; say in the body when the tool fails")
	faultIf(!m.Agent, "abort_when", "needs a model to judge it; add type: agent, or use expect")
	faultIf(f.AbortWhen.IsMap(), "abort_when", "must be text, or a list of conditions")
	faultIf(!m.Agent, "rehearsal", "plays a model, and a fixed mock has none; remove it")
	faultIf(!wholeServer, "tools", "belongs in _server.md; remove it")
	faultIf(wholeServer && f.Type == "fixed", "type", "must be agent in _server.md; give a fixed mock a file of its own")
	if m.Agent && m.Body == "" {
		root.Faultf("the mock has no body; describe the server for the model that plays it")
	}
	return m
}

// expectations reads the key expect: the conditions that the input of each call must meet.
func expectations(v input.Value) (all []spec.Expectation) {
	if v.Present() && !v.IsMap() {
		v.Faultf("expect must map fields of the input to conditions, as in {title: string}")
	}
	for _, entry := range v.Entries() {
		e := spec.Expectation{Field: entry.Key.Text()}
		want := entry.Value
		re := slashedPattern().FindStringSubmatch(want.Text())
		switch {
		case want.IsMap():
			want.Faultf("write a type, a literal, a list of literals or a /pattern/; name a nested field as %s.FIELD", e.Field)
		case want.IsList():
			for _, item := range want.Items() {
				e.OneOf = append(e.OneOf, literal(item))
			}
			if e.OneOf == nil {
				want.Faultf("no call can meet an empty list; add the values to allow")
			}
		case slices.Contains(mock.Types(), want.Text()):
			e.Type = want.Text()
		case re != nil:
			e.Pattern, e.Flags = re[1], re[2]
			if _, err := pattern.Compile(e.Pattern, e.Flags); err != nil {
				want.Faultf("%v", err)
			}
		default:
			e.OneOf = []string{literal(want)}
		}
		all = append(all, e)
	}
	return all
}

func literal(v input.Value) string {
	if !v.Present() {
		return "null"
	}
	v.Scalar() // records a fault for a list or a mapping
	return mock.Text(v.JSON())
}

// includes returns the files that a mock's body can include.
func includes(dir string, body input.Value) map[string]string {
	paths := mock.Includes(body.Text())
	if paths == nil {
		return nil
	}
	fixtures, _ := instruction.ReadTree(filepath.Join(dir, "fixtures")) // what is missing is a fault below
	files := map[string]string{}
	for _, path := range paths {
		prefix, _, isTemplate := strings.Cut(path, "{input.")
		found := false
		for name, file := range fixtures {
			name = "fixtures/" + name
			if name == path || isTemplate && strings.HasPrefix(name, prefix) {
				files[name] = string(file.Data)
				found = true
			}
		}
		if !found {
			body.Faultf("there is no %s to include; put it in %s", path, input.Display(filepath.Join(dir, "fixtures")))
		}
	}
	return files
}

// recordings reads a tool's files, named TOOL-HASH.json, as `claude plugin eval` records them.
func (l *loader) recordings(dir, tool string) []spec.Recording {
	var roots []input.Value
	entries, _ := os.ReadDir(dir) // most mocks have none
	for _, e := range entries {
		hash, ok := strings.CutPrefix(e.Name(), tool+"-")
		if !ok || strings.Contains(hash, "-") || filepath.Ext(hash) != ".json" {
			continue
		}
		if doc := l.readShared(filepath.Join(dir, e.Name())); doc != nil && len(doc.Faults) == 0 {
			roots = append(roots, doc.Root)
		}
	}
	slices.SortStableFunc(roots, func(a, b input.Value) int { return cmp.Compare(a.Key("recordedAt").Text(), b.Key("recordedAt").Text()) })
	var all []spec.Recording
	for _, v := range roots {
		r := spec.Recording{Input: json.RawMessage("{}"), Output: v.Key("output").Text()}
		r.Verdict = spec.MockVerdict(v.Need("verdict").OneOf("verdict", string(spec.MockOK), string(spec.MockError), string(spec.MockAbort)))
		if v.Key("input").Present() {
			r.Input = v.Key("input").JSON()
		}
		all = append(all, r)
	}
	return all
}
