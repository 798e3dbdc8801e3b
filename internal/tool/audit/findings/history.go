package findings

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/keepcut/keepcut/internal/base/git"
	"github.com/keepcut/keepcut/internal/base/pattern"
)

// A history answers questions about the commits that lead to HEAD. It reads each version of a file once.
type history struct {
	top string
	// wanted holds the identifiers and tasks that will be asked about.
	wanted map[name]bool
	// defined maps a file's object to the wanted names that the file defines.
	defined map[string][]name
	// outdated maps a commit to those of its files that HEAD has changed or lacks.
	outdated map[string][]git.Entry
}

// A change is one commit's edit of one file. An object is all zeros where the file is absent.
type change struct {
	commit        string
	path          string
	before, after string
}

func isAbsent(object string) bool { return strings.Trim(object, "0") == "" }

// changes runs a git command that prints raw differences, each commit's after its id.
func (h *history) changes(command string, args ...string) ([]change, error) {
	options := []string{"--literal-pathspecs", command, "--raw", "-r", "-z", "--no-abbrev", "--no-renames", "--no-textconv", "--format=%H"}
	out, err := git.Output(h.top, slices.Concat([]string{"-c", "log.showSignature=false", "-c", "log.follow=false"}, options, args)...)
	var changes []change
	var commit string
	records := strings.Split(out, "\x00")
	for i := 0; i+1 < len(records); i++ {
		fields := strings.Fields(records[i]) // a commit's id, or two modes, two objects and a status
		if len(fields) == 1 {
			commit = fields[0]
		} else if len(fields) == 5 {
			i++
			changes = append(changes, change{commit: commit, path: records[i], before: fields[2], after: fields[3]})
		}
	}
	return changes, err
}

// deletions returns every deletion of a file, the latest first.
func (h *history) deletions() ([]change, error) {
	return h.changes("log", "--diff-filter=D", "HEAD", "--")
}

var blameHeader = pattern.Lazy(`^([0-9a-f]{40,64}) \d+ \d+`)

// blame maps the text of some lines of a file, without spacing, to the commit that wrote each.
// A line that was only moved or indented keeps its commit. A line that HEAD lacks is left out.
func (h *history) blame(file string, lines map[string]bool) (map[string]string, error) {
	committed, err := git.Output(h.top, "cat-file", "blob", "HEAD:"+file)
	if err != nil {
		return nil, nil // the file is not committed
	}
	var ranges []string
	for i, line := range strings.Split(committed, "\n") {
		if lines[withoutSpacing(line)] {
			ranges = append(ranges, "-L"+strconv.Itoa(i+1)+",+1")
		}
	}
	if len(ranges) == 0 {
		return nil, nil
	}
	options := []string{"blame", "--porcelain", "--no-textconv", "-w", "-C"}
	out, err := git.Output(h.top, slices.Concat(options, ranges, []string{"HEAD", "--", file})...)
	commits := map[string]string{}
	var commit string
	for line := range strings.SplitSeq(out, "\n") {
		if match := blameHeader().FindStringSubmatch(line); match != nil {
			commit = match[1]
		} else if strings.HasPrefix(line, "\t") {
			commits[withoutSpacing(line)] = commit
		}
	}
	return commits, err
}

func withoutSpacing(line string) string { return strings.Join(strings.Fields(line), "") }

// outdatedFiles returns the files of a commit that HEAD has changed or lacks. Only those can hold what is gone.
func (h *history) outdatedFiles(commit string) ([]git.Entry, error) {
	if files, isKnown := h.outdated[commit]; isKnown {
		return files, nil
	}
	changes, err := h.changes("diff-tree", "--diff-filter=DM", commit, "HEAD")
	var files []git.Entry
	for _, c := range changes {
		files = append(files, git.Entry{Path: c.path, Object: c.before})
	}
	h.outdated[commit] = files
	return files, err
}

// definers returns the paths of those files that define n.
func (h *history) definers(files []git.Entry, n name) ([]string, error) {
	var unread []git.Entry
	for _, f := range files {
		if _, isRead := h.defined[f.Object]; !isRead && !isAbsent(f.Object) && mayDefine(f.Path, n.kind) {
			unread = append(unread, f)
		}
	}
	if len(unread) > 0 {
		err := git.Read(h.top, unread, func(f git.Entry, data []byte) error {
			h.defined[f.Object] = definitions(f.Path, data, h.wanted)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	var paths []string
	for _, f := range files {
		if slices.Contains(h.defined[f.Object], n) {
			paths = append(paths, f.Path)
		}
	}
	return paths, nil
}

// removal returns the commit that removed the last definition of n, if n was defined at the commit since.
// It follows a definition that moved to another file. The result is "" if there is no such commit.
func (h *history) removal(n name, since string) (string, error) {
	var removal string
	for {
		files, err := h.outdatedFiles(since)
		if err != nil {
			return "", err
		}
		paths, err := h.definers(files, n)
		if err != nil || len(paths) == 0 {
			return removal, err
		}
		removal, err = h.removalFrom(paths, n, since)
		if err != nil || removal == "" {
			return "", err
		}
		since = removal
	}
}

// removalFrom returns the latest commit after since that took the definition of n out of one of the files, or "".
func (h *history) removalFrom(paths []string, n name, since string) (string, error) {
	options := []string{"--full-history", "-G" + regexp.QuoteMeta(n.text), since + "..HEAD", "--"}
	changes, err := h.changes("log", append(options, paths...)...)
	if err != nil {
		return "", err
	}
	for _, c := range changes {
		versions := []git.Entry{{Path: c.path, Object: c.before}, {Path: c.path, Object: c.after}}
		if _, err := h.definers(versions, n); err != nil {
			return "", err
		}
		if slices.Contains(h.defined[c.before], n) && !slices.Contains(h.defined[c.after], n) {
			return c.commit, nil
		}
	}
	return "", nil
}

// describe returns a commit's short id, date and subject.
func (h *history) describe(commit string) (string, error) {
	out, err := git.Output(h.top, "log", "-1", "--no-show-signature", "--abbrev=8", "--format=%h (%cs, %s)", commit, "--")
	return strings.TrimSpace(out), err
}
