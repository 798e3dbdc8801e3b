package weigh

import (
	"context"
	"fmt"
	"index/suffixarray"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// Workers is how many CLIs Look runs at once, at most.
const Workers = 2

// A Sight holds the first requests that one harness sent.
type Sight struct {
	// Arms are in the plan's order.
	Arms []scripted.Request
	// Bare is the request with no instructions, if units were asked for.
	Bare scripted.Request

	// marked is the text of a request made with every instruction file in place,
	// each with its marker. Files often repeat each other, so their text alone
	// cannot tell which one was read.
	marked  *suffixarray.Index
	markers map[*instruction.File]string
	twin    map[*instruction.File]bool // skills that another folder has under the same name
}

// Look starts a harness once for each different arm and, with units, twice more to see which files it reads.
func Look(ctx context.Context, p *plan.Plan, lab *plan.Lab, harness string, units bool) (*Sight, error) {
	s := &Sight{markers: map[*instruction.File]string{}, twin: map[*instruction.File]bool{}}
	var specs []spec.Spec
	for _, arm := range p.Resolved {
		specs = append(specs, p.Greeting(harness, arm))
	}
	if units {
		bare, marked := specs[0], specs[0]
		bare.Files = nil
		marked.Files = s.mark(p.Instructions, harness)
		marked.Agent.NoFallback = false
		bare.Files = p.WithSettings(nil, harness)
		marked.Files = p.WithSettings(marked.Files, harness)
		specs = append(specs, bare, marked)
	}
	requests, err := send(ctx, lab, specs)
	if err != nil {
		return nil, err
	}
	if n := len(p.Resolved); units {
		s.Bare = requests[n]
		s.marked = suffixarray.New([]byte(scripted.Flatten(requests[n+1].Text() + "\n" + requests[n+1].ToolText)))
	}
	s.Arms = requests[:len(p.Resolved)]
	return s, nil
}

// sent reports whether the marked request holds some text, however it is spaced.
func (s *Sight) sent(text string) bool {
	text = scripted.Flatten(text)
	return text == "" || len(s.marked.Lookup([]byte(text), 1)) > 0
}

func (s *Sight) mark(set *instruction.Set, harness string) spec.Tree {
	tree := set.Render(set.All(), harness)
	skills := map[string]*instruction.File{}
	maps.DeleteFunc(tree, func(p string, _ spec.File) bool { return !filepath.IsLocal(p) })
	for i, f := range set.Files {
		if f.Subject != "" {
			continue
		}
		data := f.Data
		if name := path.Base(path.Dir(f.Path)); f.Kind == instruction.Skill {
			if other := skills[name]; other != nil {
				s.twin[f], s.twin[other] = true, true
			}
			skills[name] = f
		} else if f.Kind == instruction.Settings || path.Ext(f.Path) == ".toml" {
			continue // a marker would break its syntax
		} else if f.Kind.Listable() && f.Reach[harness].Delivery != instruction.Always {
			continue // a marker would stand in for a missing description
		} else if len(strings.TrimSpace(string(instruction.Stripped(data)))) > 0 { // a marker would make an empty file count
			_, body := input.FrontMatter(data)
			s.markers[f] = fmt.Sprintf("KC%dKC", i)
			data = slices.Concat(data[:body], []byte(s.markers[f]+"\n\n"), data[body:])
		}
		if f.Target == "" && !f.Delivered() {
			delete(s.markers, f) // a copy would arrive where the link does not
			continue
		}
		for _, name := range f.Names {
			if tree[name].Link == "" {
				tree[name] = spec.File{Data: data}
			}
		}
	}
	return tree
}

// send returns the first request of each trial. Those that are the same experiment are run once.
func send(ctx context.Context, lab *plan.Lab, specs []spec.Spec) ([]scripted.Request, error) {
	requests := make([]scripted.Request, len(specs))
	errs := make([]error, len(specs))
	keys := make([]spec.Digest, len(specs))
	queue := make(chan int, len(specs))
	for i, s := range specs {
		keys[i] = s.Key()
		if slices.Index(keys, keys[i]) == i {
			queue <- i
		}
	}
	close(queue)
	var workers sync.WaitGroup
	for worker := range Workers {
		workers.Go(func() {
			for i := range queue {
				requests[i], errs[i] = lab.FirstRequest(ctx, worker, specs[i], workspace.Base{})
			}
		})
	}
	workers.Wait()
	for i, key := range keys {
		requests[i] = requests[slices.Index(keys, key)]
		if errs[i] != nil {
			return nil, errs[i]
		}
	}
	return requests, nil
}
