package findings_test

import (
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/tool/audit/findings"
)

func TestDuplicates(t *testing.T) {
	const rule = "Run the whole test suite before every commit, and fix whatever it reports.\n"
	const item = "- Pushes the branch alongside the pushes of the user\n"
	const command = "```sh\nmake format && make lint && make test\n```\n"
	tests := []struct {
		name  string
		files files
		want  []string
	}{
		{
			name:  "a sentence in two sections, wrapped differently",
			files: files{"CLAUDE.md": "# A\n" + rule + "# B\nOther.\n\n" + strings.Replace(rule, ", ", ",\n  ", 1)},
			want:  []string{"duplicate CLAUDE.md#b:6"},
		},
		{
			name:  "a short rule in two files, after front matter and with CRLF",
			files: files{"CLAUDE.md": "- Never commit to the main branch\n", "rules/git.md": "---\na: b\n---\nNever commit to the main branch\r\n"},
			want:  []string{"duplicate rules/git.md:4"},
		},
		{
			name:  "a whole section is one finding",
			files: files{"CLAUDE.md": "# A\n" + rule + "\n" + item + "# B\nOther.\n# A\n" + rule + "\n" + item},
			want:  []string{"duplicate CLAUDE.md#a-2:7"},
		},
		{
			name:  "a rule on demand repeats what is always sent",
			files: files{"CLAUDE.md": rule, "rules/go.md": "---\npaths: ['*.go']\n---\n" + rule},
			want:  []string{"duplicate rules/go.md:4"},
		},
		{name: "files of different harnesses", files: files{"CLAUDE.md": rule, "AGENTS.md": rule}},
		{name: "a skill stands alone", files: files{"CLAUDE.md": rule, "skills/a/SKILL.md": "---\ndescription: A\n---\n" + rule}},
		{name: "an item that is true of two things", files: files{"CLAUDE.md": "# A\n" + item + "# B\n" + item}},
		{name: "a command in two procedures", files: files{"CLAUDE.md": command, "rules/release.md": command}},
		{name: "a comment is not sent", files: files{"CLAUDE.md": rule + "\n<!--\n" + rule + "-->\n"}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			r := newRepository(t)
			r.write(test.files)
			expect(t, findings.FindDuplicates(r.instructions()), test.want...)
		})
	}
}
