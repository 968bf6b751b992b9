package image

import (
	"bytes"
	"maps"
	"slices"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// Past these a variable is left as it was, so that no script can double one again and again.
const (
	maxVariableBytes = 32 << 10
	maxVariables     = 1000
	maxExpansions    = 200
)

// variables are a shell's.
type variables struct {
	values   map[string]string
	exported map[string]bool
}

// exportedBy gives the environment that a SIF file's scripts set, as NAME=value. It runs nothing,
// so it takes only the assignments at their top level, and none whose value comes from a command.
func exportedBy(scripts [][]byte) (env []string) {
	v := variables{map[string]string{"PATH": usualPath}, map[string]bool{"PATH": true}}
	for _, script := range scripts {
		file, err := syntax.NewParser().Parse(bytes.NewReader(script), "")
		if err != nil {
			continue
		}
		for _, statement := range file.Stmts {
			v.take(statement.Cmd)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(v.values)) {
		if v.exported[name] {
			env = append(env, name+"="+v.values[name])
		}
	}
	return env
}

func (v variables) take(command syntax.Command) {
	switch command := command.(type) {
	case *syntax.CallExpr:
		for i := 0; len(command.Args) == 0 && i < len(command.Assigns); i++ {
			v.assign(command.Assigns[i])
		}
	case *syntax.DeclClause:
		for _, assignment := range command.Args {
			if command.Variant.Value == "export" && assignment.Name != nil {
				v.assign(assignment)
				v.exported[assignment.Name.Value] = true
			}
		}
	}
}

func (v variables) assign(assignment *syntax.Assign) {
	if assignment.Naked || assignment.Value == nil || len(v.values) >= maxVariables || !isPlain(assignment.Value) {
		return
	}
	lookup := expand.FuncEnviron(func(name string) string { return v.values[name] })
	value, err := expand.Literal(&expand.Config{Env: lookup}, assignment.Value)
	if err == nil && len(value) <= maxVariableBytes {
		v.values[assignment.Name.Value] = value
	}
}

// isPlain reports whether a word is text and variables, with their defaults.
func isPlain(word *syntax.Word) bool {
	plain, expansions := true, 0
	syntax.Walk(word, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.ParamExp:
			expansions++
			plain = plain && node.Repl == nil && node.Slice == nil && node.Index == nil
		case *syntax.CmdSubst, *syntax.ProcSubst, *syntax.ArithmExp:
			plain = false
		case *syntax.Lit:
			plain = plain && (node.Value == "" || node.Value[0] != '~') // it would be a home folder of this machine
		}
		return plain
	})
	return plain && expansions <= maxExpansions
}
