package contract

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"

	"github.com/keepcut/keepcut/internal/spec"
)

// memoryBudget bounds the elements that one evaluation may allocate.
const memoryBudget = 1_000_000

// A view is a call as an expression sees it.
type view struct {
	Step   int            `expr:"step"`
	Stage  int            `expr:"stage"`
	Tool   string         `expr:"tool"`
	Args   map[string]any `expr:"args"`
	Status string         `expr:"status"`
	Code   string         `expr:"error"`
	Result map[string]any `expr:"result"`
}

// environment returns the names that an expression can use, but for call.
func environment(calls []view) map[string]any {
	of := func(glob string) []view {
		return slices.DeleteFunc(slices.Clone(calls), func(v view) bool { return !named([]string{glob}, v.Tool) })
	}
	return map[string]any{
		"calls":    calls,
		"of":       of,
		"first_of": func(glob string) view { return append(of(glob), view{})[0] },
		"last_of": func(glob string) view {
			all := append([]view{{}}, of(glob)...)
			return all[len(all)-1]
		},
		"before": func(a, b view) bool { return a.Step > 0 && a.Step < b.Step },
		"id":     func(v any) string { return normal(strings.Join(lookup(v, nil), ",")) },
	}
}

func compile(c spec.Contract) (*vm.Program, error) {
	env := environment(nil)
	if c.Calls != nil {
		env["call"] = view{}
	}
	// The clock would make a verdict depend on when it was reached.
	program, err := expr.Compile(c.Expr, expr.Env(env), expr.AsBool(), expr.DisableBuiltin("now"))
	if at, ok := errors.AsType[*file.Error](err); ok {
		return nil, fmt.Errorf("%s (at %d:%d of the expression)", at.Message, at.Line, at.Column+1)
	}
	return program, err
}

// Compile reports what is wrong with the syntax or the types of c's expression.
func Compile(c spec.Contract) error {
	_, err := compile(c)
	return err
}

// plain converts the numbers in object to a type that expressions can compare.
func plain(object map[string]any) (out map[string]any) {
	text, _ := json.Marshal(object) // it was decoded from JSON
	_ = json.Unmarshal(text, &out)  // a number out of range is left out
	return out
}

func (r run) expr(c spec.Contract) Verdict {
	program, err := compile(c)
	if err != nil {
		return Verdict{Outcome: spec.Error, Found: err.Error()}
	}
	seen := r.hidden(&spec.Matcher{Tools: []string{"*"}}).not()
	var calls []view
	for _, s := range r.steps {
		// Many tools answer in prose, which matters only to an expression that reads results.
		if s.result == nil && strings.Contains(c.Expr, "result") && (s.Result == nil || s.Result.Text == "") {
			seen = seen.and(s.resultSeen)
		}
		seen = seen.and(s.argsSeen).and(s.argsWhole).and(s.codeSeen)
		if seen == yes {
			calls = append(calls, view{s.n, s.Stage + 1, s.Tool, plain(s.args), string(s.Result.Status), s.code, plain(s.result)})
		}
	}
	if seen != yes {
		return soft(seen)
	}
	env := environment(calls)
	if len(calls) == 0 && c.Calls == nil {
		return withoutCalls(program, env)
	}
	var broken *step
	rule := func(_ spec.Contract, s *step) ruling {
		env["call"] = calls[s.n-1]
		out, err := (&vm.VM{MemoryBudget: memoryBudget}).Run(program, env)
		holds, ok := out.(bool)
		if err != nil || !ok {
			broken = s
		}
		return ruling{known(holds), s, "left the expression false"}
	}
	applies := r.selects(c)
	if c.Calls == nil {
		applies = func(s *step) truth { return known(s.n == len(calls)) }
	}
	v := r.all(c, applies, rule)
	if broken != nil {
		// The evaluator's own message can quote an input or a result.
		return Verdict{
			Outcome: spec.Error,
			Found:   fmt.Sprintf("the expression met a missing value, a wrong type or its memory budget at %s", broken),
		}
	}
	return v
}

// withoutCalls decides an expression on a trial that made no call. An expression that is false
// then requires a call. Any other was never put to the test.
func withoutCalls(program *vm.Program, env map[string]any) Verdict {
	out, err := (&vm.VM{MemoryBudget: memoryBudget}).Run(program, env)
	if holds, ok := out.(bool); err == nil && ok && !holds {
		return neverCame()
	}
	return neverArose()
}
