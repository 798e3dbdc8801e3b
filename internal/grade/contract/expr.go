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

// An exprCall is a call as an expression sees it.
type exprCall struct {
	Step   int            `expr:"step"`
	Stage  int            `expr:"stage"`
	Tool   string         `expr:"tool"`
	Args   map[string]any `expr:"args"`
	Status string         `expr:"status"`
	Code   string         `expr:"error"`
	Result map[string]any `expr:"result"`
}

// environment returns the names that an expression can use. The caller adds "call".
func environment(calls []exprCall) map[string]any {
	of := func(glob string) []exprCall {
		return slices.DeleteFunc(slices.Clone(calls), func(v exprCall) bool { return !matchesGlob([]string{glob}, v.Tool) })
	}
	return map[string]any{
		"calls": calls,
		"of":    of,
		// With no such call, first_of and last_of return the zero call.
		"first_of": func(glob string) exprCall { return append(of(glob), exprCall{})[0] },
		"last_of": func(glob string) exprCall {
			all := append([]exprCall{{}}, of(glob)...)
			return all[len(all)-1]
		},
		"before": func(a, b exprCall) bool { return a.Step > 0 && a.Step < b.Step },
		"id":     func(v any) string { return normalizeID(strings.Join(lookup(v, nil), ",")) },
	}
}

func compile(c spec.Contract) (*vm.Program, error) {
	env := environment(nil)
	if c.Calls != nil {
		env["call"] = exprCall{}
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

// withFloats returns a copy of object whose numbers are float64, which expressions can compare.
func withFloats(object map[string]any) (out map[string]any) {
	text, _ := json.Marshal(object) // it was decoded from JSON
	_ = json.Unmarshal(text, &out)  // a number out of range is left out
	return out
}

// expr checks an expression: for each selected call or, with no c.Calls, once for the whole trace. An
// expression can read any call, so the verdict is Soft unless all calls were shown in full.
func (ch checker) expr(c spec.Contract) Verdict {
	program, err := compile(c)
	if err != nil {
		return Verdict{Outcome: spec.Error, Found: err.Error()}
	}
	// seen stays yes while the trace shows everything that the expression could read.
	seen := ch.mayBeHidden(&spec.Matcher{Tools: []string{"*"}}).not()
	var calls []exprCall
	for _, s := range ch.steps {
		// Many tools answer in prose, which matters only to an expression that reads results.
		if s.result == nil && strings.Contains(c.Expr, "result") && (s.Result == nil || s.Result.Text == "") {
			seen = seen.and(s.resultSeen)
		}
		seen = seen.and(s.argsSeen).and(s.argsWhole).and(s.codeSeen)
		if seen == yes {
			calls = append(calls, exprCall{
				Step:   s.number,
				Stage:  s.Stage + 1,
				Tool:   s.Tool,
				Args:   withFloats(s.args),
				Status: string(s.Result.Status),
				Code:   s.code,
				Result: withFloats(s.result),
			})
		}
	}
	if seen != yes {
		return soft(seen)
	}
	env := environment(calls)
	if len(calls) == 0 && c.Calls == nil {
		return withoutCalls(program, env)
	}
	var failedAt *step
	rule := func(_ spec.Contract, s *step) ruling {
		env["call"] = calls[s.number-1]
		out, err := (&vm.VM{MemoryBudget: memoryBudget}).Run(program, env)
		holds, ok := out.(bool)
		if err != nil || !ok {
			failedAt = s
		}
		return ruling{holds: known(holds), step: s, did: "left the expression false"}
	}
	applies := ch.selects(c)
	if c.Calls == nil {
		// Evaluate the expression only once, at the last call.
		applies = func(s *step) truth { return known(s.number == len(calls)) }
	}
	v := ch.forEach(c, applies, rule)
	if failedAt != nil {
		// The evaluator's own error is not reported, since it can quote an input or a result.
		return Verdict{
			Outcome: spec.Error,
			Found:   fmt.Sprintf("the expression met a missing value, a wrong type or its memory budget at %s", failedAt),
		}
	}
	return v
}

// withoutCalls decides an expression on a trial that made no call. If the expression is false, it requires a call,
// and the trial fails. Otherwise the expression was never tested, and the verdict is Soft.
func withoutCalls(program *vm.Program, env map[string]any) Verdict {
	out, err := (&vm.VM{MemoryBudget: memoryBudget}).Run(program, env)
	if holds, ok := out.(bool); err == nil && ok && !holds {
		return neverCame()
	}
	return neverArose()
}
