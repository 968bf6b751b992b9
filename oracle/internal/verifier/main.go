// Command verifier checks a trial's folder or a bundle with packages ledger and oracle alone.
package main

import (
	"fmt"
	"log"
	"os"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle"
	"github.com/custody/custody/oracle/replay"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: verifier TRIAL")
	}
	trial, err := open(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	if _, err := oracle.Verify(trial, replay.Reader{}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(trial.Status(), trial.ReceiptDigest)
}

func open(path string) (*ledger.Trial, error) {
	if !ledger.IsBundle(path) {
		return ledger.Open(os.DirFS(path))
	}
	bundle, err := ledger.OpenBundle(path)
	if err != nil {
		return nil, err
	}
	return bundle.Trial, nil
}
