//go:build cgo

package syntax

// #include <stdlib.h>
// #include "flatten.h"
import "C"

import (
	"errors"
	"sync"
	"unsafe"

	sitter "github.com/tree-sitter/go-tree-sitter"
	python "github.com/tree-sitter/tree-sitter-python/bindings/go"
)

// Available returns nil if this build can parse.
func Available() error { return nil }

type grammar struct{ kinds, fields []string }

var loadGrammar = sync.OnceValue(func() grammar {
	C.flat_init()
	language := sitter.NewLanguage(python.Language())
	var g grammar
	for id := range language.NodeKindCount() {
		g.kinds = append(g.kinds, language.NodeKindForId(uint16(id)))
	}
	for id := range language.FieldCount() + 1 {
		g.fields = append(g.fields, language.FieldNameForId(uint16(id)))
	}
	return g
})

// flatten returns the concrete tree in pre-order, and the offset of the first syntax error or -1.
func flatten(source []byte) (flatTree, int, error) {
	g := loadGrammar()
	tree := C.flat_parse(python.Language(), (*C.char)(unsafe.Pointer(unsafe.SliceData(source))), C.uint32_t(len(source)), maxDepth)
	defer C.free(unsafe.Pointer(tree.nodes))
	switch tree.status {
	case C.FLAT_TOO_DEEP:
		return flatTree{}, 0, errTooDeep
	case C.FLAT_TOO_SLOW:
		return flatTree{}, 0, errTooSlow
	case C.FLAT_NO_MEMORY:
		return flatTree{}, 0, errors.New("out of memory while parsing")
	}
	nodes := make([]flatNode, tree.count)
	for i, n := range unsafe.Slice(tree.nodes, tree.count) {
		nodes[i] = flatNode{uint16(n.symbol), uint16(n.field), int32(n.start), int32(n.end), int32(n.next)}
	}
	return flatTree{nodes, g.kinds, g.fields}, int(tree.error_at), nil
}
