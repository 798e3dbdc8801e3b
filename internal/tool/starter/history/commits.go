package history

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/keepcut/keepcut/internal/base/git"
	"github.com/keepcut/keepcut/internal/base/pattern"
)

// The limits of a commit that makes a task.
const (
	minWords      = 12
	maxFiles      = 5
	minLines      = 4
	maxLines      = 200
	maxPatchBytes = 32 << 10
)

// maxCommits is how far back the log is read.
const maxCommits = 5000

// A commit is a change with one parent.
type commit struct {
	id, parent string
	// task is the message without its trailers.
	task  string
	files []changedFile
	// patch and rules are set only once the commit is a candidate. rules counts the rule graders that would apply.
	patch string
	rules int
}

// A changedFile has a path from the project's folder.
type changedFile struct {
	path string
	// status is git's letter: A, M or D.
	status string
	// isPlain means that the file is in the project, is no link and no submodule, and has a name that git does not quote.
	isPlain      bool
	isExecutable bool
	added        []string
}

var (
	trailer = pattern.Lazy(`(?im)^(?:[a-z]+(?:-[a-z]+)+: .*|(?:fixes|closes|refs|resolves):? #\d+|.{0,4}generated with .*|-{3,})$`)
	// leansOnContext matches a message that answers a review or another commit, which the agent cannot see.
	leansOnContext = pattern.Lazy(`(?i)\A(?:revert|fixup!|squash!|wip\b|bump|release|merge|chore\(deps)|` +
		`\A.*\b(?:review|feedback|comments|lint\w*|typos?|nits?)\b|\b(?:review (?:comment|feedback)|(?:previous|last) commit|bugbot|rebase)`)
	// squashed matches the list of commits that a squash merge leaves in its message.
	squashed      = pattern.Lazy(`(?m)^\* .*\n\n(?s:.*)^\* `)
	generatedPath = pattern.Lazy(`(?:^|/)(?:vendor|node_modules|dist|generated|__generated__)/|` +
		`(?:\.lock|-lock\.(?:json|yaml)|go\.sum|\.min\.\w+|\.pb\.\w+|_pb2\.py|[._]gen\.\w+|[._]generated\.\w+|\.snap)$`)
	testPath = pattern.Lazy(`(?:^|/)(?:tests?|__tests__|spec|testdata)/|(?:^|/)test_[^/]*$|[._](?:test|spec)\.\w+$|Tests?\.\w+$`)
)

func (f changedFile) isTest() bool { return testPath().MatchString(f.path) }

// isCode reports whether the file is neither a test nor prose.
func (f changedFile) isCode() bool {
	return !f.isTest() && !slices.Contains([]string{".md", ".mdx", ".rst", ".txt"}, path.Ext(f.path))
}

func (c commit) subject() string {
	subject, _, _ := strings.Cut(c.task, "\n")
	return subject
}

// editedCode returns the paths of the code that the commit changed, and neither created nor deleted.
func (c commit) editedCode() []string {
	var paths []string
	for _, f := range c.files {
		if f.isCode() && f.status == "M" {
			paths = append(paths, f.path)
		}
	}
	return paths
}

// readLog returns the commits with one parent that lead to HEAD, the newest first.
func readLog(dir string) ([]commit, error) {
	prefix, err := git.Output(dir, "rev-parse", "--show-prefix")
	if err != nil {
		return nil, err
	}
	log, err := git.Output(dir, "-c", "core.quotePath=false", "log", "--min-parents=1", "--max-parents=1", "--no-renames", "--no-relative",
		"--no-show-signature", "--no-color", "--raw", "--format=%x00%H %P%x00%B%x00", "-n", strconv.Itoa(maxCommits), "HEAD", "--")
	var commits []commit
	for fields := strings.Split(log, "\x00")[1:]; len(fields) >= 3; fields = fields[3:] {
		id, parent, _ := strings.Cut(fields[0], " ")
		message := strings.ReplaceAll(strings.ToValidUTF8(fields[1], ""), "\r", "")
		task := strings.TrimSpace(trailer().ReplaceAllString(message, ""))
		commits = append(commits, commit{id: id, parent: parent, task: task, files: parseRaw(fields[2], strings.TrimSuffix(prefix, "\n"))})
	}
	return commits, err
}

// parseRaw reads the lines of git log --raw, such as ":100644 100644 1a2b3c4 5d6e7f8 M\tmain.go".
func parseRaw(raw, prefix string) []changedFile {
	var files []changedFile
	for line := range strings.SplitSeq(strings.TrimSpace(raw), "\n") {
		about, name, _ := strings.Cut(line, "\t")
		words := strings.Fields(about)
		if len(words) != 5 {
			continue
		}
		name, isInside := strings.CutPrefix(name, prefix)
		isRegular := slices.Contains([]string{"100644", "100755", "000000"}, words[1])
		isPlain := isInside && isRegular && !strings.Contains(name, `"`)
		files = append(files, changedFile{path: name, status: words[4], isPlain: isPlain, isExecutable: words[1] == "100755"})
	}
	return files
}

// looksLikeTask judges a commit by its message and the names of its files.
func (c commit) looksLikeTask() bool {
	if len(strings.Fields(c.task)) < minWords || leansOnContext().MatchString(c.task) || squashed().MatchString(c.task) {
		return false
	}
	isUnfit := func(f changedFile) bool { return !f.isPlain || generatedPath().MatchString(f.path) }
	return len(c.files) <= maxFiles && len(c.editedCode()) > 0 && !slices.ContainsFunc(c.files, isUnfit)
}

// readPatch sets the commit's patch and each file's added lines. It reports whether the patch is small, and is all text.
func (c *commit) readPatch(dir string) (fits bool, err error) {
	c.patch, err = git.Output(dir, "-c", "core.quotePath=false", "diff-tree", "-p", "--relative", "--no-renames", c.parent, c.id)
	if err != nil || len(c.patch) > maxPatchBytes || !isText(c.patch) || strings.Contains(c.patch, "\nBinary files ") {
		return false, err
	}
	sections := strings.Split("\n"+c.patch, "\ndiff --git ")[1:]
	if len(sections) != len(c.files) {
		return false, nil
	}
	var lines, codeLines int
	for i, section := range sections {
		file := &c.files[i]
		_, hunks, _ := strings.Cut(section, "\n@@")
		changed := strings.Count(hunks, "\n+") + strings.Count(hunks, "\n-")
		lines += changed
		if file.isCode() {
			codeLines += changed
		}
		for line := range strings.SplitSeq(hunks, "\n") {
			if text, isAdded := strings.CutPrefix(line, "+"); isAdded {
				file.added = append(file.added, text)
			}
		}
	}
	return codeLines >= minLines && lines <= maxLines, nil
}

func isText(s string) bool { return strings.ToValidUTF8(s, "") == s && !strings.Contains(s, "\x00") }

// generatedMark matches the comment with which a generator heads its output.
var generatedMark = pattern.Lazy(`DO NOT EDIT|@generated|(?i)auto-?generated (?:file|by|code)`)

// readFiles returns the contents that the commit leaves in its files, by path. fits is false if one is generated or is not text.
func (c commit) readFiles(dir string) (contents map[string]string, fits bool, err error) {
	const headBytes = 500
	contents = map[string]string{}
	for _, f := range c.files {
		if f.status == "D" {
			continue
		}
		text, err := git.Output(dir, "cat-file", "blob", c.id+":./"+f.path)
		if err != nil || !isText(text) || generatedMark().MatchString(text[:min(headBytes, len(text))]) {
			return nil, false, err
		}
		contents[f.path] = text
	}
	return contents, true, nil
}
