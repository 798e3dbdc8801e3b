package suite

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/spec"
)

// A skill's evals.json is a convention without a version, and authors vary it freely. Each key is
// therefore looked up under every name in use, and unknown keys are ignored.

const skillFile = "SKILL.md"

// triggerTurns limits the cost of a trigger case, which only asks whether a prompt makes the agent use a skill.
// An agent picks a skill in the first few turns or not at all.
const triggerTurns = 4

// anyKey returns the first of the keys that v has.
func anyKey(v input.Value, keys ...string) input.Value {
	found := v.Key(keys[0])
	for _, key := range keys[1:] {
		found = found.Or(v.Key(key))
	}
	return found
}

func promptOf(item input.Value) input.Value {
	return anyKey(item, "prompt", "question", "task", "query")
}

// skillItems returns the cases in a file, and false if it is in some other format.
func skillItems(path string, root input.Value) ([]input.Value, bool) {
	list := anyKey(root, "evals", "cases", "queries").Or(root)
	items := list.Items()
	if !list.IsList() {
		items = []input.Value{root}
	}
	isOtherFormat := func(v input.Value) bool { return anyKey(v, "expect", "oracles", "graders", "execution").Present() }
	if isOtherFormat(root) || slices.ContainsFunc(items, isOtherFormat) {
		return nil, false
	}
	looksLikeCase := func(v input.Value) bool {
		return promptOf(v).Present() && anyKey(v, append(claimKeys(), "expected_output", "should_trigger")...).Present()
	}
	namesSkill := root.Key("skill_name").Present() && root.Key("evals").IsList()
	declared := list.IsList() && (filepath.Base(path) == "evals.json" || namesSkill)
	return items, declared || slices.ContainsFunc(items, looksLikeCase)
}

// A skillSuite is one file of cases, and the skill that they are about.
type skillSuite struct {
	*loader
	path string
	// home is the folder that holds evals/ or, with no evals/, the folder that holds the file.
	home string
	// dir is the skill's folder, or "" if it was not found.
	dir, name string
	// warnedOfOwnFiles means that the file already has a warning about inputs that are part of the skill.
	warnedOfOwnFiles bool
}

// skill reads a file if it is a skill's cases or a trigger set, and reports whether it was.
func (l *loader) skill(path string, doc *input.Document) bool {
	items, ok := skillItems(path, doc.Root)
	if !ok {
		return false
	}
	if filepath.Base(path) == "eval_metadata.json" {
		return true // skill-creator's copy of a case, kept beside its results
	}
	declared := doc.Root.Key("skill_name")
	s := &skillSuite{loader: l, path: path, home: skillHome(resolveLinks(filepath.Dir(path)))}
	s.name = cmp.Or(oneLine(declared.Text()), strings.TrimSuffix(filepath.Base(s.home), "-workspace"))
	s.dir = findSkill(s.home, s.name)
	if s.dir == "" {
		declared.Warnf(
			"there is no %s, and no skill called %q nearby, so these cases run without their skill; "+
				"keep evals/ in the skill's folder, or set skill_name",
			input.Display(filepath.Join(s.home, skillFile)),
			s.name,
		)
	} else if declared.Text() == "" {
		s.name = filepath.Base(s.dir)
	}
	if len(items) == 0 {
		doc.Root.Warnf("the file has no cases")
	}
	for i, item := range items {
		s.item(item, i+1)
	}
	return true
}

// item reads the nth case of the file.
func (s *skillSuite) item(v input.Value, n int) {
	if !v.Present() {
		return
	}
	prompt := promptOf(v)
	if strings.TrimSpace(prompt.Text()) == "" {
		prompt.Faultf("the case has no prompt; give it one as text, under \"prompt\"")
		return
	}
	var rehearsal []input.Value
	v.Key("rehearsal").Decode(&rehearsal)
	c := spec.Case{
		Path:   s.path,
		Format: spec.SkillFormat,
		Skill:  s.dir,
		Tags:   []string{s.name},
		Stage:  spec.Stage{Prompt: prompt.Text(), Timeout: DefaultTimeout, Script: readScript(rehearsal)},
	}
	label := slug(anyKey(v, "name", "eval_name", "id").Text(), 12)
	c.Graders = claims(v, prompt.Text())
	should := v.Key("should_trigger")
	switch {
	case should.Present() && (c.Graders == nil || v.Key("query").Present()):
		// Harnesses are given the skill under its folder's name.
		trigger := &spec.Trigger{Skill: filepath.Base(cmp.Or(s.dir, s.name))}
		should.Decode(&trigger.Should)
		c.Format = spec.TriggerFormat
		c.Graders = []spec.Grader{{Name: "trigger", Trigger: trigger}}
		c.Tags = append(c.Tags, "trigger")
		c.Stage.MaxTurns = triggerTurns
		c.Stage.CutShort = true
		label = "trigger-" + cmp.Or(label, slug(prompt.Text(), 5), strconv.Itoa(n))
	case c.Graders == nil:
		v.Warnf("passed over, since nothing could fail; give the case assertions or an expected_output")
		return
	}
	s.inputs(&c, v.Key("files"))
	c.Name = unique(s.name+"-"+cmp.Or(label, strconv.Itoa(n)), func(name string) bool { return s.taken[name] })
	s.add(c, v)
}

// skillHome returns the folder where a skill is expected, given the folder dir of its cases. If dir or its parent is a skill,
// that is the answer. If either is called evals, the answer is the folder above. Otherwise it is dir.
func skillHome(dir string) string {
	for _, d := range []string{dir, filepath.Dir(dir)} {
		if isSkill(d) {
			return d
		}
		if filepath.Base(d) == "evals" {
			return filepath.Dir(d)
		}
	}
	return dir
}

func isSkill(dir string) bool {
	info, err := os.Stat(filepath.Join(dir, skillFile))
	return err == nil && !info.IsDir()
}

// findSkill returns home if that is a skill, and otherwise the nearest skill with
// the name, or "". It looks a few folders up, and not beyond a repository.
func findSkill(home, name string) string {
	if isSkill(home) {
		return home
	}
	dir := home
	for range 4 {
		for _, pattern := range []string{"skills/*", ".claude/skills/*", ".agents/skills/*", "plugins/*/skills/*", "*"} {
			matches, _ := fs.Glob(os.DirFS(dir), pattern) // the patterns are well-formed
			for _, match := range matches {
				candidate := filepath.Join(dir, match)
				if isSkill(candidate) && (filepath.Base(match) == name || declaredName(candidate) == name) {
					return resolveLinks(candidate)
				}
			}
		}
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return ""
}

func declaredName(skill string) string {
	doc, err := input.Read(filepath.Join(skill, skillFile))
	if err != nil {
		return ""
	}
	return doc.Root.Key("name").Text()
}

func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}

// slug joins the first words of text into something that needs no quotes in a shell.
func slug(text string, words int) string {
	const longest = 60
	fields := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '.'
	})
	runes := []rune(strings.Join(fields[:min(words, len(fields))], "-"))
	return strings.Trim(string(runes[:min(longest, len(runes))]), "-.")
}

// unique returns name, with a number appended if name is taken.
func unique(name string, taken func(string) bool) string {
	free := name
	for n := 2; taken(free); n++ {
		free = name + "-" + strconv.Itoa(n)
	}
	return free
}
