package findings

import (
	"path"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/pattern"
)

// A name is something that a repository can have.
type name struct {
	// kind is aPath, anIdentifier, or the kind of a runner's tasks, such as "make target".
	kind string
	text string
}

const (
	aPath        = "path"
	anIdentifier = "identifier"
)

// A mention is a name in code markup.
type mention struct {
	name
	snippet snippet
	block   *block
}

var (
	pathPattern = pattern.Lazy(`^[\w.@+\[\]-]+(/[\w.@+\[\]-]+)*/?$`)
	// placeSuffix matches what may follow a file's path: a line, a function or an anchor.
	placeSuffix = pattern.Lazy(`(:+[\w.:,-]+(\(\))?|#[\w-]+)$`)
	// identifierPattern matches Name, pkg.Name and Name(args).
	identifierPattern = pattern.Lazy(`^(?:\w+(?:\.|::))*([A-Za-z_]\w{4,})(?:\(.*\))?$`)
	// compound matches camelCase and snake_case. A plain word could mean anything.
	compound = pattern.Lazy(`[a-z0-9][A-Z]|[A-Za-z0-9]_[A-Za-z0-9]`)
)

// mentions returns the names in a document's code markup. Code blocks in a programming language
// are examples that may name anything, so they are left out.
func (d document) mentions() []mention {
	var mentions []mention
	for i := range d.blocks {
		b := &d.blocks[i]
		if b.isCode && !b.isShell() {
			continue
		}
		for _, s := range b.code {
			for _, n := range namesIn(s.text, b.isCode) {
				mentions = append(mentions, mention{name: n, snippet: s, block: b})
			}
		}
	}
	return mentions
}

func namesIn(code string, isBlock bool) []name {
	names := tasksIn(code)
	words := strings.Fields(code)
	for _, word := range words {
		word = placeSuffix().ReplaceAllString(strings.Trim(word, `"'(),;`), "")
		// A file's name without a folder counts only if it is the whole of a code span.
		isAlone := len(words) == 1 && !isBlock
		isPath := strings.Contains(word, "/") || isAlone && path.Ext(word) != ""
		if isPath && pathPattern().MatchString(word) && path.Clean(word) != "." {
			names = append(names, name{kind: aPath, text: word})
		}
	}
	if match := identifierPattern().FindStringSubmatch(code); match != nil && !isBlock && compound().MatchString(match[1]) {
		names = append(names, name{kind: anIdentifier, text: match[1]})
	}
	return names
}

// A fileTree indexes files and their folders by their last element, so that a partial path can be looked up.
type fileTree map[string][]string

func newFileTree(files []string) fileTree {
	tree := fileTree{}
	seen := map[string]bool{}
	for _, file := range files {
		for p := file; p != "." && p != "/" && !seen[p]; p = path.Dir(p) {
			seen[p] = true
			tree[path.Base(p)] = append(tree[path.Base(p)], p)
		}
	}
	return tree
}

// resolve returns what a path may mean in a file of the folder dir: the path from dir,
// else the path from the top, else every path that ends with it.
func (t fileTree) resolve(written, dir string) []string {
	written = path.Clean(written)
	candidates := t[path.Base(written)]
	for _, exact := range []string{path.Join(dir, written), written} {
		if slices.Contains(candidates, exact) {
			return []string{exact}
		}
	}
	var matches []string
	for _, p := range candidates {
		if strings.HasSuffix(p, "/"+written) {
			matches = append(matches, p)
		}
	}
	return matches
}
