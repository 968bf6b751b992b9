package sign

import (
	"fmt"
	"os"
	"testing"

	"github.com/custody/custody/evidence/internal/sigstoretest"
)

func TestCosignAgreesOnKeylessSignaturesAndTimestamps(t *testing.T) {
	cosign, service := sigstoretest.FindCosign(t), sigstoretest.Start(t)
	root := service.TrustedRoot(true)
	cosign.Write("receipt.json", []byte("a receipt"))

	ours := Signer{IdentityToken: sigstoretest.Token, Fulcio: service.Fulcio, Rekor: service.Rekor, Timestamp: service.Timestamp}
	cosign.Write("ours.json", must(ours.Sign(t.Context(), receipt)))
	verify := func(identity string) error {
		return cosign.Run("verify-blob-attestation", "--bundle", "ours.json", "--trusted-root", root, "--type", ReceiptType,
			"--certificate-identity", identity, "--certificate-oidc-issuer", sigstoretest.Issuer,
			"--use-signed-timestamps", "--insecure-ignore-sct", "receipt.json")
	}
	if err := verify(sigstoretest.Identity); err != nil {
		t.Error(err)
	}
	wantError(t, verify("other@example.test"), "expected SAN")

	entry := func(url string) string {
		return fmt.Sprintf(`[{"url":%q,"majorApiVersion":1,"validFor":{"start":"2000-01-01T00:00:00Z"},"operator":"test"}]`, url)
	}
	cosign.Write("services.json", fmt.Appendf(nil, `{"mediaType":"application/vnd.dev.sigstore.signingconfig.v0.2+json",
		"caUrls":%s,"oidcUrls":%[1]s,"rekorTlogUrls":%s,"rekorTlogConfig":{"selector":"ANY"},"tsaUrls":%s,"tsaConfig":{"selector":"ANY"}}`,
		entry(service.Fulcio), entry(service.Rekor), entry(service.Timestamp)))
	cosign.Write("predicate.json", []byte("{}"))
	err := cosign.Run("attest-blob", "--yes", "--identity-token", sigstoretest.Token, "--signing-config", "services.json", "--trusted-root", root,
		"--type", ReceiptType, "--predicate", "predicate.json", "--bundle", "theirs.json", "receipt.json")
	if err != nil {
		t.Fatal(err)
	}
	trust := Trust{TrustedRoot: root, Identity: sigstoretest.Identity, Issuer: sigstoretest.Issuer}
	if seen, err := checked(must(os.ReadFile(cosign.Path("theirs.json"))), receipt, trust); err != nil || seen.IsZero() {
		t.Errorf("seen at %v, error %v", seen, err)
	}
}

func TestKeysServeBothTools(t *testing.T) {
	cosign := sigstoretest.FindCosign(t)
	private, public, err := GenerateKey(sigstoretest.Password)
	if err != nil {
		t.Fatal(err)
	}
	cosign.Write("ours.key", private)
	if err := cosign.Run("public-key", "--key", "ours.key", "--outfile", "ours.pub"); err != nil {
		t.Fatal(err)
	}
	if got := must(os.ReadFile(cosign.Path("ours.pub"))); string(got) != string(public) {
		t.Errorf("cosign derives %s, want %s", got, public)
	}
	if err := cosign.Run("generate-key-pair"); err != nil {
		t.Fatal(err)
	}
	key := must(LoadKey(cosign.Path("cosign.key"), password(sigstoretest.Password)))
	must(checked(must(Signer{Key: key}.Sign(t.Context(), receipt)), receipt, Trust{Key: cosign.Path("cosign.pub")}))
}
