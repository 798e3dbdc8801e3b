package suite

import (
	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/spec"
)

// A foundCase is a case whose name has yet to be compared with the others.
type foundCase struct {
	spec.Case
	nameAt input.Value
	// ablationJSON means that the case is in the format of ablationFile.
	ablationJSON bool
}

// add records a case. name is the place that gives the case its name, for messages.
func (l *loader) add(c spec.Case, name input.Value) {
	l.addFound(foundCase{Case: c, nameAt: name})
}

func (l *loader) addFound(c foundCase) {
	l.taken[c.Name] = true
	l.found = append(l.found, c)
}

// nameCases puts the cases in the suite, and records a fault if two have the same name. One exception is
// allowed: an ablation JSON case and its port to the plugin format. The port keeps the name, as it does in
// claude plugin eval, and the JSON case gets the suffix ".json".
func (l *loader) nameCases() {
	ports := map[string]string{}
	for _, c := range l.found {
		if c.Format == spec.PluginFormat {
			ports[c.Name] = c.Path
		}
	}
	firstAt := map[string]string{}
	for _, c := range l.found {
		if port, ok := ports[c.Name]; ok && c.ablationJSON {
			c.Name += ".json"
			c.nameAt.Warnf("this case is called %q here, since the plugin's case in %s has its name", c.Name, input.Display(port))
		}
		if first, ok := firstAt[c.Name]; ok {
			c.nameAt.Faultf("the case at %s is also called %q; rename one", first, c.Name)
			continue
		}
		firstAt[c.Name] = c.nameAt.Where()
		l.Cases = append(l.Cases, c.Case)
	}
}
