// Package sigstoretest serves a certificate authority, a transparency log and a
// timestamp authority on loopback, for tests. Their certificates and proofs come
// from sigstore-go's test authorities. The identity token is believed unchecked.
package sigstoretest

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/asn1"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/digitorus/timestamp"
	"github.com/go-json-experiment/json"
	"github.com/go-openapi/runtime"
	"github.com/sigstore/rekor/pkg/generated/models"
	"github.com/sigstore/rekor/pkg/types"
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/testing/ca"
	"github.com/sigstore/sigstore-go/pkg/tlog"
	"github.com/sigstore/sigstore/pkg/cryptoutils"
)

// The signer that Token names.
const (
	Identity = "author@example.test"
	Issuer   = "https://issuer.example.test"
)

// Token is an identity token for Identity.
var Token = base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"RS256"}`)) + "." + base64.RawURLEncoding.EncodeToString(
	fmt.Appendf(nil, `{"iss":%q,"sub":"1","email":%q,"email_verified":true}`, Issuer, Identity)) + ".c2ln"

// Service is the three authorities.
type Service struct {
	Fulcio, Rekor, Timestamp string

	t                   testing.TB
	log                 *ca.VirtualSigstore
	fulcio              *root.FulcioCertificateAuthority
	tsa                 *root.SigstoreTimestampingAuthority
	fulcioKey, stampKey *ecdsa.PrivateKey
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// Start serves new authorities until the test ends.
func Start(t testing.TB) *Service {
	s := &Service{t: t, log: must(ca.NewVirtualSigstore()), stampKey: must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))}
	top, topKey, err := ca.GenerateRootCa()
	check(err)
	issuing, issuingKey, err := ca.GenerateFulcioIntermediate(top, topKey)
	check(err)
	stamping, stampingKey, err := ca.GenerateTSAIntermediate(top, topKey)
	check(err)
	since := time.Now().Add(-time.Minute)
	s.fulcioKey = issuingKey
	s.fulcio = &root.FulcioCertificateAuthority{Root: top, Intermediates: []*x509.Certificate{issuing}, ValidityPeriodStart: since}
	s.tsa = &root.SigstoreTimestampingAuthority{
		Root: top, Intermediates: []*x509.Certificate{stamping}, ValidityPeriodStart: since,
		Leaf: must(ca.GenerateTSALeafCert(since, s.stampKey, stamping, stampingKey)),
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /api/v2/signingCert", s.certify)
	mux.HandleFunc("POST /api/v1/log/entries", s.record)
	mux.HandleFunc("POST /timestamp", s.stamp)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.Fulcio, s.Rekor, s.Timestamp = server.URL, server.URL, server.URL+"/timestamp"
	return s
}

// TrustedRoot writes a root for the authorities, with or without the log, and returns its path.
func (s *Service) TrustedRoot(withLog bool) string {
	logs := map[string]*root.TransparencyLog{}
	if withLog {
		logs = s.log.RekorLogs()
		for id, log := range logs {
			log.ID = must(hex.DecodeString(id))
		}
	}
	trusted := must(root.NewTrustedRoot(root.TrustedRootMediaType01,
		[]root.CertificateAuthority{s.fulcio}, nil, []root.TimestampingAuthority{s.tsa}, logs))
	path := filepath.Join(s.t.TempDir(), "trusted_root.json")
	check(os.WriteFile(path, must(trusted.MarshalJSON()), 0o644))
	return path
}

// publicOnly lets the test authority, which asks for a key pair, certify a public key.
type publicOnly struct {
	crypto.Signer
	public crypto.PublicKey
}

func (p publicOnly) Public() crypto.PublicKey { return p.public }

func (s *Service) certify(w http.ResponseWriter, r *http.Request) {
	if token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "); token != Token {
		http.Error(w, "cannot accept "+token, http.StatusUnauthorized)
		return
	}
	var request struct {
		PublicKeyRequest struct{ PublicKey struct{ Content string } }
	}
	check(json.UnmarshalRead(r.Body, &request, json.MatchCaseInsensitiveNames(true)))
	public := must(cryptoutils.UnmarshalPEMToPublicKey([]byte(request.PublicKeyRequest.PublicKey.Content)))
	leaf := must(ca.GenerateLeafCert(Identity, Issuer, time.Now().Add(-time.Second), publicOnly{public: public}, s.fulcio.Intermediates[0], s.fulcioKey))
	fmt.Fprintf(w, `{"signedCertificateEmbeddedSct":{"chain":{"certificates":[%q]}}}`, must(cryptoutils.MarshalCertificateToPEM(leaf)))
}

func (s *Service) record(w http.ResponseWriter, r *http.Request) {
	entry := must(types.CreateVersionedEntry(must(models.UnmarshalProposedEntry(r.Body, runtime.JSONConsumer()))))
	body := must(types.CanonicalizeEntry(r.Context(), entry))
	payload := tlog.RekorPayload{Body: base64.StdEncoding.EncodeToString(body), IntegratedTime: time.Now().Unix(), LogID: must(s.log.RekorLogID())}
	answer := models.LogEntry{"entry": {
		Body: payload.Body, IntegratedTime: &payload.IntegratedTime, LogID: &payload.LogID, LogIndex: &payload.LogIndex,
		Verification: &models.LogEntryAnonVerification{
			InclusionProof: must(s.log.GetInclusionProof(body)), SignedEntryTimestamp: must(s.log.RekorSignPayload(payload)),
		},
	}}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("ETag", "entry")
	w.WriteHeader(http.StatusCreated)
	check(runtime.JSONProducer().Produce(w, answer))
}

func (s *Service) stamp(w http.ResponseWriter, r *http.Request) {
	request := must(timestamp.ParseRequest(must(io.ReadAll(r.Body))))
	stamp := timestamp.Timestamp{
		HashAlgorithm: request.HashAlgorithm, HashedMessage: request.HashedMessage,
		Time: time.Now(), Policy: asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 57264, 2},
	}
	must(w.Write(must(stamp.CreateResponseWithOpts(s.tsa.Leaf, s.stampKey, crypto.SHA256))))
}
