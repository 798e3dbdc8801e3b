package project

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/lists"
	"github.com/keepcut/keepcut/internal/project/suite"
	"github.com/keepcut/keepcut/internal/spec"
)

// applySuites gives each case the settings of its suites, where it has none of its own.
func (p *Project) applySuites(all []spec.Case) error {
	var tags []string
	for i := range all {
		c := &all[i]
		tags = append(tags, c.Tags...)
		for _, s := range p.Config.Suites {
			if !slices.Contains(c.Tags, s.Name) {
				continue
			}
			if c.Bounded == nil {
				c.Bounded = s.Bounded
			}
			if c.Cleanup == nil && s.Cleanup != nil {
				own := *s.Cleanup
				own.Marker = strings.ReplaceAll(own.Marker, "{{case}}", c.Name)
				c.Cleanup = &own
			}
		}
	}
	if len(all) == 0 {
		return nil
	}
	if len(p.Options.Paths)+len(p.Options.Cases)+len(p.Options.Tags) == 0 && p.Config.DefaultSuite != "" {
		p.Options.Tags = []string{p.Config.DefaultSuite}
	}
	if len(p.Options.Paths) > 0 && len(p.Config.Suites) > 0 {
		rest, _ := suite.Load(p.Config.Cases, p.Options.EvalDir) // faults in cases that are not selected do not stop this run
		for _, c := range rest.Cases {
			tags = append(tags, c.Tags...)
		}
	}
	errs := []error{distinctMarkers(all)}
	// With a misspelt suite name, the cases would silently lose their privacy setting.
	for _, s := range p.Config.Suites {
		if !slices.Contains(tags, s.Name) {
			errs = append(
				errs,
				fmt.Errorf("keepcut.yaml has the suite %q, but no case has that tag; %s", s.Name, input.Suggest(s.Name, lists.Distinct(tags))),
			)
		}
	}
	return errors.Join(errs...)
}

// distinctMarkers refuses a case whose cleanup would mistake another case's resources for its own.
func distinctMarkers(all []spec.Case) error {
	cleaned := slices.DeleteFunc(slices.Clone(all), func(c spec.Case) bool { return c.Cleanup == nil })
	for _, a := range cleaned {
		for _, b := range cleaned {
			if own, other := a.Cleanup.Marker, b.Cleanup.Marker; own != other && strings.Contains(other, own) && a.Cleanup.Marks(other) {
				return fmt.Errorf("the cleanup marker %q of the case %s is part of %q, that of %s; rename one of them", own, a.Name, other, b.Name)
			}
		}
	}
	return nil
}
