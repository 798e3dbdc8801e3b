package workspace

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/spec"
)

// Instruction files are never committed: git is told to ignore them. Every arm
// therefore has the same status and the same commit hashes, and no history holds
// text that an arm removed.

const gitSettings = `[user]
	name = Developer
	email = developer@example.com
[init]
	defaultBranch = main
[gc]
	auto = 0
[maintenance]
	auto = false
`

// fixedDates make a fixture's commits the same in every trial.
func fixedDates() Env {
	const date = "2025-01-06T09:00:00Z"
	return Env{"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
}

func (s *Slot) gitConfig() string { return filepath.Join(s.Home, ".gitconfig") }

// excludes returns the ignore patterns for an arm's files. It leaves out a file that the fixture (the case's setup steps)
// writes: that file is the same in every arm, so git may see it.
func excludes(files spec.Tree, fixture []spec.Step) []byte {
	written := map[string]bool{}
	for _, step := range fixture {
		written[step.Path] = true
	}
	var b []byte
	for _, p := range files.Paths() {
		if !written[p] {
			b = append(b, excludeLine(p)...)
		}
	}
	return b
}

var escapePattern = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `)

// excludeLine returns the ignore pattern for exactly one path.
func excludeLine(path string) string { return "/" + escapePattern.Replace(path) + "\n" }

// writeExcludes writes patterns into a git folder, or into a template for one.
func writeExcludes(gitDir string, patterns []byte) error {
	if err := os.MkdirAll(filepath.Join(gitDir, "info"), 0o755); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(gitDir, "hooks"), 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(gitDir, "info", "exclude"), patterns, 0o644)
}

// withTemplate returns env with a template for new repositories, which ignore the patterns.
func (s *Slot) withTemplate(env Env, patterns []byte) (Env, error) {
	dir := filepath.Join(s.Dir, "template")
	return env.With(Env{"GIT_TEMPLATE_DIR": dir}), writeExcludes(dir, patterns)
}

// A blankRepository is a copy of the .git folder that "git init" made in a slot, with the environment that it ran in.
type blankRepository struct {
	env     Env
	folders []string
	files   map[string][]byte
}

// initRepository makes the workspace a repository that ignores the patterns. The slot keeps what "git init" made, and writes it
// out for later trials, which is several times faster than running git.
func (s *Slot) initRepository(ctx context.Context, env Env, patterns []byte) error {
	gitDir := filepath.Join(s.Work, ".git")
	if s.blank.env != nil && maps.Equal(s.blank.env, env) {
		if err := s.blank.write(gitDir); err != nil {
			return err
		}
		return writeExcludes(gitDir, patterns)
	}
	templated, err := s.withTemplate(env, patterns)
	if err != nil {
		return err
	}
	if err := s.runStep(ctx, "git init", "git init -q", templated, 0); err != nil {
		return err
	}
	if blank, err := readBlankRepository(gitDir, env); err == nil { // otherwise the next trial runs git again
		s.blank = blank
	}
	return nil
}

func readBlankRepository(gitDir string, env Env) (blankRepository, error) {
	blank := blankRepository{env: env, files: map[string][]byte{}}
	err := fs.WalkDir(os.DirFS(gitDir), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if d.IsDir() {
			blank.folders = append(blank.folders, name)
			return nil
		}
		blank.files[name], err = os.ReadFile(filepath.Join(gitDir, name))
		return err
	})
	return blank, err
}

func (b blankRepository) write(gitDir string) error {
	for _, name := range b.folders {
		if err := os.MkdirAll(filepath.Join(gitDir, name), 0o777); err != nil {
			return err
		}
	}
	for name, data := range b.files {
		if err := os.WriteFile(filepath.Join(gitDir, name), data, 0o666); err != nil {
			return err
		}
	}
	return nil
}

var (
	// gitCommand matches a call of git in a script, and captures the arguments.
	gitCommand = pattern.Lazy(`(?:^|[\s;&|(])git[ \t]+([^\n;&|)]*)`)
	// initHere matches arguments that make the current folder a repository, such as "init -q -b main".
	initHere = pattern.Lazy(`^init(\s+(-q|--quiet|-q?b\s*\S+|--initial-branch[= ]\S+|\.|\d?>\s*\S*))*\s*$`)
)

// expectsRepository reports whether a fixture uses git without first making the
// workspace a repository itself.
func expectsRepository(fixture []spec.Step) bool {
	for _, step := range fixture {
		if step.Run == "" {
			continue
		}
		if m := gitCommand().FindStringSubmatch(step.Run); m != nil {
			return !initHere().MatchString(m[1])
		}
	}
	return false
}
