//go:build linux

package evidence

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/evidence/internal/sigstoretest"
	"github.com/custody/custody/evidence/sign"
	"github.com/custody/custody/oracle/replay"
)

// keys writes NAME.key and NAME.pub.
func (l lab) keys(name string) (sign.Signer, *sign.Policy) {
	private, public, err := sign.GenerateKey("")
	l.must(err)
	l.must(os.WriteFile(l.path(name+".key"), private, 0o600))
	l.must(os.WriteFile(l.path(name+".pub"), public, 0o600))
	return sign.Signer{Key: got(sign.LoadKey(l.path(name+".key"), nil))}, got(sign.Trust{Key: l.path(name + ".pub")}.Load())
}

func (l lab) wantLevel(v *Verified, name, state, detail string) {
	l.t.Helper()
	levels := v.Levels()
	level := levels[slices.IndexFunc(levels, func(level Level) bool { return level.Name == name })]
	if level.State != state || !strings.Contains(level.Detail, detail) {
		l.t.Errorf("got %+v, want %s with %q", level, state, detail)
	}
}

func TestCosignAcceptsOurBundle(t *testing.T) {
	cosign, l := sigstoretest.FindCosign(t), newLab(t)
	signer, _ := l.keys("author")
	l.keys("other")
	trial := l.run(l.options("t1"))
	got(trial.Sign(t.Context(), signer))
	files := filesOfTar(got(trial.Export(l.path("t1.custody"), ExportOptions{})).Path)
	l.must(os.CopyFS(cosign.Dir, files))
	signature := got(files.Glob("signatures/*"))[0]
	verify := func(key, file string) error {
		return cosign.Run("verify-blob-attestation", "--bundle", signature, "--key", l.path(key), "--insecure-ignore-tlog", "--type", sign.ReceiptType, file)
	}
	l.must(verify("author.pub", "trial/receipt.json"))
	l.refused(verify("other.pub", "trial/receipt.json"), "signature")
	l.refused(verify("author.pub", "trial/plan.json"), "digest")
}

func TestCosignAttestationPasses(t *testing.T) {
	cosign, l := sigstoretest.FindCosign(t), newLab(t)
	trial, other := l.run(l.options("t1")), l.run(l.options("t2"))
	l.must(cosign.Run("generate-key-pair"))
	cosign.Write("predicate.json", []byte("{}"))
	attest := func(v *Verified, predicateType string) []byte {
		l.must(cosign.Run("attest-blob", "--yes", "--key", "cosign.key", "--signing-config", "no-services.json", "--trusted-root", "no-authorities.json",
			"--type", predicateType, "--predicate", "predicate.json", "--bundle", "out.json", v.Dir+"/receipt.json"))
		return got(os.ReadFile(cosign.Path("out.json")))
	}
	policy := got(sign.Trust{Key: cosign.Path("cosign.pub")}.Load())
	bundle := got(l.verify(got(trial.Export(l.path("t1.custody"), ExportOptions{})).Path))
	for want, wrong := range map[string][]byte{"predicate type": attest(trial, sign.PlanType), "over another file": attest(other, sign.ReceiptType)} {
		l.refused(bundle.RequireSigner(policy, wrong), want)
		_, err := bundle.Attach(wrong)
		l.refused(err, want)
	}
	got(bundle.Attach(attest(trial, sign.ReceiptType)))
	l.must(got(l.verify(bundle.Dir)).RequireSigner(policy))
	_, stranger := l.keys("stranger")
	l.refused(got(l.verify(bundle.Dir)).RequireSigner(stranger), "no valid signature")
}

func TestRemovedOrTransplantedSignatureFails(t *testing.T) {
	l := newLab(t)
	signer, policy := l.keys("author")
	trial, other := l.run(l.options("t1")), l.run(l.options("t2"))
	unsigned := got(trial.Export(l.path("unsigned"), ExportOptions{}))
	signed := got(trial.Sign(t.Context(), signer))
	files := filesOfTar(got(trial.Export(l.path("signed"), ExportOptions{})).Path)
	l.must(got(l.verify(l.tarOf(files))).RequireSigner(policy))

	maps.DeleteFunc(files, func(name string, _ *fstest.MapFile) bool { return strings.HasPrefix(name, "signatures/") })
	_, err := l.verify(l.tarOf(files))
	l.refused(err, ".sigstore.json is missing")
	l.refused(got(l.verify(unsigned.Path)).RequireSigner(policy), "has no signature")

	other.signatures = [][]byte{signed.Signature}
	transplanted := got(l.verify(got(other.Export(l.path("transplanted"), ExportOptions{})).Path))
	l.refused(transplanted.RequireSigner(policy), "over another file")
	l.wantLevel(transplanted, "signature", "none", "unsigned, and 1 not about this receipt")
}

func TestKeylessPreregistration(t *testing.T) {
	l, service := newLab(t), sigstoretest.Start(t)
	signer := sign.Signer{IdentityToken: sigstoretest.Token, Fulcio: service.Fulcio, Rekor: service.Rekor, Timestamp: service.Timestamp}
	trust := sign.Trust{TrustedRoot: service.TrustedRoot(true), Identity: sigstoretest.Identity, Issuer: sigstoretest.Issuer}
	pilot := l.run(l.options("pilot"))

	planOnly := l.options("t1")
	planOnly.Mode = capture.Plan
	planned := l.run(planOnly)
	l.refused(planned.RequireSigner(got(trust.Load())), "is open")
	got(planned.Sign(t.Context(), signer))
	trial := l.run(l.options("t1"))
	l.wantLevel(trial, "pre-registration", "partial", "self-attested")
	// The plan's signature does not vouch for the results, and never reaches back to a finished trial.
	l.refused(trial.RequireSigner(got(trust.Load()), trial.Trial.Preregistration), "predicate type")
	l.wantLevel(l.run(l.options("pilot")), "pre-registration", "none", "not signed")

	got(trial.Sign(t.Context(), signer))
	bundle := got(l.verify(got(trial.Export(l.path("t1.custody"), ExportOptions{})).Path))
	l.must(bundle.RequireSigner(got(trust.Load())))
	l.wantLevel(bundle, "signature", "ok", sigstoretest.Identity)
	l.wantLevel(bundle, "pre-registration", "ok", "cannot exclude earlier runs; the journal shows 1 earlier trial")

	continuing := l.options("t2")
	continuing.ContinueFrom = pilot.Result
	adopted := l.run(continuing)
	got(adopted.Sign(t.Context(), signer))
	l.must(adopted.RequireSigner(got(trust.Load())))
	l.wantLevel(adopted, "pre-registration", "partial", "1 unit came from earlier trials")

	trust.Identity = "other@example.test"
	l.refused(got(l.verify(bundle.Dir)).RequireSigner(got(trust.Load())), "no valid signature by other@example.test")
}

func TestLevelsCountApartWhatWasNotRecomputed(t *testing.T) {
	l := newLab(t)
	trial := l.run(l.options("t1"))
	trial.Summary.Verdicts.Count, trial.Summary.Verdicts.Proposed = 5, 2
	l.wantLevel(trial, "verdicts", "partial", "3 recomputed from raw records; 2 more rest on a proposer's word")
	trial.Summary.Units["model/v1"] = replay.Units{Performed: 2, Adopted: 1, Declined: 4}
	l.wantLevel(trial, "model calls", "partial", "3 replayed: each request was rebuilt and each answer read again; 1 of them reused from earlier trials; 4 declined")
}
