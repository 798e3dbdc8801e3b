package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/spec"
)

// compareWithGolden checks got against a file of testdata/golden, or rewrites the file with -update.
func compareWithGolden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", "golden", name)
	if *update {
		testkit.Check(t, os.WriteFile(path, []byte(got), 0o644))
	}
	if diff := cmp.Diff(contentOf(t, path), got); diff != "" {
		t.Errorf("%s differs (-want +got); if that is meant, run this test with -update:\n%s", path, diff)
	}
}

// fill gives every exported field under v a value that is not zero. A type that holds itself is filled to a fixed depth.
func fill(v reflect.Value, depth int) {
	if depth > 7 || !v.CanSet() {
		return
	}
	switch v.Kind() {
	case reflect.String:
		v.SetString("x")
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int, reflect.Int64:
		v.SetInt(1)
	case reflect.Uint8, reflect.Uint64:
		v.SetUint('1') // as a json.RawMessage, this is a number
	case reflect.Float64:
		v.SetFloat(0.5)
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), depth)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), depth)
	case reflect.Map:
		key := reflect.New(v.Type().Key()).Elem()
		value := reflect.New(v.Type().Elem()).Elem()
		fill(key, depth)
		fill(value, depth)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i), depth+1)
		}
	}
}

// A trial's key and a grader's hash are hashes of JSON. If either changes, stored trials are no longer found for --reuse.
func TestGoldenKeys(t *testing.T) {
	var whole spec.Spec
	fill(reflect.ValueOf(&whole).Elem(), 2)
	var out strings.Builder
	fmt.Fprintf(&out, "empty spec %s\n", spec.Spec{}.Key())
	for i := range reflect.TypeOf(whole).NumField() {
		var s spec.Spec
		reflect.ValueOf(&s).Elem().Field(i).Set(reflect.ValueOf(whole).Field(i))
		fmt.Fprintf(&out, "spec field %d %s\n", i, s.Key())
	}
	ordinary := whole.Graders[0]
	ordinary.When = nil
	fmt.Fprintf(&out, "grader %s\n", ordinary.Hash())
	fmt.Fprintf(&out, "rule grader %s\n", whole.Graders[0].Hash())
	compareWithGolden(t, "keys.txt", out.String())
}

func TestGoldenPlan(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{
		"CLAUDE.md":                   "# Rules\n\n## Style\n\nBe brief.\n\n## Tests\n\nRun them. See @docs/more.md\n",
		"docs/more.md":                "More.\n",
		".claude/rules/go.md":         "---\npaths: ['**/*.go']\n---\nUse gofmt.\n",
		".claude/skills/own/SKILL.md": skill("own", "Does a thing."),
		"main.go":                     "package main\n",
		"overlay/CLAUDE.md":           "Be briefer.\n",
		"keepcut.yaml": "env: {MODE: test}\n" +
			"arms: {full: {}, bare: {keep: []}, other: {overlay: overlay, system_prompt: Hello., env: {A: b}}}\n",
		"evals/empty/case.yaml": "guards: ['CLAUDE.md#style']\nexecution: {prompt: Go., max_turns: 3}\n" +
			"fixture: [{type: file, path: a.txt, content: a}]\ngraders: [{type: regex, pattern: Done}]\n",
		"evals/repo/case.yaml": "workspace: repo\nexecution: {prompt: Go.}\n" +
			"graders: [{type: tool_used, tool: Bash}]\nrehearsal: [{bash: 'true'}]\n",
	})
	p.commit()
	doc := p.result(0, "run", "--harness", "scripted", "--rehearse", "--runs", "1", "--seed", "1")
	folder := filepath.Join(p.dir, ".keepcut", "runs", doc.Run)
	var plan spec.Plan
	testkit.Check(t, json.Unmarshal([]byte(contentOf(t, filepath.Join(folder, spec.PlanFile))), &plan))
	hashes, err := json.MarshalIndent([]any{plan.Base, plan.Cases, plan.Arms, plan.Units, plan.Rows}, "", " ")
	testkit.Check(t, err)
	keys := regexp.MustCompile(`"key":"\w+"`).FindAllString(contentOf(t, filepath.Join(folder, spec.TrialsFile)), -1)
	if len(keys) != 6 {
		t.Fatalf("%d keys for 6 trials", len(keys))
	}
	compareWithGolden(t, "plan.txt", string(hashes)+"\n"+strings.Join(keys, "\n")+"\n")
}

func TestGoldenHelp(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	help, _ := p.exec(0, "keepcut", "--help")
	commands, _ := p.exec(0, "keepcut", "__complete", "")
	for line := range strings.Lines(commands) {
		if command, _, found := strings.Cut(line, "\t"); found {
			text, _ := p.exec(0, "keepcut", command, "--help")
			help += "\n$ keepcut " + command + " --help\n" + text
		}
	}
	compareWithGolden(t, "help.txt", help)
}
