package findings

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/lists"
	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/base/shell"
	"github.com/keepcut/keepcut/internal/base/stats"
	"github.com/keepcut/keepcut/internal/base/tokens"
)

// fewestTokensSaved is the saving in a request below which a unit is not worth a file of its own.
const fewestTokensSaved = 25

// A subject is the one folder or kind of file that a unit is about. The zero subject means that there is none.
type subject struct {
	glob string
	// literal is the part of the glob that a shell command would contain.
	literal string
}

// kindPattern matches a kind of file, such as *.sql or **/*_test.go, and captures the ending.
var kindPattern = pattern.Lazy(`^(?:\*\*/)?\*([\w.-]*\.\w+)$|^(\.[a-z]{2,6})$`)

// subjectOf returns what a unit is about. All the paths that the unit names must lie in one folder, or be of one kind.
// A heading must name that folder or kind too, or the unit must keep returning to it: a single path is often only an example.
func subjectOf(unit document, tree fileTree, files []string) subject {
	var paths, endings []string
	discussed := map[string]bool{} // the paths that are not part of a command
	for _, m := range unit.mentions() {
		// A document is named to be read, and is not what the unit is about.
		matches := tree.resolve(m.text, ".")
		if m.kind != aPath || len(matches) != 1 || isProse(m.text) {
			continue
		}
		paths = append(paths, matches[0])
		if !m.block.isCode && !strings.Contains(m.snippet.text, " ") {
			discussed[matches[0]] = true
		}
	}
	for _, b := range unit.blocks {
		for _, s := range b.code {
			if match := kindPattern().FindStringSubmatch(s.text); match != nil {
				endings = append(endings, match[1]+match[2])
			} else if folder, _, isGlob := strings.Cut(s.text, "/*"); isGlob {
				paths = append(paths, tree.resolve(folder, ".")...)
			}
		}
	}
	heading := strings.ToLower(unit.blocks[0].heading)
	if folder := commonFolder(paths, files); folder != "." && len(endings) == 0 && !addressesCallers(unit, folder) {
		if len(discussed) >= 3 || headingNames(heading, path.Base(folder)) || isOpening(unit, folder+"/") {
			return subject{glob: folder + "/**", literal: folder}
		}
	}
	if len(lists.Distinct(endings)) != 1 {
		return subject{}
	}
	ending := endings[0]
	isOfKind := func(p string) bool { return strings.HasSuffix(p, ending) && path.Base(p) != ending }
	isOther := func(p string) bool { return !isOfKind(p) }
	if !slices.ContainsFunc(files, isOfKind) || slices.ContainsFunc(paths, isOther) {
		return subject{}
	}
	if len(endings)+len(discussed) >= 3 || headingNames(heading, path.Ext(ending)[1:]) || isOpening(unit, ending) {
		return subject{glob: "**/*" + ending, literal: ending}
	}
	return subject{}
}

// addressesCallers reports whether a unit calls into a folder's package from outside, as logging.Debug(ctx) does.
// Such a unit is needed wherever the package is used.
func addressesCallers(unit document, folder string) bool {
	call := regexp.MustCompile(`\b` + regexp.QuoteMeta(path.Base(folder)) + `(\.|::)[\w/]+\(`)
	return slices.ContainsFunc(unit.blocks, func(b block) bool { return call.MatchString(b.text) })
}

// headingNames reports whether a heading has a word, in the singular or the plural.
func headingNames(heading, word string) bool {
	singular := strings.TrimSuffix(strings.ToLower(word), "s")
	return regexp.MustCompile(`\b` + regexp.QuoteMeta(singular) + `s?\b`).MatchString(heading)
}

// isOpening reports whether a unit opens by limiting itself to some files, as in "When you edit `web/`, ...".
func isOpening(unit document, files string) bool {
	opening := regexp.MustCompile("^(?i:when|in|for|under|inside|files|all|every)\\b[^.,`]*`[^`]*" + regexp.QuoteMeta(files))
	i := slices.IndexFunc(unit.blocks, func(b block) bool { return !b.isHeading })
	return i >= 0 && opening.MatchString(unit.blocks[i].text)
}

// commonFolder returns the deepest folder that holds all the paths, or ".". files are the repository's, sorted.
func commonFolder(paths, files []string) string {
	if len(paths) == 0 {
		return "."
	}
	folder := paths[0]
	if _, isFile := slices.BinarySearch(files, folder); isFile {
		folder = path.Dir(folder)
	}
	for _, p := range paths {
		for folder != "." && !strings.HasPrefix(p+"/", folder+"/") {
			folder = path.Dir(folder)
		}
	}
	return folder
}

func (s subject) isTouchedBy(a activity) bool {
	return s.glob != "" && (a.opened(s.glob) || a.hasCommandWith(s.literal))
}

// isTooWide reports whether the counts show that most conversations never touch the unit's subject.
func (u *unitUsage) isTooWide() bool {
	if u.subject.glob == "" || u.hadAlways < fewestConversations {
		return false
	}
	return stats.Wilson(stats.Count{K: u.touched, N: u.hadAlways}).High < 0.5 && u.tokensSaved() >= fewestTokensSaved
}

// tokensSaved returns the unit's tokens, times the share of conversations that would not load the unit.
func (u *unitUsage) tokensSaved() int {
	return tokens.Count(string(u.unit.Text())) * (u.hadAlways - u.touched) / u.hadAlways
}

func (u *unitUsage) tooWide() Finding {
	f := u.finding(Scope)
	f.Glob = u.subject.glob
	f.Tokens = u.tokensSaved()
	f.Detail = fmt.Sprintf("it is about `%s`, which %d of %d conversations touched; loading it only there saves about %d tokens a request",
		f.Glob, u.touched, u.hadAlways, f.Tokens)
	f.Next = fmt.Sprintf("unless it tells other code how to use those files, run `%s`",
		shell.Quote("keepcut", "prune", "--move", f.Unit, "--paths", f.Glob))
	return f
}
