package main

import (
	"fmt"
	"strings"

	"github.com/keepcut/keepcut/internal/base/term"
)

// textLimit is in bytes. GitHub drops a summary above 1 MiB.
const textLimit = 60_000

func (s step) result() string {
	switch {
	case s.skipped != "":
		return "not run: " + s.skipped
	case s.code == 0:
		return "passed"
	case s.code == exitFault:
		return "failed"
	case s.code == exitUsage:
		return "could not run"
	}
	return "incomplete"
}

// summary returns the job's summary in Markdown. The output of a step that failed is unfolded.
func summary(steps []step) string {
	var b strings.Builder
	b.WriteString("## keepcut\n\n| Step | Result |\n|---|---|\n")
	for _, s := range steps {
		result := s.result()
		if s.code != 0 {
			result = "**" + result + "**"
		}
		fmt.Fprintf(&b, "| %s | %s |\n", s.name, result)
	}
	for _, s := range steps {
		if s.markdown != "" {
			fmt.Fprintf(&b, "\n%s\n", s.markdown)
		}
	}
	for _, s := range steps {
		open := ""
		if s.code != 0 {
			open = " open"
		}
		if s.text != "" {
			fmt.Fprintf(&b, "\n<details%s><summary>%s: %s</summary>\n\n%s\n</details>\n", open, s.name, s.result(), fenced(s.text))
		}
	}
	return b.String()
}

// fenced returns a code block that nothing in text can close. A long text loses its middle.
func fenced(text string) string {
	if len(text) > textLimit {
		text = text[:textLimit/2] + "\n[the rest is in the job's log]\n" + text[len(text)-textLimit/2:]
	}
	text = strings.Trim(term.PlainLines(strings.ToValidUTF8(text, "")), "\n")
	longest := 2
	for _, run := range strings.FieldsFunc(text, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(run))
	}
	fence := strings.Repeat("`", longest+1)
	return fence + "text\n" + text + "\n" + fence + "\n"
}
