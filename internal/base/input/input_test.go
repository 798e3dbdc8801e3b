package input

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
)

type sample struct {
	Name  string            `yaml:"name"`
	Runs  int               `yaml:"runs"`
	On    bool              `yaml:"on"`
	Tags  []string          `yaml:"tags"`
	Env   map[string]string `yaml:"env"`
	Limit time.Duration     `yaml:"limit"`
}

func TestAllFaultsAtOnce(t *testing.T) {
	d := Parse("a.yaml", []byte("nmae: x\nruns: 2.7\non: \"true\"\nenv: [a]\nruns: 1\nlimit: -3\n"))
	d.Root.Decode(new(sample))
	want := `a.yaml:1:1: unknown key "nmae"; did you mean "name"?
a.yaml:2:7: found "2.7"; write a whole number here
a.yaml:3:5: found the text "true"; write true or false here
a.yaml:4:6: found a list; write a mapping of keys to values here
a.yaml:5:1: "runs" is already set on line 2; remove one
a.yaml:6:8: "-3" is not a time above zero; write seconds, or a duration such as 5m`
	if diff := cmp.Diff(want, fmt.Sprint(d.Faults.Err())); diff != "" {
		t.Error(diff)
	}
}

func inUTF16(s string) string {
	b := []byte{0xff, 0xfe}
	for _, u := range utf16.Encode([]rune(s)) {
		b = append(b, byte(u), byte(u>>8))
	}
	return string(b)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := sample{Name: "größe 😀\nzwei\n", Runs: 3, Tags: []string{"1.10"}, Limit: 90 * time.Second}
	for name, clean := range map[string]string{
		"a.yaml": "name: |\n  größe 😀\n  zwei\nruns: 3\ntags: 1.10\nlimit: 90\n",
		"a.json": "{\n\t\"name\": \"größe \\ud83d\\ude00\\nzwei\\n\",\n\t\"runs\": 3, \"tags\": [\"1.10\"], \"limit\": \"1m30s\"\n}\n",
		"a.md":   "---\nname: |\n  größe 😀\n  zwei\n<<: {runs: 3, name: other}\ntags: [1.10]\nlimit: 90s\n---\nbody\n",
	} {
		crlf := strings.ReplaceAll(clean, "\n", "\r\n")
		for _, text := range []string{clean, crlf, BOM + crlf, inUTF16(crlf), strings.ReplaceAll(clean, "\n", "\r")} {
			d := Parse(name, []byte(text))
			var got sample
			d.Root.Decode(&got)
			if diff := cmp.Diff(want, got); diff != "" || d.Faults != nil {
				t.Errorf("%s as %q: %v\n%s", name, text, d.Faults, diff)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	for _, tt := range []struct{ name, text, want string }{
		{"a.yaml", "a: 1\nname: caf\xe9\n", "a.yaml:2:10: this is not UTF-8"},
		{"a.yaml", "a:\n\tb: 1\n", "not tabs"},
		{"a.yaml", "a: Use when: x\n", "a.yaml:1:12: not valid YAML"},
		{"a.yaml", "a: 1\n---\nb: 2\n", "a second YAML document"},
		{"a.yaml", "a:\u00a0x\nb: 1\n", "a no-break space"},
		{"a.yaml", "a: 1\nb:\u00a0x\nc: 1\n", "a no-break space"},
		{"a.yaml", "```yaml\na: 1\n```\n", "a.yaml:1:1: the file is wrapped in a Markdown code fence"},
		{"a.json", "\n```json\n{}\n```\n", "a.json:2:1: the file is wrapped in a Markdown code fence"},
		{"a.yaml", bomb, "once aliases are expanded"},
		{"a.yaml", strings.Repeat("- a\n", MaxValues+1), "a.yaml:1:1: more than 200000 values"},
		{"a.yaml", strings.Repeat("-\u2028", MaxValues+1), "more than 200000 values"},
		{"a.yaml", strings.Repeat("a:\n", MaxValues+1), "more than 200000 values"},
		{"a.yaml", strings.Repeat("\n", MaxLines+1), "more than 200000 lines"},
		{"a.md", "---\na: [" + strings.Repeat("a,", MaxValues) + "]\n---\n", "more than 200000 values"},
		{"a.json", "[" + strings.Repeat("1,", MaxValues) + "1]", "more than 200000 values"},
		{"a.yaml", "a: &a [*a]\n", "nested more than"},
		{"a.json", strings.Repeat("[", 100) + strings.Repeat("]", 100), "nested more than"},
		{"a.json", "{\n  \"é\": 1,\n}", "a.json:3:1: not valid JSON"},
		{"a.json", "", "a.json:1:1: not valid JSON"},
	} {
		if got := fmt.Sprint(Parse(tt.name, []byte(tt.text)).Faults.Err()); !strings.Contains(got, tt.want) {
			t.Errorf("%.40q: got %s, want %s", tt.text, got, tt.want)
		}
	}
}

func TestLongTextsAreNotValues(t *testing.T) {
	long := strings.Repeat(`[a, \"b\"], `, MaxValues)
	for name, text := range map[string]string{"a.json": `{"name": "` + long + `"}`, "a.md": "---\nname: a\n---\n" + long} {
		if d := Parse(name, []byte(text)); d.Faults != nil || !d.Root.Key("name").Present() {
			t.Errorf("%s was not read: %v", name, d.Faults)
		}
	}
}

func TestJSONPlaces(t *testing.T) {
	d := Parse("a.json", []byte("{\"é\": [1,\n  {\"b\": true}]}"))
	if got := d.Root.Key("é").Items()[1].Key("b").Where(); got != "a.json:2:9" {
		t.Errorf("got %s", got)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("name: a\nenv: &e {a: b}\n<<: *e\n")
	f.Add(`{"tags": [1, null, {"a": "\u00e9"}]}`)
	f.Add("---\nruns: 1\n---\nbody")
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{"a.yaml", "a.json", "a.md"} {
			d := Parse(name, []byte(text))
			d.Root.Decode(new(sample))
			if out := d.Root.JSON(); !json.Valid(out) {
				t.Errorf("%s: not JSON: %s", name, out)
			}
			for _, fault := range d.Faults {
				if fault.Line < 1 || fault.Column < 1 {
					t.Errorf("no place: %v", fault)
				}
			}
		}
	})
}
