package suite

import (
	"path"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/schema"
	"github.com/keepcut/keepcut/internal/grade/contract"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// contractGrader reads a grader of type contract. Each form decodes its own
// keys, so that a key of another form is a fault and is not silently ignored.
func contractGrader(v input.Value) *spec.Contract {
	forms := contractForms()
	i := slices.IndexFunc(forms, func(f schema.Variant) bool { return v.Key(f.Name).Present() })
	if i < 0 {
		v.Faultf("a contract needs a form; add one of succeeds, rejected, every, when, scope, once, stops or expr")
		return &spec.Contract{}
	}
	c := &spec.Contract{Form: spec.Form(forms[i].Name)}
	subject := v.Key(string(c.Form))
	known := forms[i].Keys()
	if c.Form == spec.FormExpr {
		c.Expr = subject.Scalar()
		subject = v.Key("for")
	}
	c.Calls = readMatcher(subject, false)
	switch c.Form {
	case spec.FormSucceeds, spec.FormRejected:
		if c.Calls.Status != "" || len(c.Calls.Errors) > 0 {
			subject.Faultf("selecting calls by status or error would hide those that break this contract; remove the condition")
		}
		if c.Form == spec.FormRejected {
			v.Key("error").Decode(&c.Errors)
		}
	case spec.FormEvery:
		v.Need("after")
		c.After, c.Until = readMatcher(v.Key("after"), true), readMatcher(v.Key("until"), true)
	case spec.FormWhen:
		var then []input.Value
		v.Key("then").Decode(&then)
		for _, item := range then {
			if m := readMatcher(item, true); m != nil {
				c.Then = append(c.Then, *m)
			}
		}
		c.Forbid = readMatcher(v.Key("forbid"), true)
		if c.Forbid == nil && len(then) == 0 {
			subject.Faultf("this requires nothing; add then or forbid")
		}
	case spec.FormScope:
		c.Scope = scopeKeys(v.Key("keys"))
	case spec.FormOnce:
		c.Key = argumentPaths(v.Key("key"))
	case spec.FormStops:
		c.Allow = readMatcher(v.Key("allow"), false)
	case spec.FormExpr:
		if err := contract.Compile(*c); err != nil {
			v.Key("expr").Faultf("bad expression: %v", err)
		}
	}
	for _, e := range v.Entries() {
		if name := e.Key.Text(); !slices.Contains(known, name) {
			e.Key.Faultf("unknown key %q beside %q; %s", name, c.Form, v.SuggestKey(name, known))
		}
	}
	return c
}

type matcherFile struct {
	Tool   input.Value         `yaml:"tool" holds:"list:text"`
	Args   map[string][]string `yaml:"args"`
	Has    input.Value         `yaml:"has" holds:"list:text"`
	Status input.Value         `yaml:"status" holds:"status"`
	Errors []string            `yaml:"error"`
	Stage  int                 `yaml:"stage"`
	After  input.Value         `yaml:"after" holds:"calls"`
	Until  input.Value         `yaml:"until" holds:"calls"`
	Same   input.Value         `yaml:"same" holds:"list:text|map:text"`
}

// readMatcher reads a selection of calls, or returns nil if v is absent. related means that the
// matcher is compared with another call, and may therefore have the key same.
func readMatcher(v input.Value, related bool) *spec.Matcher {
	if !v.Present() {
		return nil
	}
	if !v.IsMap() {
		return &spec.Matcher{Tools: toolGlobs(v)}
	}
	var f matcherFile
	v.Decode(&f)
	v.Key("stage").AtLeast(1)
	for _, e := range v.Key("args").Entries() {
		if len(f.Args[argumentPath(e.Key)]) == 0 {
			e.Key.Faultf("no value could match; give one, or list the argument under has")
		}
	}
	if f.Until.Present() {
		v.Need("after")
	}
	if f.Same.Present() && !related {
		f.Same.Faultf("there is no other call to compare with; move same into after, until, then or forbid")
	}
	return &spec.Matcher{
		Tools:  toolGlobs(v.Need("tool")),
		Args:   f.Args,
		Has:    argumentPaths(f.Has),
		Errors: f.Errors,
		Stage:  f.Stage,
		Status: f.Status.OneOf("status", string(trace.OK), string(trace.Failed), string(trace.Refused)),
		After:  readMatcher(f.After, true),
		Until:  readMatcher(f.Until, true),
		Same:   samePaths(f.Same),
	}
}

// eachItem reads a list, or a single value as a list of one.
func eachItem(v input.Value, read func(input.Value) string) (texts []string) {
	var items []input.Value
	v.Decode(&items)
	for _, item := range items {
		texts = append(texts, read(item))
	}
	return texts
}

func toolGlobs(v input.Value) []string {
	if v.IsList() && len(v.Items()) == 0 {
		v.Faultf("this list is empty; name a tool")
	}
	return eachItem(v, func(item input.Value) string {
		glob := item.Scalar()
		if !strings.Contains(glob, "*") {
			toolName(item)
		}
		if _, err := path.Match(glob, ""); err != nil {
			item.Faultf("%q is not a valid glob; close its brackets", glob)
		}
		return glob
	})
}

func argumentPath(v input.Value) string {
	at := v.Scalar()
	if slices.Contains(strings.Split(at, "."), "") {
		v.Faultf("%q is not a path; write names with dots between, as in entities.system_id", at)
	}
	return at
}

func argumentPaths(v input.Value) []string { return eachItem(v, argumentPath) }

// samePaths reads the key same: a mapping from paths in the later call to paths in the earlier, or a list of paths in both.
func samePaths(v input.Value) map[string]string {
	if !v.Present() {
		return nil
	}
	same := map[string]string{}
	for _, e := range v.Entries() {
		same[argumentPath(e.Key)] = argumentPath(e.Value)
	}
	if !v.IsMap() {
		for _, at := range argumentPaths(v) {
			same[at] = at
		}
	}
	return same
}

type scopeKeyFile struct {
	Paths  input.Value `yaml:"paths" holds:"list:text"`
	Is     []string    `yaml:"is"`
	Active string      `yaml:"active"`
}

func scopeKeys(v input.Value) (keys []spec.ScopeKey) {
	for _, e := range v.Entries() {
		var f scopeKeyFile
		e.Value.Decode(&f)
		keys = append(keys, spec.ScopeKey{Name: e.Key.Text(), Paths: argumentPaths(f.Paths.Or(e.Key)), Is: f.Is, Active: f.Active})
	}
	if len(keys) == 0 {
		v.Faultf("a scope needs keys, as in keys: {system_id: {is: sys-1}}")
	}
	return keys
}
