package suite

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestJSONCaseAndItsPluginPort(t *testing.T) {
	const jsonCase = `{"id": "tidy", "prompt": "Go.", "oracles": [{"type": "file-exists", "path": "a", "expect": true}]}`
	const port = "schema_version: '1.1'\nname: tidy\n" + aPrompt + aGrader
	for _, folder := range []string{"before", "written-after"} { // the order of reading does not matter
		s, err := load(t, files{"evals/" + folder + "/cases/old.json": jsonCase, "evals/tidy/case.yaml": port})
		if err != nil {
			t.Fatal(err)
		}
		places := map[string]string{}
		for _, c := range s.Cases {
			places[c.Name] = filepath.Base(c.Path)
		}
		same(t, map[string]string{"tidy": "tidy", "tidy.json": "old.json"}, places)
		if len(s.Warnings) != 1 || !strings.Contains(s.Warnings[0], `called "tidy.json" here`) {
			t.Errorf("warnings: %q", s.Warnings)
		}
	}

	_, err := load(t, files{"a.json": jsonCase, "b.json": jsonCase, "tidy/case.yaml": port})
	if err == nil || !strings.Contains(err.Error(), "also called") {
		t.Errorf("two JSON cases of one name: %v", err)
	}
}
