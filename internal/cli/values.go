package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/base/input"
)

// A list is a flag that repeats or takes commas. A comma inside braces or parentheses, as in a glob, does not separate items.
type list struct{ items *[]string }

func (l list) Type() string   { return "list" }
func (l list) String() string { return strings.Join(*l.items, ",") }

func (l list) Set(s string) error {
	depth := 0
	items := strings.FieldsFunc(s, func(r rune) bool {
		switch r {
		case '{', '(':
			depth++
		case '}', ')':
			depth--
		}
		return r == ',' && depth <= 0
	})
	if len(items) == 0 {
		return errors.New("give a name")
	}
	for _, item := range items {
		*l.items = append(*l.items, strings.TrimSpace(item))
	}
	return nil
}

// A repeated is a flag that repeats, and whose values may hold commas. A stored run joins them with newlines.
type repeated struct{ items *[]string }

func (r repeated) Type() string   { return "list" }
func (r repeated) String() string { return strings.Join(*r.items, "\n") }

func (r repeated) Set(s string) error {
	*r.items = append(*r.items, strings.Split(s, "\n")...)
	return nil
}

// A count is a flag that takes a whole number above zero.
type count struct{ n *int }

func (c count) Type() string   { return "int" }
func (c count) String() string { return strconv.Itoa(*c.n) }

func (c count) Set(s string) error {
	n, err := strconv.ParseInt(s, 10, 32)
	*c.n = int(n)
	if err != nil || n < 1 {
		return errors.New("give a whole number, 1 or more")
	}
	return nil
}

// A dollars is a flag that takes an amount above zero, with or without a dollar sign.
type dollars struct{ amount *float64 }

func (d dollars) Type() string   { return "float" }
func (d dollars) String() string { return fmt.Sprint(*d.amount) }

func (d dollars) Set(s string) (err error) {
	*d.amount, err = strconv.ParseFloat(strings.TrimPrefix(s, "$"), 64)
	if err != nil || !(*d.amount > 0) || math.IsInf(*d.amount, 0) {
		return errors.New("give an amount of dollars above 0, as in 7.50")
	}
	return nil
}

// A duration is a flag that takes a time. unit, such as "ms", is appended to the value before it is parsed.
type duration struct {
	d    *time.Duration
	unit string
}

func (d duration) Type() string   { return "duration" }
func (d duration) String() string { return fmt.Sprint(d.d.Seconds()) }

func (d duration) Set(s string) (err error) {
	*d.d, err = input.ParseDuration(s + d.unit)
	return err
}

// A choice is a flag that takes one of a fixed set of words.
type choice struct {
	value   *string
	allowed []string
}

func (c choice) Type() string   { return "string" }
func (c choice) String() string { return *c.value }

func (c choice) Set(s string) error {
	if !slices.Contains(c.allowed, s) {
		return errors.New(input.Suggest(s, c.allowed))
	}
	*c.value = s
	return nil
}
