// Package probe runs small scripts that check that past mistakes have not come
// back, keeps their scoreboard, and finds which of them depend on a file.
package probe

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/keepcut/keepcut/internal/base/input"
)

// A Suite is a folder of probes. Its paths are absolute.
type Suite struct {
	// Root is the project's folder. Dir holds the scoreboard, as in Root/evals. Probes holds the scripts, as in Root/evals/probes.
	Root, Dir, Probes string
	// Say prints a message for the user: a wait, a restored file, or something to check by hand.
	Say func(string)
}

// places returns the folders of a project that may hold a folder named probes.
func places() []string { return []string{".oh/evals", ".agro/evals", "evals"} }

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// In returns the suite of the project at root, and false if it has none.
func In(root string) (Suite, bool) {
	for _, place := range places() {
		if dir := filepath.Join(root, place); isDir(filepath.Join(dir, "probes")) {
			return At(root, dir), true
		}
	}
	return Suite{}, false
}

// Find returns the suite of the nearest folder that has one, from dir upwards.
func Find(dir string) (Suite, error) {
	for d := dir; ; d = filepath.Dir(d) {
		// .oh/evals and .agro/evals belong to the project one folder up.
		if s, ok := In(d); ok && filepath.Base(d) != ".oh" && filepath.Base(d) != ".agro" {
			return s, nil
		}
		if d == filepath.Dir(d) {
			return Suite{}, errors.New("no probes were found here or above; put NAME.sh in evals/probes, or set probes in keepcut.yaml")
		}
	}
}

// At returns the suite in dir, which holds either a folder probes or the scripts themselves.
func At(root, dir string) Suite {
	s := Suite{Root: root, Dir: dir, Probes: dir}
	switch {
	case isDir(filepath.Join(dir, "probes")):
		s.Probes = filepath.Join(dir, "probes")
	case filepath.Base(dir) == "probes":
		s.Dir = filepath.Dir(dir)
	}
	return s
}

// A Probe is one script. Tier and Source come from its comment lines "# tier: ..." and "# source: ...", and are "" without them.
type Probe struct {
	ID     string `json:"id"`
	Tier   string `json:"tier"`
	Source string `json:"source"`

	path string
	text []byte
	// unreadable is the error from reading the script, if any.
	unreadable error
}

// list returns the ids of the scripts, in the order of their files' names. It does not read the scripts.
func (s Suite) list() (ids []string, err error) {
	entries, err := os.ReadDir(s.Probes)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("there is no folder %s; name the one that holds the probes", input.Display(s.Probes))
	}
	for _, e := range entries {
		if id, ok := strings.CutSuffix(e.Name(), ".sh"); ok && !e.IsDir() && !strings.HasPrefix(e.Name(), ".") {
			ids = append(ids, id)
		}
	}
	return ids, err
}

func (s Suite) read(id string) Probe {
	p := Probe{ID: id, path: filepath.Join(s.Probes, id+".sh")}
	p.text, p.unreadable = input.ReadBytes(p.path)
	text := string(input.Clean(p.text))
	p.Tier = header(text, "# tier:", " #")
	p.Source = header(text, "# source:", " # ") // in a source, "#12" is an issue number and starts no comment
	return p
}

// header returns the rest of the first line that starts with name, up to the comment marker.
func header(text, name, comment string) string {
	_, rest, _ := strings.Cut("\n"+text, "\n"+name)
	line, _, _ := strings.Cut(rest, "\n")
	value, _, _ := strings.Cut(" "+strings.Join(strings.Fields(line), " ")+" ", comment)
	return strings.TrimSpace(value)
}

// A Selection is some of a suite's probes.
type Selection struct {
	Probes []Probe
	// all has the ids of the whole suite, and filtered means that a flag chose among them.
	all      []string
	filtered bool
}

// Select returns the probes that have the given id and tier. An empty id or tier matches every probe.
// It is an error if no probe matches.
func (s Suite) Select(id, tier string) (Selection, error) {
	all, err := s.list()
	if err != nil {
		return Selection{}, err
	}
	probes, err := s.filter(all, id, tier)
	return Selection{Probes: probes, all: all, filtered: id != "" || tier != ""}, err
}

func (s Suite) filter(all []string, id, tier string) (probes []Probe, err error) {
	if len(all) == 0 {
		return nil, fmt.Errorf("there are no probes in %s; add a script, NAME.sh", input.Display(s.Probes))
	}
	ids := all
	if id != "" {
		i := slices.IndexFunc(all, func(have string) bool { return same(have, id) })
		if i < 0 {
			i = slices.Index(all, strings.TrimSuffix(id, ".sh"))
		}
		if i < 0 {
			return nil, fmt.Errorf("--probe: no probe is called %q; %s", id, input.Suggest(id, all))
		}
		ids = all[i : i+1]
	}
	var tiers []string
	for _, id := range ids {
		p := s.read(id)
		if tier == "" || same(shown(p.Tier), tier) {
			probes = append(probes, p)
		} else if !slices.Contains(tiers, shown(p.Tier)) {
			tiers = append(tiers, shown(p.Tier))
		}
	}
	switch {
	case probes != nil:
		return probes, nil
	case id != "":
		return nil, fmt.Errorf("--tier: the probe %s is of tier %s, not %q; drop one of the two flags", id, tiers[0], tier)
	}
	return nil, fmt.Errorf("--tier: no probe is of tier %q; %s", tier, input.Suggest(tier, tiers))
}

// same compares names however their accents are encoded.
func same(a, b string) bool { return norm.NFC.String(a) == norm.NFC.String(b) }

// shown returns a header's value as it is printed.
func shown(value string) string {
	if value == "" {
		return "?"
	}
	return value
}
