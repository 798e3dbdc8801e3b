package weigh

import (
	"bytes"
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
	"github.com/keepcut/keepcut/internal/run/lab"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// Workers is how many CLIs CaptureRequests runs at once, at most.
const Workers = 2

// A Capture holds the first requests that one harness sent.
type Capture struct {
	// Arms are in the plan's order.
	Arms []scripted.Request
	// Bare is the request with no instructions, if units were asked for.
	Bare scripted.Request

	// marked is the text of a request made with every instruction file in place, and a unique marker in each file.
	// Files often repeat each other, so their text alone cannot show which file was read.
	marked *suffixarray.Index
	// markers holds each marked file's marker, such as "KC3KC".
	markers   map[*instruction.File]string
	duplicate map[*instruction.File]bool // skills that another folder has under the same name
}

// CaptureRequests starts a harness once for each different arm, and records its first request.
// If units is set, it starts the harness twice more: with no instructions, and with marked files.
func CaptureRequests(ctx context.Context, p *plan.Plan, lab *lab.Lab, harness string, units bool) (*Capture, error) {
	s := &Capture{markers: map[*instruction.File]string{}, duplicate: map[*instruction.File]bool{}}
	var specs []spec.Spec
	for _, arm := range p.Resolved {
		specs = append(specs, p.OneTurnSpec(harness, arm))
	}
	if units {
		bare, marked := specs[0], specs[0]
		marked.Files = s.mark(p.Project.Instructions, harness)
		marked.Agent.NoFallback = false
		bare.Files = p.Project.WithSettings(nil, harness, false)
		marked.Files = p.Project.WithSettings(marked.Files, harness, false)
		specs = append(specs, bare, marked)
	}
	requests, err := send(ctx, lab, specs)
	if err != nil {
		return nil, err
	}
	if units {
		s.Bare = requests[len(p.Resolved)]
		marked := requests[len(p.Resolved)+1]
		s.marked = suffixarray.New([]byte(scripted.Flatten(marked.Text() + "\n" + marked.ToolText)))
	}
	s.Arms = requests[:len(p.Resolved)]
	return s, nil
}

// sent reports whether the marked request holds some text, however it is spaced.
func (s *Capture) sent(text string) bool {
	text = scripted.Flatten(text)
	return text == "" || len(s.marked.Lookup([]byte(text), 1)) > 0
}

// mark returns all instruction files, with a marker at the top of each file that can take one, and records the markers.
func (s *Capture) mark(set *instruction.Set, harness string) spec.Tree {
	tree := set.Render(set.All(), harness)
	skills := map[string]*instruction.File{}
	maps.DeleteFunc(tree, func(p string, _ spec.File) bool { return !filepath.IsLocal(p) })
	for i, f := range set.Files {
		if f.Subject != "" {
			continue
		}
		data := f.Data
		switch {
		case f.Kind == instruction.Skill:
			name := path.Base(path.Dir(f.Path))
			if other := skills[name]; other != nil {
				s.duplicate[f], s.duplicate[other] = true, true
			}
			skills[name] = f
		case f.Kind == instruction.Settings || path.Ext(f.Path) == ".toml":
			continue // a marker would break its syntax
		case f.Kind.Listable() && f.Reach[harness].Delivery != instruction.Always:
			continue // a marker would stand in for a missing description
		case strings.TrimSpace(string(instruction.Stripped(data))) != "": // an empty file gets no marker, or it would be loaded
			_, body := input.FrontMatter(data)
			s.markers[f] = fmt.Sprintf("KC%dKC", i)
			data = slices.Concat(data[:body], []byte(s.markers[f]+"\n\n"), data[body:])
		}
		if f.Target == "" && !f.Delivered() {
			delete(s.markers, f) // the harness would load a marked copy, although it does not follow the link
			continue
		}
		if set.Loading(harness).SkipsCopies && isCopy(f, set.Files[:i]) {
			delete(tree, f.Path) // its marker would make the two files differ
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

// isCopy reports whether f is a root file with the same text as an earlier root file in its folder.
func isCopy(f *instruction.File, earlier []*instruction.File) bool {
	return f.Kind == instruction.Root && slices.ContainsFunc(earlier, func(other *instruction.File) bool {
		isBeside := other.Kind == instruction.Root && path.Dir(other.Path) == path.Dir(f.Path)
		return isBeside && bytes.Equal(bytes.TrimSpace(other.Data), bytes.TrimSpace(f.Data))
	})
}

// send returns the first request of each trial. Trials with the same key are run once.
func send(ctx context.Context, lab *lab.Lab, specs []spec.Spec) ([]scripted.Request, error) {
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
