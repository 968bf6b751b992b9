package taint

import (
	"cmp"
	"strings"

	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/syntax"
)

// This file follows input into the database records that a request has just made.

// isRecord reports whether v is an instance of an ORM's model, which stands for its URL or its key and never for its fields.
func (v *value) isRecord() bool {
	return v.is(object) && strings.HasSuffix(v.name.String(), ".Model()")
}

// created evaluates Model.objects.create(...); nil if the model is not the snapshot's.
func (f *frame) created(c *call) *value {
	if model := c.receiverNode.Kids[0]; len(c.flows()) > 0 && isPlace(model) && f.eval(model).def().IsClass() {
		return f.instantiate(f.eval(model).def(), c)
	}
	return nil
}

// meta returns an option of a form's or serialiser's inner class Meta.
func (a *Analysis) meta(form *program.Scope, option string) *value {
	return cmp.Or(a.inherited(cmp.Or(a.inherited(form, "Meta", nil), unknown).def(), option, nil), unknown)
}

// saved evaluates the save method of a model's form or serialiser; nil for any other.
func (f *frame) saved(form *value, c *call) *value {
	model := f.meta(form.class(), "model").def()
	if !model.IsClass() || f.classes[model] == nil {
		return nil
	}
	names := listedFields(f.meta(form.class(), "fields"), model)
	data, record := f.attribute(form, "cleaned_data", c.node), f.typical(model)
	b := *record.box
	for _, name := range names {
		if name != "id" && name != "pk" {
			b = b.withField(name, f.item(data, constantOf(name)))
			f.noteWrite(f.model(model), name, b.field(name), f.at(c.node))
		}
	}
	return record.holding(b)
}

// listedFields returns the fields of a model that a form's or a view's list of them stands for.
func listedFields(fields *value, model *program.Scope) (names []string) {
	if fields.is(sequence) {
		return fieldNames(fields)
	}
	for _, n := range model.Body().Kids {
		if n.Kind == syntax.Assign && strings.HasSuffix(n.Kids[0].Last(), "Field") {
			names = append(names, n.Kids[1].Text)
		}
	}
	return names
}
