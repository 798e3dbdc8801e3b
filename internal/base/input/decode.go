package input

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"
)

// Decode fills the value that out points to, and records a fault for every
// unknown key and wrong type. Struct fields are named by their yaml tags, and
// embedded structs are flattened. What is absent is left as it was.
//
// A field of type Value takes anything, for the caller to look at. A single
// value stands for a list of one. A time.Duration is seconds, or as in "5m".
func (v Value) Decode(out any) { v.decode(reflect.ValueOf(out).Elem()) }

func (v Value) decode(out reflect.Value) {
	if target, ok := out.Addr().Interface().(*Value); ok {
		*target = v
		return
	}
	if out.Kind() == reflect.Struct {
		v.decodeStruct(out)
		return
	}
	if !v.Present() {
		return
	}
	switch out.Kind() {
	case reflect.Pointer:
		out.Set(reflect.New(out.Type().Elem()))
		v.decode(out.Elem())
	case reflect.Slice:
		items := v.Items()
		if !v.IsList() {
			items = []Value{v}
		}
		out.Set(reflect.MakeSlice(out.Type(), len(items), len(items)))
		for i, item := range items {
			if !item.Present() {
				item.Faultf("this list item is empty; fill it in or remove it")
			}
			item.decode(out.Index(i))
		}
	case reflect.Map:
		if !v.IsMap() {
			v.wrongType("a mapping of keys to values")
			return
		}
		out.Set(reflect.MakeMap(out.Type()))
		for _, e := range v.Entries() {
			item := reflect.New(out.Type().Elem()).Elem()
			e.Value.decode(item)
			out.SetMapIndex(reflect.ValueOf(e.Key.Text()), item)
		}
	default:
		v.decodeScalar(out)
	}
}

func (v Value) decodeScalar(out reflect.Value) {
	n, isNumber := v.number()
	switch target := out.Addr().Interface().(type) {
	case *time.Duration:
		d, err := ParseDuration(v.Text())
		if err != nil {
			v.Faultf("%v", err)
		}
		*target = d
	case *bool:
		if v.node.ShortTag() != "!!bool" {
			v.wrongType("true or false")
		}
		*target = strings.EqualFold(v.Text(), "true")
	case *int:
		if !isNumber || n != math.Trunc(n) || math.Abs(n) > math.MaxInt32 {
			v.wrongType("a whole number")
			return
		}
		*target = int(n)
	case *float64:
		if !isNumber {
			v.wrongType("a number")
			return
		}
		*target = n
	default:
		if v.node.Kind != yaml.ScalarNode {
			v.wrongType("text")
		}
		out.SetString(v.Text())
	}
}

func (v Value) number() (float64, bool) {
	if v.node == nil {
		return 0, false
	}
	if tag := v.node.ShortTag(); tag != "!!int" && tag != "!!float" {
		return 0, false
	}
	n, err := strconv.ParseFloat(v.node.Value, 64)
	return n, err == nil && !math.IsInf(n, 0) && !math.IsNaN(n)
}

func (v Value) decodeStruct(out reflect.Value) {
	if v.Present() && !v.IsMap() {
		v.wrongType("a mapping of keys to values")
	}
	var known []string
	for _, f := range reflect.VisibleFields(out.Type()) {
		if name := f.Tag.Get("yaml"); name != "" {
			known = append(known, name)
			v.Key(name).decode(out.FieldByIndex(f.Index))
		}
	}
	report := Value.Faultf
	if v.doc.Lenient {
		report = Value.Warnf
	}
	for _, e := range v.Entries() {
		if name := e.Key.Text(); !slices.Contains(known, name) {
			report(e.Key, "unknown key %q; %s", name, v.SuggestKey(name, known))
		}
	}
}

// Scalar returns v's text, and records a fault if v is a list or a mapping.
func (v Value) Scalar() string {
	var s string
	v.Decode(&s)
	return s
}

func (v Value) wrongType(want string) {
	got := strconv.Quote(v.Text())
	switch {
	case v.IsMap():
		got = "a mapping"
	case v.IsList():
		got = "a list"
	case v.node.ShortTag() == "!!str":
		got = "the text " + got
	}
	v.Faultf("found %s; write %s here", got, want)
}

// ParseDuration reads a positive time: a number of seconds, or as in "5m".
func ParseDuration(s string) (time.Duration, error) {
	d, err := time.ParseDuration(s)
	if strings.Trim(s, "0123456789.") == "" {
		d, err = time.ParseDuration(s + "s")
	}
	if err != nil || d <= 0 {
		return 0, fmt.Errorf("%q is not a time above zero; write seconds, or a duration such as 5m", s)
	}
	return d, nil
}
