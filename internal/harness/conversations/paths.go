package conversations

import (
	"bytes"
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/git"
	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/base/plainjson"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A checkout is the user's repository. Its files show where the root of the repository is in other people's paths.
type checkout struct {
	root      string
	worktrees []string // root is one of them; the longest path is first
}

func newCheckout(root string) checkout {
	if root == "" {
		return checkout{}
	}
	worktrees, _ := git.Worktrees(root) // a folder that is not in git has no others
	worktrees = append(worktrees, root)
	resolved, err := filepath.EvalSymlinks(root)
	if err == nil {
		worktrees = append(worktrees, resolved)
	}
	slices.SortFunc(worktrees, func(a, b string) int { return len(b) - len(a) })
	return checkout{root: root, worktrees: worktrees}
}

// worktreeOf returns the innermost of the user's worktrees that holds a path, or "".
func (c checkout) worktreeOf(name string) string {
	for _, worktree := range c.worktrees {
		if _, inside := below(worktree, name); inside {
			return worktree
		}
	}
	return ""
}

func (c checkout) holds(folder string) bool { return c.worktreeOf(folder) != "" }

func (c checkout) has(name string) bool {
	_, err := os.Lstat(filepath.Join(c.root, name))
	return c.root != "" && err == nil
}

// relativize makes the paths in a conversation relative to the root of its repository. A path outside the repository stays absolute.
func (c checkout) relativize(t *trace.Trace) {
	folder := absolute("", t.Saved.Folder)
	var arguments []pathArgument
	for _, call := range t.Calls() {
		arguments = append(arguments, pathArguments(call, folder)...)
	}
	root := c.findRoot(folder, arguments)
	t.Saved.Folder = root
	for _, argument := range arguments {
		argument.replace(c.relative(root, argument.path))
	}
	for i := range t.Saved.Instructions {
		file := &t.Saved.Instructions[i]
		file.Path = c.relative(root, absolute(folder, file.Path))
		if file.OnDemand && !slices.Contains(t.Reached, file.Path) {
			t.Reached = append(t.Reached, file.Path)
		}
	}
}

// innerWorktree matches the folders in which CLIs and people keep worktrees inside a repository.
var innerWorktree = pattern.Lazy(`^(\.claude/worktrees|\.gemini/worktrees|\.worktrees)/[^/]+/`)

// relative returns a path from the root of whichever worktree holds it.
func (c checkout) relative(root, name string) string {
	rest, inside := below(root, name)
	if worktree := c.worktreeOf(name); worktree != "" && (!inside || len(worktree) > len(root)) {
		rest, inside = below(worktree, name)
	}
	if !inside {
		return name
	}
	if strings.HasPrefix(rest, ".") {
		return innerWorktree().ReplaceAllString(rest, "")
	}
	return rest
}

// maxWitnesses is how many of a conversation's paths are looked up to find its root.
const maxWitnesses = 40

// findRoot returns the root of the repository, for a conversation that started in folder. A log does not say whether folder is
// the root or lies below it. The root is taken to be the folder from which most of the conversation's paths exist in the checkout.
func (c checkout) findRoot(folder string, arguments []pathArgument) string {
	if worktree := c.worktreeOf(folder); worktree != "" {
		if rest, _ := below(worktree, folder); c.has(rest) && !innerWorktree().MatchString(rest+"/") {
			return worktree
		}
	}
	witnesses := arguments[:min(len(arguments), maxWitnesses)]
	best := folder
	start := folder
	if folder == "" && len(witnesses) > 0 { // the log does not say where it started
		start = witnesses[0].path
	}
	for parent := path.Dir(start); len(parent) > 1; parent = path.Dir(parent) {
		rest, _ := below(parent, folder)
		if c.has(rest) && c.countKnown(parent, witnesses) > c.countKnown(best, witnesses) {
			best = parent
		}
	}
	return best
}

// countKnown counts the paths that exist in the checkout if root is the root, and those whose folders do.
func (c checkout) countKnown(root string, witnesses []pathArgument) int {
	count := 0
	for _, witness := range witnesses {
		rest, inside := below(root, witness.path)
		if inside && c.has(rest) {
			count++
		}
		if inside && c.has(path.Dir(rest)) {
			count++
		}
	}
	return count
}

func hasDrive(name string) bool { return len(name) >= 2 && name[1] == ':' }

// absolute returns a path with slashes, resolved against folder. The paths may be those of Windows, on any system.
func absolute(folder, name string) string {
	if name == "" {
		return ""
	}
	name = strings.TrimPrefix(name, `\\?\`)
	if hasDrive(name) || hasDrive(folder) || strings.HasPrefix(name, `\\`) {
		name = strings.ReplaceAll(name, `\`, "/")
	}
	if hasDrive(folder) && len(name) > 2 && name[0] == '/' && name[2] == '/' { // Git Bash writes C:/a as /c/a
		name = name[1:2] + ":" + name[2:]
	}
	if hasDrive(name) || path.IsAbs(name) || strings.HasPrefix(name, "~/") {
		return path.Clean(name)
	}
	return path.Join(folder, name)
}

// below returns the path from folder to name, and whether name is folder or inside it. Windows ignores case.
func below(folder, name string) (string, bool) {
	if folder == "" || len(name) < len(folder) {
		return "", false
	}
	start := name[:len(folder)]
	if start != folder && (!hasDrive(folder) || !strings.EqualFold(start, folder)) {
		return "", false
	}
	if len(name) == len(folder) {
		return ".", true
	}
	return strings.CutPrefix(name[len(folder):], "/")
}

// A pathArgument is an argument of a call that names a file or a folder.
type pathArgument struct {
	call    *trace.Call
	key     string
	written json.RawMessage
	path    string // absolute
}

func pathArguments(call *trace.Call, folder string) []pathArgument {
	if call.Tool == trace.Bash || strings.HasPrefix(call.Tool, "mcp__") {
		return nil
	}
	var input map[string]json.RawMessage
	harness.DecodeLog(call.Input, &input)
	var arguments []pathArgument
	for _, key := range []string{"file_path", "notebook_path", "path", "move_to"} {
		var name string
		if input[key] != nil && json.Unmarshal(input[key], &name) == nil && name != "" {
			arguments = append(arguments, pathArgument{call: call, key: key, written: input[key], path: absolute(folder, name)})
		}
	}
	return arguments
}

// replace changes the argument and leaves the others as they were written, since graders match the text.
func (a pathArgument) replace(name string) {
	key := []byte(`"` + a.key + `":`)
	old := slices.Concat(key, a.written)
	if !bytes.Contains(a.call.Input, old) {
		var compact bytes.Buffer
		_ = json.Compact(&compact, a.call.Input) // the input has just been parsed
		a.call.Input = compact.Bytes()
	}
	a.call.Input = bytes.Replace(a.call.Input, old, slices.Concat(key, plainjson.Bytes(name)), 1)
}
