package opencode

import (
	"encoding/json"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/plainjson"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// patchTool is what GPT models get in place of write and edit.
const patchTool = "apply_patch"

type patchInput struct {
	Text string `json:"patchText"`
}

// A change is the input of a Write or an Edit.
type change struct {
	Path    string `json:"file_path"`
	Content string `json:"content,omitempty"`
	Old     string `json:"old_string,omitempty"`
	New     string `json:"new_string,omitempty"`
	All     bool   `json:"replace_all,omitempty"`
	MoveTo  string `json:"move_to,omitempty"`
	Delete  bool   `json:"delete,omitempty"`
}

// asPatch turns a script's Write or Edit into a patch.
func asPatch(call scripted.Call) scripted.Call {
	var c change
	_ = json.Unmarshal(call.Input, &c) // the CLI refuses a patch with no path
	body := "*** Add File: " + c.Path + "\n" + marked("+", c.Content)
	if call.Tool == trace.Edit {
		c.widen()
		body = "*** Update File: " + c.Path + "\n@@\n" + marked("-", c.Old) + marked("+", c.New)
	}
	return scripted.Call{Tool: patchTool, Input: plainjson.Bytes(patchInput{"*** Begin Patch\n" + body + "*** End Patch"})}
}

// widen makes an edit cover whole lines of its file, as a patch must.
func (c *change) widen() {
	data, _ := input.ReadBytes(c.Path) // without the file, the patch fails as the edit would
	text := string(data)
	first := strings.Index(text, c.Old)
	if first < 0 || c.Old == "" {
		return
	}
	last, count := first, 1
	if c.All {
		last = strings.LastIndex(text, c.Old)
		count = -1
	}
	end := last + len(c.Old)
	rest, _, _ := strings.Cut(text[end:], "\n")
	lines := text[strings.LastIndex(text[:first], "\n")+1 : end+len(rest)]
	c.Old, c.New = lines, strings.Replace(lines, c.Old, c.New, count)
}

// marked puts a mark at the start of each line of text.
func marked(mark, text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(mark + strings.TrimSuffix(line, "\n") + "\n")
	}
	return out.String()
}

// patchCalls returns a Write for each file that a patch adds, and an Edit for each other file.
func patchCalls(raw json.RawMessage) []trace.Call {
	var in patchInput
	_ = json.Unmarshal(raw, &in) // no text, no files
	var calls []trace.Call
	// Turn each "Move to" header into a line marked with >, so that it stays in its file's section.
	patch := strings.ReplaceAll("\n"+in.Text, "\n*** Move to: ", "\n>")
	sections := strings.Split(patch, "\n*** ")[1:]
	for _, section := range sections {
		header, body, _ := strings.Cut(section, "\n")
		action, path, ok := strings.Cut(header, " File: ")
		if !ok {
			continue
		}
		c := change{Path: strings.TrimSpace(path), Delete: action == "Delete"}
		var before, after []string
		for line := range strings.SplitSeq(body, "\n") {
			if line == "" {
				continue
			}
			mark, text := line[:1], line[1:]
			switch mark {
			case ">":
				c.MoveTo = text
			case "-":
				before = append(before, text)
			case "+":
				after = append(after, text)
			case " ":
				before = append(before, text)
				after = append(after, text)
			}
		}
		name := trace.Edit
		if action == "Add" {
			name = trace.Write
			c.Content = strings.Join(append(after, ""), "\n")
		} else {
			c.Old = strings.Join(before, "\n")
			c.New = strings.Join(after, "\n")
		}
		calls = append(calls, trace.Call{Tool: name, Input: plainjson.Bytes(c)})
	}
	return calls
}
