package juliet

import (
	"testing"

	"github.com/custody/custody/recipes/internal/schematest"
)

func TestSchema(t *testing.T) { schematest.CheckRecipes(t, "juliet", recipe{}) }
