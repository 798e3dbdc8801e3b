package report

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/renderer/html"
	"go.yaml.in/yaml/v4"
	"pgregory.net/rapid"

	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/store"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// awkward is text that some format would act on.
func awkward() *rapid.Generator[string] {
	piece := rapid.SampledFrom([]string{
		"@octocat",
		"#12",
		"GH-3",
		"a/b#4",
		"https://example.com",
		"www.example.com",
		"a@example.com",
		"[x](y)",
		"![x](y)",
		"<img src=x>",
		"</details>",
		"```",
		"````",
		"~~~",
		"|",
		`\`,
		"*",
		"_",
		"$x$",
		":tada:",
		"&amp;",
		"- ",
		"---",
		"1. ",
		"# ",
		"> ",
		"===",
		"\n",
		"\r",
		"\t",
		" ",
		"    ",
		"=1+1",
		"+1",
		"-1",
		";",
		",",
		`"`,
		"'",
		"]]>",
		"\x1b[31m",
		"\x00",
		"\u202e",
		"\u0085",
		"\ufffe",
		"\ufeff",
		"é",
		"x",
		"😀",
	})
	return rapid.Map(rapid.SliceOfN(piece, 1, 8), func(pieces []string) string { return strings.Join(pieces, "") })
}

const everything = "=1+1 @octocat <b>]]> \x1b[31m\x00\u202e\ufffe é"

// mixedRun has one trial of each outcome, of the six that were planned. Only the first has a cost.
func mixedRun(t *testing.T) (*store.Run, *result.Document) {
	t.Helper()
	row := spec.Row{Case: everything, Harness: "claude", Runs: 3}
	w, err := store.Create(t.TempDir(), spec.Plan{
		Schema: spec.Schema, Command: "run", Rehearsed: true, Rows: []spec.Row{row}, Arms: []spec.PlannedArm{{Name: "full"}, {Name: "bare"}},
	}, nil, redact.New())
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	for i, outcome := range []spec.Outcome{spec.Pass, spec.Error, spec.Fail, spec.Soft} {
		r := spec.Record{
			Order: spec.Order{ID: i + 1, Cell: row.Cell(w.Plan.Arms[i%2].Name), Repeat: i/2 + 1}, Outcome: outcome,
			Attempts: []spec.Attempt{{Summary: trace.Summary{End: trace.Completed}, Seconds: 1.25}},
			Findings: []spec.Finding{{Grader: everything, Outcome: outcome, Wanted: "a", Found: everything}},
		}
		if i == 0 {
			r.Attempts[0].Cost = new(0.0)
		}
		if err := w.Add(r); err != nil {
			t.Fatal(err)
		}
	}
	return built(t, w.Dir)
}

func built(t *testing.T, dir string) (*store.Run, *result.Document) {
	t.Helper()
	run, err := store.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	d, err := result.Build(run)
	if err != nil {
		t.Fatal(err)
	}
	return run, d
}

const firstRelease = "../../e2e/testdata/stored/schema-1/"

func printed(t rapid.TB, write func(io.Writer) error) string {
	t.Helper()
	var b strings.Builder
	if err := write(&b); err != nil {
		t.Fatal(err)
	}
	if i := strings.IndexFunc(
		b.String(),
		func(r rune) bool { return term.IsControl(r) && r != '\n' && r != '\t' },
	); i >= 0 ||
		!utf8.ValidString(b.String()) {
		t.Fatalf("a control character or a bad byte at %d in %q", i, b.String())
	}
	return b.String()
}

func TestJUnit(t *testing.T) {
	type counts struct{ Tests, Failures, Errors, Skipped int }
	for name, c := range map[string]struct {
		stored string
		edit   func(*result.Document)
		want   counts
	}{
		"soft, error and unfinished": {want: counts{5, 1, 3, 0}},
		"run":                        {stored: "run", want: counts{13, 6, 0, 0}},
		"gate passed":                {"run", func(d *result.Document) { d.Gate = &result.Gate{} }, counts{14, 6, 0, 0}},
		"gate failed": {
			"run", func(d *result.Document) { d.Gate = &result.Gate{Failed: true, Summary: everything} }, counts{14, 7, 0, 0},
		},
		"gate blind": {"run", func(d *result.Document) { d.Gate = &result.Gate{Blind: true} }, counts{14, 6, 1, 0}},
		"ablation":   {stored: "ablation", want: counts{4, 0, 0, 1}},
		"harmful and undecided": {"ablation", func(d *result.Document) {
			d.Units[0].Verdict = ablate.Harmful
			d.Units[1].Verdict = ablate.Undecided
		}, counts{4, 1, 1, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			run, d := mixedRun(t)
			if c.stored != "" {
				run, d = built(t, firstRelease+c.stored)
			}
			if c.edit != nil {
				c.edit(d)
			}
			text := printed(t, func(w io.Writer) error { return JUnit(w, run, d) })
			found := counts{
				strings.Count(text, "<testcase "),
				strings.Count(text, "<failure "),
				strings.Count(text, "<error "),
				strings.Count(text, "<skipped "),
			}
			var root junitStated
			if err := xml.Unmarshal([]byte(text), &root); err != nil {
				t.Fatal(err)
			}
			var sum counts
			for _, s := range root.Suites {
				sum = counts{sum.Tests + s.Tests, sum.Failures + s.Failures, sum.Errors + s.Errors, sum.Skipped + s.Skipped}
			}
			if found != c.want || sum != found || (counts{root.Tests, root.Failures, root.Errors, sum.Skipped}) != found ||
				!strings.Contains(text, "(rehearsed)") || strings.ContainsRune(text, utf8.RuneError) {
				t.Errorf("has %v, its suites say %v; want %v\n%s", found, sum, c.want, text)
			}
			lint := exec.Command(testkit.Need(t, "xmllint"), "--noout", "--nonet", "--schema", "testdata/junit.xsd", "-")
			lint.Stdin = strings.NewReader(text)
			if out, err := lint.CombinedOutput(); err != nil {
				t.Errorf("xmllint: %v\n%s", err, out)
			}
		})
	}
}

type junitStated struct {
	Tests    int           `xml:"tests,attr"`
	Failures int           `xml:"failures,attr"`
	Errors   int           `xml:"errors,attr"`
	Skipped  int           `xml:"skipped,attr"`
	Suites   []junitStated `xml:"testsuite"`
}

func TestCSV(t *testing.T) {
	run, d := mixedRun(t)
	rows, err := csv.NewReader(strings.NewReader(printed(t, func(w io.Writer) error { return CSV(w, run, d) }))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"trial": "1,2,3,4", "outcome": "pass,error,fail,soft", "cost_usd": "0,,,", "output_tokens": ",,,", "score": "1,,0,",
		"rehearsed": "true,true,true,true", "complete": "false,false,false,false",
	} {
		var got []string
		for _, row := range rows[1:] {
			got = append(got, row[slices.Index(rows[0], name)])
		}
		if strings.Join(got, ",") != want {
			t.Errorf("%s is %q; want %s", name, got, want)
		}
	}
	if name := rows[1][slices.Index(rows[0], "case")]; !strings.HasPrefix(name, "'=1+1") {
		t.Errorf("the case is %q", name)
	}
	for text, want := range map[string]string{
		"-1.5": "-1.5", "-1+2": "'-1+2", "-Inf": "'-Inf", "\t=A1": "' =A1", "\r=A1": `\r=A1`, "a;=A1": "a;'=A1", "a-b": "a-b",
	} {
		if got := csvText(text); got != want {
			t.Errorf("csvText(%q) = %q; want %q", text, got, want)
		}
	}
	if got := strings.Join(csvTokens(&trace.Usage{Input: 9, Lumped: trace.LumpedAll}), ","); got != ",,,,9" {
		t.Errorf("with only a total known, the tokens are %s", got)
	}
	formula := regexp.MustCompile(`(^|;)[\s"]*[=+@-]`)
	rapid.Check(t, func(t *rapid.T) {
		if got := csvText(awkward().Draw(t, "text")); formula.MatchString(got) && got != "-1" {
			t.Fatalf("%q is a formula", got)
		}
	})
}

func TestYAMLIsTheJSON(t *testing.T) {
	same := func(t rapid.TB, v any) {
		var got, want any
		text := printed(t, func(w io.Writer) error { return YAML(w, v) })
		if err := yaml.Unmarshal([]byte(text), &got); err != nil {
			t.Fatalf("%v\n%s", err, text)
		}
		for from, to := range map[*any]*any{&got: &got, &v: &want} {
			if data, err := json.Marshal(*from); err != nil || json.Unmarshal(data, to) != nil {
				t.Fatal(err)
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatal(diff)
		}
	}
	_, mixed := mixedRun(t)
	_, ablation := built(t, firstRelease+"ablation")
	same(t, []any{mixed, ablation, [][]int{{}, {1, 2}}, map[string]int{}})
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(awkward(), rapid.String()).Draw(t, "text")
		same(t, map[string][]string{clip(text, 60): {text}})
	})
	// The library reads YAML 1.2, to which most of these are strings anyway.
	for _, text := range []string{"off", "No", "y", "NULL", "~", "1e3", "2026-01-01", "1:30", "0o7", "1_000", ".inf", "=", "<<", ""} {
		if got := yamlScalar(text); got != `"`+text+`"` {
			t.Errorf("%q is written as %s", text, got)
		}
	}
	if got := printed(t, func(w io.Writer) error { return YAML(w, []float64{1e-7}) }); got != "- 1.0e-7\n" {
		t.Errorf("a small number is written as %s", got)
	}
}

// rendered returns the tags of a comment as GitHub's dialect makes them, and its text outside code.
func rendered(t rapid.TB, d *result.Document) (tags []string, prose string) {
	source := []byte(printed(t, func(w io.Writer) error { return Markdown(w, d) }))
	if len(source) > commentBytes {
		t.Fatalf("the comment has %d bytes", len(source))
	}
	var b bytes.Buffer
	tree := parser.New(parser.WithExtensions(extension.NewGFMParser())).Parse(source)
	if err := html.New(html.WithUnsafe(), html.WithExtensions(extension.NewGFMHTMLRenderer())).Render(&b, source, tree); err != nil {
		t.Fatal(err)
	}
	tag := regexp.MustCompile(`<[^>]*>`)
	return tag.FindAllString(
			b.String(),
			-1,
		), tag.ReplaceAllString(
			regexp.MustCompile(`(?s)<pre>.*?</pre>`).ReplaceAllString(b.String(), ""),
			" ",
		)
}

// Whatever the data, a comment has the same tags, and nothing that GitHub would link.
func TestMarkdownKeepsDataAsText(t *testing.T) {
	_, run := mixedRun(t)
	_, ablation := built(t, firstRelease+"ablation")
	with := func(text string) []*result.Document {
		run.Label = text
		run.Notes = []string{text}
		run.Problems[0].Found = text
		run.Comparisons[0].Case = text
		run.Gate = &result.Gate{Summary: "A " + text + " z.", Uncovered: []string{text}}
		ablation.Units[0].ID = text
		ablation.Units[0].Reason = text
		ablation.Diff = "+x\n" + text
		return []*result.Document{run, ablation}
	}
	var want [][]string
	for _, d := range with("plain") {
		tags, _ := rendered(t, d)
		want = append(want, tags)
	}
	linked := regexp.MustCompile(`@\w|#\d|GH-\d|:tada:`)
	rapid.Check(t, func(t *rapid.T) {
		for i, d := range with(awkward().Draw(t, "text") + "x") {
			tags, prose := rendered(t, d)
			if diff := cmp.Diff(want[i], tags); diff != "" || linked.MatchString(prose) {
				t.Fatalf("%s\n%s", diff, prose)
			}
		}
	})
}

func TestMarkdownFitsAComment(t *testing.T) {
	for _, name := range []string{"short", strings.Repeat("@`", 3000)} {
		_, run := mixedRun(t)
		_, ablation := built(t, firstRelease+"ablation")
		run.Gate = &result.Gate{Summary: name}
		for i := range 1500 {
			id := fmt.Sprint(i, name)
			c := run.Comparisons[0]
			c.Case, c.Reading = id, result.Better
			if i == 1499 {
				c.Case = "the one that is worse"
				c.Reading = result.Worse
			}
			if len(name) > 100 && i > 40 && i < 1499 {
				continue
			}
			cell := spec.Cell{Case: id, Arm: "full", Harness: "claude"}
			run.Comparisons = append(run.Comparisons, c)
			run.Cells = append(run.Cells, result.Cell{Cell: cell})
			run.Problems = append(run.Problems, result.Problem{Cell: cell, Found: name})
			run.Notes = append(run.Notes, id)
			run.Gate.Uncovered = append(run.Gate.Uncovered, id)
			ablation.Units = append(ablation.Units, ablate.Ruling{ID: id, Verdict: ablate.Cut, Reason: id})
			ablation.Covered = append(ablation.Covered, ablate.Coverage{Case: id})
			ablation.Diff += strings.Repeat("-"+id+"\n", 10)
		}
		for d, wanted := range map[*result.Document][]string{
			run:      {"Rehearsed", "Incomplete: 4 of the 6", "no case guards", "the one that is worse", "Left out:"},
			ablation: {"Rehearsed", "Certified", "Left out:", "keepcut prune"},
		} {
			tags, prose := rendered(t, d)
			all := strings.Join(tags, "")
			if strings.Count(all, "<details>") != strings.Count(all, "</details>") {
				t.Error("a fold is not closed")
			}
			for _, text := range wanted {
				if !strings.Contains(prose, text) {
					t.Errorf("a large %s lacks %q", d.Command, text)
				}
			}
		}
	}
}
