package sign

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"github.com/opencontainers/go-digest"
	protocommon "github.com/sigstore/protobuf-specs/gen/pb-go/common/v1"
	"github.com/sigstore/sigstore/pkg/cryptoutils"

	"github.com/custody/custody/transports/userfile"
)

// Key is a private ECDSA P-256 key.
type Key struct{ private *ecdsa.PrivateKey }

// GenerateKey returns a new key pair as PEM. With a password the private key is
// encrypted as cosign does it, and without one it is plain PKCS #8.
func GenerateKey(password string) (private, public []byte, err error) {
	var encrypt cryptoutils.PassFunc
	if password != "" {
		encrypt = func(bool) ([]byte, error) { return []byte(password), nil }
	}
	return cryptoutils.GeneratePEMEncodedECDSAKeyPair(elliptic.P256(), encrypt)
}

// LoadKey reads a private key made by GenerateKey, cosign or OpenSSL. It calls
// password only if the key is encrypted.
func LoadKey(path string, password func() (string, error)) (*Key, error) {
	block, err := readPEM(path)
	if err != nil {
		return nil, err
	}
	if !strings.HasSuffix(block.Type, "PRIVATE KEY") {
		return nil, fmt.Errorf("%s holds a %q; signing takes the private key", path, block.Type)
	}
	if block.Type == "ENCRYPTED PRIVATE KEY" {
		return nil, fmt.Errorf("%s is encrypted in OpenSSL's way; decrypt it with `openssl pkey`, or make a key with `custody keygen`", path)
	}
	parsed, err := cryptoutils.UnmarshalPEMToPrivateKey(pem.EncodeToMemory(block), func(bool) ([]byte, error) {
		text, err := password()
		return append([]byte{}, text...), err // cosign encrypts with the empty password too, and nil would mean none
	})
	if err != nil {
		return nil, fmt.Errorf("cannot read the key in %s (if it is encrypted, check the password): %w", path, err)
	}
	private, ok := parsed.(*ecdsa.PrivateKey)
	if !ok || private.Curve != elliptic.P256() {
		return nil, fmt.Errorf("%s is not an ECDSA P-256 key; make one with `custody keygen`", path)
	}
	return &Key{private}, nil
}

func loadPublicKey(path string) (crypto.PublicKey, error) {
	block, err := readPEM(path)
	if err != nil {
		return nil, err
	}
	if block.Type != "PUBLIC KEY" {
		return nil, fmt.Errorf("%s holds a %q; verifying takes the public key, whose name usually ends in .pub", path, block.Type)
	}
	public, err := x509.ParsePKIXPublicKey(block.Bytes)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return public, nil
}

func readPEM(path string) (*pem.Block, error) {
	text, err := ReadFile(path)
	if err != nil {
		return nil, err
	}
	block, rest := pem.Decode(text)
	if block != nil && block.Type == "EC PARAMETERS" { // `openssl ecparam -genkey` puts these first
		block, _ = pem.Decode(rest)
	}
	if block == nil {
		return nil, fmt.Errorf("%s holds no key in PEM form, between -----BEGIN and -----END lines; `custody keygen` makes a pair", path)
	}
	return block, nil
}

// ReadFile reads a signature, key, token or trusted root as text.
func ReadFile(path string) ([]byte, error) { return userfile.Read(path, maxBytes) }

// fingerprint is the digest of a public key in DER form, by which people can compare keys.
func fingerprint(public crypto.PublicKey) (digest.Digest, error) {
	der, err := x509.MarshalPKIXPublicKey(public)
	return digest.SHA256.FromBytes(der), err
}

// keypair is a Key as sigstore-go takes it, which ships no such type for a stored key.
type keypair struct{ private *ecdsa.PrivateKey }

func (keypair) GetHashAlgorithm() protocommon.HashAlgorithm {
	return protocommon.HashAlgorithm_SHA2_256
}
func (keypair) GetKeyAlgorithm() string          { return "ECDSA" }
func (k keypair) GetPublicKey() crypto.PublicKey { return k.private.Public() }

func (keypair) GetSigningAlgorithm() protocommon.PublicKeyDetails {
	return protocommon.PublicKeyDetails_PKIX_ECDSA_P256_SHA_256
}

func (k keypair) GetHint() []byte {
	der, _ := x509.MarshalPKIXPublicKey(k.private.Public()) // cannot fail for P-256
	sum := sha256.Sum256(der)
	return base64.StdEncoding.AppendEncode(nil, sum[:])
}

func (k keypair) GetPublicKeyPem() (string, error) {
	text, err := cryptoutils.MarshalPublicKeyToPEM(k.private.Public())
	return string(text), err
}

func (k keypair) SignData(_ context.Context, data []byte) (signature, signed []byte, err error) {
	if k.private == nil {
		return nil, nil, errors.New("the key is empty; use LoadKey")
	}
	sum := sha256.Sum256(data)
	signature, err = ecdsa.SignASN1(rand.Reader, k.private, sum[:])
	return signature, sum[:], err
}
