//go:build !cgo

package python_test

import (
	"strings"
	"testing"

	"github.com/custody/custody/recipes/python"
)

func TestNeedsCgo(t *testing.T) {
	if _, err := python.Analyze(t.Context(), nil, python.Options{}); err == nil || !strings.Contains(err.Error(), "CGO_ENABLED=0") {
		t.Errorf("got %v", err)
	}
}
