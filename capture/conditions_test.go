package capture

import (
	"context"
	"testing"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/store"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

func TestOnlyVersion2HasConditions(t *testing.T) {
	withConditions := func(ctx context.Context, e replay.Effect, packet *store.PacketWriter) error {
		packet.SetConditions(&ledger.Conditions{CPUs: []int{3}})
		return echo(ctx, e, packet)
	}
	draft := emptyDraft(t, "echo")
	_, err := Run(t.Context(), draft, echoAll("a"), echoOptions(t.TempDir(), "t", withConditions))
	wantError(t, err, `version 1 has no field "conditions"`)

	draft.Plan.SetVersion(record.V2)
	result, err := Run(t.Context(), draft, echoAll("a"), echoOptions(t.TempDir(), "t", withConditions))
	must(t, err)
	must(t, verifyDir(result.Dir, echoAll("a")))
}
