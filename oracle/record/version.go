package record

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
)

// Version is that of a plan, and with it of the steps, case tables and observations of its trials.
//
// The versions share their Go types. A field that a later one added has the tag
// since:"N" and is left out while it is empty; Check refuses it in an earlier one.
type Version int

// The versions.
const (
	V1 Version = 1
	V2 Version = 2
)

// Of names this version of something, as in "run/v2".
func (v Version) Of(name string) string { return name + "/v" + strconv.Itoa(int(v)) }

// SetVersion sets the plan's schema and the protocol that its observer speaks.
func (p *Plan) SetVersion(v Version) { p.Schema, p.Observer = v.Of("custody/plan"), v.Of("observer") }

// Version is the plan's. An unknown schema counts as the latest, which then refuses it.
func (p *Plan) Version() Version {
	if p.Schema == "custody/plan/v1" {
		return V1
	}
	return V2
}

// Check refuses a decoded document that has a field of a later version.
func (v Version) Check(document any) error {
	if v == V2 {
		return nil
	}
	if name := laterField(reflect.ValueOf(document)); name != "" {
		return fmt.Errorf("version %d has no field %q", v, name)
	}
	return nil
}

// laterField returns the greatest name of a tagged field that is set, or "".
func laterField(value reflect.Value) (name string) {
	switch value.Kind() {
	case reflect.Pointer, reflect.Interface:
		return laterField(value.Elem())
	case reflect.Slice:
		for i := 0; i < value.Len() && value.Type().Elem().Kind() != reflect.Uint8; i++ {
			name = max(name, laterField(value.Index(i)))
		}
	case reflect.Map:
		for _, member := range value.Seq2() {
			name = max(name, laterField(member))
		}
	case reflect.Struct:
		for field, member := range value.Fields() {
			if field.Tag.Get("since") != "" && !member.IsZero() {
				key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
				name = max(name, key)
			}
			name = max(name, laterField(member))
		}
	}
	return name
}
