package audit

import (
	"context"
	"errors"

	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes"
)

func init() {
	recipes.Register(Kind, recipes.Kind{Reproduce: reproduce, Resume: "`custody audit --trial %s` or `custody audit --continue-from %[1]s`"})
	recipes.Register(deployedKind, recipes.Kind{Reproduce: refuseProbes})
}

const deployedKind = "audit-deployed"

func reproduce(ctx context.Context, original *replay.Result, opts recipes.Reproduction) (*replay.Result, error) {
	if opts.Image != "" || len(opts.Sources) > 0 {
		return nil, errors.New("--image and --source do not apply to an audit; run `custody audit REPO` with the tools that you want")
	}
	// A live call that the ledger answered from an earlier trial would reproduce nothing.
	calls := Calls{Models: opts.Models, Budget: opts.Budget, Recorded: !opts.Live, NoReuse: true}
	return Rerun(ctx, original, calls, opts.Options.Options)
}

func refuseProbes(context.Context, *replay.Result, recipes.Reproduction) (*replay.Result, error) {
	return nil, errors.New("a plan may not choose an address, so its health checks are not repeated; run `custody audit deployed` again")
}
