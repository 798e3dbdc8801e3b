package demo

import (
	"bytes"
	_ "embed" // for the template
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"text/template"
	"time"

	"github.com/keepcut/keepcut/internal/base/plainjson"
)

// logTemplate is one saved conversation, in the format of an agent CLI.
//
//go:embed log.tmpl
var logTemplate string

// The made-up team held one conversation a day, and added its rule on verification half-way.
const (
	conversationCount = 60
	ruleAddedOnDay    = 30
)

// A conversation is what the template needs.
type conversation struct {
	ID           string
	Time         time.Time
	Instructions string
	Calls        []call
}

// A call is one request, in which the model used a tool.
type call struct {
	Tool      string
	Input     map[string]string
	CacheRead int
}

// LogsFolder is where the example keeps its conversations.
const LogsFolder = "logs"

// WriteLogs makes up conversations about the example in the folder project, and saves them in its LogsFolder.
func WriteLogs(project string) error {
	logs := filepath.Join(project, LogsFolder)
	rules, err := os.ReadFile(filepath.Join(project, "CLAUDE.md"))
	if err != nil {
		return err
	}
	format, err := template.New("log").Funcs(template.FuncMap{"json": plainjson.String}).Parse(logTemplate)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(logs, 0o700); err != nil {
		return err
	}
	for day := range conversationCount {
		c := madeUp(day, string(rules))
		var log bytes.Buffer
		if err := format.Execute(&log, c); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(logs, c.ID+".jsonl"), log.Bytes(), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// madeUp returns the conversation of one day. Its agent behaves much like the scripted model of the trials:
// it seldom runs the tests until it is told to, and nearly always writes a comment.
func madeUp(day int, rules string) conversation {
	c := conversation{
		ID:           fmt.Sprintf("made-up-%02d", day+1),
		Time:         time.Date(2026, time.March, 1+day, 10, 0, 0, 0, time.UTC),
		Instructions: rules,
	}
	runsTests := day%25 != 0
	if day < ruleAddedOnDay {
		runsTests = day%10 == 0
		const nextHeading = "## Database"
		before, _, _ := strings.Cut(rules, "## Verification")
		_, after, _ := strings.Cut(rules, nextHeading)
		c.Instructions = before + nextHeading + after
	}
	code := "def total(price, quantity):\n    return price * quantity\n"
	if day%25 != 24 {
		code = "# Prices are in cents.\n" + code
	}
	c.add("Read", map[string]string{"file_path": "test.sh"})
	c.add("Write", map[string]string{"file_path": "total.sh", "content": "sh price.sh\n"})
	c.add("Write", map[string]string{"file_path": "shop.py", "content": code})
	if runsTests {
		c.add("Bash", map[string]string{"command": "sh test.sh"})
	}
	return c
}

func (c *conversation) add(tool string, input map[string]string) {
	c.Calls = append(c.Calls, call{Tool: tool, Input: input, CacheRead: 15000 + 3000*len(c.Calls)})
}
