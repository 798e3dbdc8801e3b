package codex

import (
	"path"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/keepcut/keepcut/internal/instruction"
)

// A statement is the byte range of one part of a TOML file: a table header, a key with its value, a comment or a blank line.
type statement struct {
	start, end int
	isHeader   bool
}

func statements(data []byte) []statement {
	var all []statement
	var next statement
	for line := range strings.Lines(string(data)) {
		if next.start == next.end {
			next.isHeader = strings.HasPrefix(strings.TrimSpace(line), "[")
		}
		next.end += len(line)
		if toml.Unmarshal(data[next.start:next.end], &struct{}{}) != nil {
			continue // the value goes on in the next line
		}
		all = append(all, next)
		next = statement{start: next.end, end: next.end}
	}
	return all
}

// blocks returns each statement before the first table, and then each table as a whole.
func blocks(data []byte) []statement {
	var all []statement
	for _, s := range statements(data) {
		last := len(all) - 1
		if last >= 0 && all[last].isHeader && !s.isHeader {
			all[last].end = s.end
		} else {
			all = append(all, s)
		}
	}
	return all
}

// passages returns the parts of a config.toml that hold instructions, name a file of them, or declare a subagent.
func passages(data []byte) []instruction.Passage {
	var found []instruction.Passage
	for _, block := range blocks(data) {
		var part struct {
			Text   string `toml:"developer_instructions"`
			File   string `toml:"model_instructions_file"`
			Agents map[string]struct {
				Description string
				File        string `toml:"config_file"`
			}
		}
		err := toml.Unmarshal(data[block.start:block.end], &part)
		if err != nil || len(part.Agents) > 1 { // the [agents] table of limits, or several roles that cannot be removed separately
			continue
		}
		text := instruction.Passage{File: configFile, Start: block.start, End: block.end, Name: "developer_instructions", Text: part.Text}
		reference := instruction.Passage{File: configFile, Start: block.start, End: block.end}
		file := part.File
		for name, role := range part.Agents {
			text.Name = name
			text.Text = role.Description
			reference.OnDemand = true
			file = role.File
		}
		if text.Text != "" {
			found = append(found, text)
		}
		if file != "" && !path.IsAbs(file) {
			reference.Target = path.Join(stateDir, file)
			found = append(found, reference)
		}
	}
	return found
}
