package grade

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/base/plainjson"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// maxSearchBytes limits the text that a pattern searches. A search needs four bytes of memory for each character.
const maxSearchBytes = 32 << 20

func (c check) regex(r spec.Regex) spec.Finding {
	matches := describeRange(r.Count, "match", "matches")
	wanted := fmt.Sprintf("%s of /%s/%s in %s", matches, r.Pattern, r.Flags, describeTarget(r.Target, r.Path))
	if r.Target == spec.TargetAdded {
		return c.regexOnAdded(r, wanted)
	}
	text, unseen, err := c.target(r.Target, r.Path)
	if err != nil {
		return unreadable(wanted, err)
	}
	f, _ := c.search(r, wanted, text, unseen)
	return f
}

// search grades the matches of r in text. It also returns the first match, or nil. unseen says why text may be incomplete, or is "".
func (c check) search(r spec.Regex, wanted, text, unseen string) (spec.Finding, *pattern.Match) {
	if len(text) > maxSearchBytes {
		found := fmt.Sprintf("a text larger than the limit of %d MiB", maxSearchBytes>>20)
		return spec.Finding{Outcome: spec.Soft, Wanted: wanted, Found: found}, nil
	}
	n, first, err := c.find(r.Pattern, r.Flags, text, max(r.Count.Min, r.Count.Max+1))
	if err != nil {
		return errorFinding(wanted, err), nil
	}
	if n == 0 {
		return gradeCount(wanted, "no match in "+c.head(text), r.Count, n, unseen), nil
	}
	found := count(n, "match", "matches")
	if n > r.Count.Max {
		found = "at least " + found
	}
	// Quote the match only if it survives redaction of the whole text: it may be part of a secret.
	if strings.Contains(c.Hide(text), first.Text) {
		found += ": " + c.head(first.Text)
	}
	return gradeCount(wanted, found, r.Count, n, unseen), &first
}

// describeTarget names a grader's target in a finding.
func describeTarget(target, path string) string {
	return map[string]string{
		spec.TargetReply: "the reply", spec.TargetTrace: "the trace", spec.TargetFiles: "the list of created files",
		spec.TargetDiff: "the diff", spec.TargetMockCalls: "the calls of mocks", spec.TargetFile: path,
		spec.TargetAdded: "the lines added to " + cmp.Or(path, "any file"),
	}[target]
}

// target returns the text that a grader looks at. unseen says why the text may be incomplete,
// or is "". The function unreadable turns the error into a finding.
func (c check) target(target, path string) (text, unseen string, err error) {
	switch target {
	case spec.TargetTrace:
		text, unseen = c.stream()
	case spec.TargetFiles:
		text = strings.Join(c.created(), "\n")
		unseen = unreadableFolder(c.Changes)
	case spec.TargetDiff:
		text, unseen = Diff(c.Changes)
	case spec.TargetAdded:
		var files []addedFile
		files, unseen = c.addedFiles(path)
		text = joinAdded(files)
	case spec.TargetFile:
		text, err = c.read(path)
	case spec.TargetMockCalls:
		if c.Trace.Mocked == nil {
			return "", "", errors.New("no mock was active")
		}
		text = c.Trace.Mocked.Lines
	default:
		text = c.Trace.Reply
	}
	if c.redacted(text) {
		err = errRedacted
	}
	return text, unseen, err
}

// Diff returns changes as a unified diff and, if it is incomplete, the reason.
func Diff(changes []spec.Change) (diff, incomplete string) {
	var b strings.Builder
	for _, c := range changes {
		from, to := "a/"+c.Path, "b/"+c.Path
		switch c.Kind {
		case spec.Created:
			from = "/dev/null"
		case spec.Deleted:
			to = "/dev/null"
		}
		switch {
		case c.Kind == spec.Unreadable, c.Opaque && c.Omitted:
		case c.Opaque:
			fmt.Fprintf(&b, "Binary files %s and %s differ\n", from, to)
		case c.Omitted || string(c.Before) == string(c.After):
			fmt.Fprintf(&b, "--- %s\n+++ %s\n", from, to)
			if c.Omitted {
				incomplete = c.Path + " is too large for the diff, or cannot be read"
			}
		default:
			b.WriteString(udiff.Unified(from, to, string(c.Before), string(c.After)))
		}
	}
	return b.String(), cmp.Or(unreadableFolder(changes), incomplete)
}

// streamJSON returns a trace in Claude Code's stream-json format, which patterns on the trace are
// written against. unseen says why the trace may be incomplete, or is "".
func streamJSON(t *trace.Trace) (text, unseen string) {
	if len(t.Gaps) > 0 {
		unseen = t.Gaps[0].Reason
	}
	if t.Lines != "" {
		return t.Lines, unseen
	}
	type block struct {
		Type    string          `json:"type"`
		Text    string          `json:"text,omitempty"`
		Name    string          `json:"name,omitempty"`
		Input   json.RawMessage `json:"input,omitempty"`
		Content string          `json:"content,omitempty"`
		IsError bool            `json:"is_error,omitempty"`
	}
	type message struct {
		Content []block `json:"content"`
	}
	var b strings.Builder
	encoder := plainjson.NewEncoder(&b)
	put := func(kind string, content block) {
		_ = encoder.Encode(struct { // parsers keep only valid JSON as input
			Type    string  `json:"type"`
			Message message `json:"message"`
		}{kind, message{[]block{content}}})
	}
	for _, e := range t.Events {
		switch {
		case e.Kind == trace.Text:
			put("assistant", block{Type: "text", Text: e.Text})
		case e.Call != nil:
			put("assistant", block{Type: "tool_use", Name: e.Call.Tool, Input: e.Call.Input})
			if r := e.Call.Result; r != nil {
				put("user", block{Type: "tool_result", Content: r.Text, IsError: r.Status != trace.OK})
			}
		}
	}
	return b.String(), unseen
}

// ErrUnknown is what Evidence.Files returns for a path whose state is not known.
var ErrUnknown = errors.New("the state of that file was not stored")

// unreadable is the finding for a file that a grader needs and cannot read.
func unreadable(wanted string, err error) spec.Finding {
	f := spec.Finding{Outcome: spec.Fail, Wanted: wanted, Found: err.Error()}
	if pe, ok := errors.AsType[*fs.PathError](err); ok {
		f.Found = pe.Err.Error()
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		f.Found = "no such file"
	case errors.Is(err, ErrUnknown), errors.Is(err, errRedacted):
		return unstored(wanted, f.Found)
	case errors.Is(err, errTooLarge), errors.Is(err, fs.ErrPermission):
		f.Outcome = spec.Soft
	}
	return f
}
