package term

import "testing"

func TestMarkdownText(t *testing.T) {
	for text, want := range map[string]string{
		"@ann #12 GH-3":       `\@&#8203;ann \#&#8203;12 G&#8203;H-3`,
		"a :tada: b":          `a :&#8203;tada:&#8203; b`,
		"http://x.y www.x.y":  `http\://x.y www\.x.y`,
		"- a":                 `\- a`,
		"12) *a*":             `12\) \*a\*`,
		"-12":                 "-12",
		"(-82 to +42)":        "(-82 to +42)",
		"3 +2 soft":           "3 +2 soft",
		"1.50":                "1.50",
		"org/café-4.5-mini:0": "org/café-4.5-mini:0",
	} {
		if line, cell := MarkdownText(text), MarkdownCell(text); line != want || cell != want {
			t.Errorf("%q: got %q and %q, want %q", text, line, cell, want)
		}
	}
	for _, name := range []string{"ollama:llama3:8b", "fix-gh-12"} {
		if got := MarkdownCell(name); got != name {
			t.Errorf("%q became %q", name, got)
		}
	}
}
