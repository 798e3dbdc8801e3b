package audit

import (
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/base/stats"
	"github.com/keepcut/keepcut/internal/base/term"
)

func graderWith(with, without stats.Count) Grader {
	return Grader{Name: "g", Guards: []string{"a.md"}, Rate: rateOf(plus(with, without)), With: rateOf(with), Without: rateOf(without)}
}

func TestWhatCountsShow(t *testing.T) {
	tests := map[string]struct {
		with, without stats.Count
		want          string
	}{
		"never followed, but too few to tell": {with: stats.Count{N: 15}},
		"never followed":                      {with: stats.Count{N: 16}, want: Ignored},
		"broken only before it existed":       {with: stats.Count{N: 2}, without: stats.Count{N: 200}},
		"rose, and is still ignored":          {stats.Count{K: 130, N: 1000}, stats.Count{N: 1000}, Ignored},
		"rose":                                {stats.Count{K: 24, N: 38}, stats.Count{K: 7, N: 81}, Rose},
		"fell":                                {stats.Count{K: 102, N: 129}, stats.Count{K: 100, N: 106}, Fell},
		"a difference that chance explains":   {with: stats.Count{K: 4, N: 5}, without: stats.Count{K: 2, N: 5}},
		"a real but slight difference":        {with: stats.Count{K: 9500, N: 10000}, without: stats.Count{K: 9000, N: 10000}},
	}
	for name, test := range tests {
		g := graderWith(test.with, test.without)
		got := ""
		if _, isIgnored := ignoredFinding(g); isIgnored {
			got = Ignored
		}
		for _, a := range shifts([]Grader{g}, []bool{true}) {
			got += a.Kind
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestManyFindingsOfOneKindLeaveRoomOnTheFirstScreen(t *testing.T) {
	var actions []ranked
	for i := range 30 {
		gone := Action{Kind: "gone", Unit: "a.md", Line: i, Detail: strings.Repeat("long ", 20), Next: "fix it"}
		actions = append(actions, ranked{gone, 100})
	}
	actions = append(actions, ranked{Action: Action{Kind: "scope", Unit: "b.md"}})
	actions = append(actions, ranked{Action: Action{Kind: Rose, Unit: "c.md", Grader: "g"}})
	doc := &Document{Actions: order(actions), Graders: []Grader{{Name: "g"}}}
	var out strings.Builder
	if err := Text(&out, term.Terminal{Width: 80}, doc); err != nil {
		t.Fatal(err)
	}
	screen, _, _ := strings.Cut(out.String(), "\nAlso worth")
	if strings.Count(screen, "\n") > screenLines || !strings.Contains(screen, "b.md") || !strings.Contains(screen, "c.md") {
		t.Errorf("the first screen is:\n%s", screen)
	}
	if got := strings.Count(out.String(), "gone: "); got != 30 {
		t.Errorf("%d of 30 findings were printed", got)
	}
}
