package schema_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/schema"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/project/suite"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/store"
	"github.com/keepcut/keepcut/internal/tool/audit"
	"github.com/keepcut/keepcut/internal/tool/starter"
)

var update = flag.Bool("update", false, "rewrite the files under schemas/")

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func published(name string) string { return "../../../schemas/" + name + ".schema.json" }

func TestPublishedSchemasAreCurrent(t *testing.T) {
	for name, generate := range map[string]func() (*schema.Schema, error){
		"config":  config.JSONSchema,
		"case":    suite.JSONSchema,
		"graders": suite.RulesSchema,
		"result":  result.JSONSchema,
		"audit":   audit.JSONSchema,
	} {
		s, err := generate()
		if err != nil {
			t.Fatal(err)
		}
		want := must(schema.Marshal(s))
		if *update {
			if err := os.WriteFile(published(name), want, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got, _ := os.ReadFile(published(name)); !bytes.Equal(got, want) {
			t.Errorf("the %s schema is stale; run go test ./internal/base/schema -update", name)
		}
	}
}

// validator checks files against a published schema.
func validator(name string) func(file string, data []byte) error {
	var s schema.Schema
	must(0, json.Unmarshal(must(os.ReadFile(published(name))), &s))
	resolved := must(s.Resolve(nil))
	return func(file string, data []byte) error {
		doc := input.Parse(file, data)
		var v any
		must(0, doc.Faults.Err())
		must(0, json.Unmarshal(doc.Root.JSON(), &v))
		return resolved.Validate(v)
	}
}

func TestShippedFilesValidate(t *testing.T) {
	files := slices.Concat(
		must(txtar.ParseFile("../../tool/starter/demo/example.txtar")).Files,
		must(txtar.ParseFile("../../tool/starter/library.txtar")).Files,
	)
	files = append(files, txtar.File{Name: config.FileName, Data: []byte(starter.Config(registry.CLIs()[:1], registry.CLIs()))})
	for _, c := range starter.General() {
		files = append(files, txtar.File{Name: c.Name + ".yaml", Data: []byte(c.YAML())})
	}
	for _, glob := range []string{"*/keepcut.yaml", "*/*/*/case.yaml", "*/evals/cases.json"} {
		for _, name := range must(filepath.Glob("../../../examples/" + glob)) {
			files = append(files, txtar.File{Name: name, Data: must(os.ReadFile(name))})
		}
	}
	asConfig := validator("config")
	asCase := validator("case")
	for _, f := range files {
		validate := asCase
		if filepath.Base(f.Name) == config.FileName {
			validate = asConfig
		} else if filepath.Ext(f.Name) == ".md" || f.Name == "evals/graders.yaml" {
			continue
		}
		if err := validate(f.Name, f.Data); err != nil {
			t.Errorf("%s: %v", f.Name, err)
		}
	}
	if len(files) < 35 {
		t.Errorf("only %d files", len(files))
	}
}

// Whatever configuration or case the scripts give keepcut, and it accepts, the schema accepts too.
func TestSchemasAcceptWhatTheReadersDo(t *testing.T) {
	asConfig := validator("config")
	asCase := validator("case")
	checked := 0
	for _, script := range must(filepath.Glob("../../../e2e/testdata/script/*.txtar")) {
		archive := must(txtar.ParseFile(script))
		dir := t.TempDir()
		must(0, os.CopyFS(dir, must(txtar.FS(archive))))
		for _, f := range archive.Files {
			var err error
			switch path := filepath.Join(dir, f.Name); filepath.Base(path) {
			case config.FileName:
				if _, fault := config.Load(filepath.Dir(path)); fault == nil {
					err = asConfig(f.Name, f.Data)
					checked++
				}
			case "case.yaml":
				if s, fault := suite.Load([]string{path}); fault == nil && s.Warnings == nil {
					err = asCase(f.Name, f.Data)
					checked++
				}
			}
			if err != nil {
				t.Errorf("%s in %s: %v", f.Name, script, err)
			}
		}
	}
	if checked < 50 {
		t.Errorf("only %d files", checked)
	}
}

func TestFaultsDoNotValidate(t *testing.T) {
	for name, edits := range map[string][][3]string{
		"config": {
			{"budget_usd: 5", "usd", "us"},
			{"budget_usd: 5", "5", "five"},
			{"instructions: {split: item}", "item", "line"},
			{"arms: {a: {drop: x}}", "drop", "dorp"},
			{"env: {A: 1}", "1", "[1]"},
			{"guard: {rules: [nushell, {id: a, message: m, program: rm}]}", "program", "programs"},
			{"prices: {m: {input: 1, output: 2}}", ", output: 2", ""},
			{"probes: {timeout: 5m}", "5m", "soon"},
		},
		"case": {
			{"runs: 2", "2", "2.5"},
			{"execution: {prompt: p}", "prompt", "promt"},
			{"graders: [{type: regex, pattern: p}]", "regex", "regexp"},
			{"graders: [{type: regex, pattern: p, flags: i}]", "flags", "run"},
			{"graders: [{type: contract, every: a, after: {tool: b, stage: 1}}]", "stage", "stag"},
			{"graders: [{type: contract, once: a, key: b}]", "key", "allow"},
			{"fixture: [{type: file, path: a, executable: true}]", "true", "sure"},
			{"rehearsal: [{when: a, then: [{say: b}]}]", "say", "sya"},
		},
	} {
		validate := validator(name)
		for _, e := range edits {
			if err := validate("good.yaml", []byte(e[0])); err != nil {
				t.Errorf("%s: %v", e[0], err)
			}
			if bad := strings.Replace(e[0], e[1], e[2], 1); validate("bad.yaml", []byte(bad)) == nil {
				t.Errorf("%s validates", bad)
			}
		}
	}
}

func TestResults(t *testing.T) {
	validate := validator("result")
	for name, edits := range map[string]map[string]string{
		"run":      {`"trials"`: `"trails"`, `"pass":6`: `"pass":"6"`, `"outcome":"fail"`: `"outcome":"bad"`},
		"ablation": {`"certified":true,`: ``},
	} {
		doc := must(result.Build(must(store.Open("../../../e2e/testdata/stored/schema-1/" + name))))
		doc.Gate = &result.Gate{}
		good := string(must(json.Marshal(doc)))
		if err := validate("result.json", []byte(good)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		for from, to := range edits {
			if validate("result.json", []byte(strings.Replace(good, from, to, 1))) == nil {
				t.Errorf("%s validates with %s for %s", name, to, from)
			}
		}
	}
}

func TestAKeyCannotBeForgotten(t *testing.T) {
	b := schema.New()
	_, err := b.Finish("", b.Struct(struct {
		Untagged []input.Value `yaml:"a"`
		Misspelt input.Value   `yaml:"b" holds:"map:txet"`
	}{}))
	if err == nil || !strings.Contains(err.Error(), "Untagged needs a holds tag") || !strings.Contains(err.Error(), `"txet"`) {
		t.Errorf("got %v", err)
	}
}
