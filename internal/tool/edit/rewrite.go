package edit

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/base/plainjson"
	"github.com/keepcut/keepcut/internal/instruction/prune"
	"github.com/keepcut/keepcut/internal/spec"
)

// A rewrite replaces a selector with others, in the YAML that holds it. The rest of the file keeps its bytes.
type rewrite struct {
	selector spec.Selector
	texts    []string
	// line and column count from 1.
	line, column int
}

var placePattern = pattern.Lazy(`^(.+):([1-9]\d*):([1-9]\d*)$`)

// applyRewrites adds a change to the patch for each file that holds some of the selectors.
func applyRewrites(patch *prune.Patch, rewrites []rewrite) error {
	byFile := map[string][]rewrite{}
	for _, r := range rewrites {
		place := placePattern().FindStringSubmatch(r.selector.Where)
		if place == nil {
			return r.refusal()
		}
		r.line, _ = strconv.Atoi(place[2]) // the pattern admits only digits
		r.column, _ = strconv.Atoi(place[3])
		name, err := pathFrom(patch.Dir, place[1])
		if err != nil || !filepath.IsLocal(name) {
			return r.refusal()
		}
		byFile[name] = append(byFile[name], r)
	}
	for _, name := range slices.Sorted(maps.Keys(byFile)) {
		before, err := os.ReadFile(filepath.Join(patch.Dir, name))
		if err != nil {
			return err
		}
		after, err := rewriteAll(string(before), byFile[name])
		if err != nil {
			return err
		}
		patch.Replace(name, before, []byte(after))
	}
	return nil
}

// pathFrom returns the path from dir to a file, with links resolved.
func pathFrom(dir, name string) (string, error) {
	absolute, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(absolute)
	if err != nil {
		return "", err
	}
	return filepath.Rel(dir, resolved)
}

// rewriteAll works from the end of the text, so that earlier places stay true. A place that aliases share is rewritten once.
func rewriteAll(text string, rewrites []rewrite) (string, error) {
	slices.SortFunc(rewrites, func(a, b rewrite) int { return cmp.Or(b.line-a.line, b.column-a.column) })
	rewrites = slices.CompactFunc(rewrites, func(a, b rewrite) bool { return a.line == b.line && a.column == b.column })
	lines := strings.SplitAfter(text, "\n")
	for _, r := range rewrites {
		if r.line > len(lines) {
			return "", r.refusal()
		}
		rewritten, ok := r.apply(lines[r.line-1])
		if !ok {
			return "", r.refusal()
		}
		lines[r.line-1] = rewritten
	}
	return strings.Join(lines, ""), nil
}

// apply returns the selector's line as rewritten. It fails if the selector is written with escapes, or on several lines.
func (r rewrite) apply(line string) (string, bool) {
	characters := []rune(line)
	column := min(r.column-1, len(characters))
	head := string(characters[:column])
	rest := string(characters[column:])
	for _, quote := range []string{`"`, "'", ""} {
		tail, found := strings.CutPrefix(rest, quote+r.selector.Text+quote)
		if found {
			return head + r.replacement(head, strings.HasSuffix(line, "\r\n")) + tail, true
		}
	}
	return "", false
}

// replacement writes the new selectors in the style of their list. head is what precedes them on the line.
func (r rewrite) replacement(head string, isCRLF bool) string {
	var quoted []string
	for _, text := range r.texts {
		quoted = append(quoted, plainjson.String(text))
	}
	switch {
	case strings.TrimSpace(head) == "-" && isCRLF:
		return strings.Join(quoted, "\r\n"+head)
	case strings.TrimSpace(head) == "-":
		return strings.Join(quoted, "\n"+head)
	case len(quoted) > 1 && strings.HasSuffix(strings.TrimSpace(head), ":"):
		return "[" + strings.Join(quoted, ", ") + "]"
	}
	return strings.Join(quoted, ", ")
}

func (r rewrite) refusal() error {
	const format = "not moved: %s: cannot rewrite %q there; write it as a plain list item in a file of this project, or move the text by hand"
	return fmt.Errorf(format, r.selector.Where, r.selector.Text)
}
