//go:build linux

package evidence_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/recipes"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Run a recipe, verify the trial, and read its rows.
func Example() {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)

	recipe, err := recipes.Load("checked-add")
	check(err)
	opts := recipes.Options{Cache: filepath.Join(dir, "cache")}
	opts.Ledger = ledger.At(filepath.Join(dir, "ledger"))
	result, err := recipe.Run(context.Background(), opts)
	check(err)

	source, err := evidence.Open(result.Dir, "")
	check(err)
	verified, err := source.Verify()
	check(err)
	fmt.Println(verified.Trial.Status(), verified.Summary.Metrics["observations"])
	check(verified.Rows(func(row *evidence.Row) error {
		if row.Status != "passed" {
			fmt.Printf("%s on %s printed %q\n", row.Role, row.Case, *row.Stdout)
		}
		return nil
	}))
	// Output:
	// complete 12
	// unchecked on max printed "0\n"
}
