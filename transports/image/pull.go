package image

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// Pull downloads this machine's variant of an image, by tag or by digest, with
// the credentials of `docker login` or `podman login`. The result's Name is the
// pinned reference to put in a recipe.
func (s *Store) Pull(ctx context.Context, ref string) (Info, error) {
	parsed, err := name.ParseReference(ref)
	if err != nil {
		return Info{}, fmt.Errorf("%q is not a registry reference such as registry/name:tag or registry/name@sha256:…", ref)
	}
	puller, err := remote.NewPuller(remote.WithAuthFromKeychain(logins), remote.WithUserAgent("custody"))
	if err != nil {
		return Info{}, err
	}
	info, err := s.admit(func(st *stage) (origin, nameRecord, error) {
		top, err := puller.Get(ctx, parsed)
		if err != nil {
			return nil, nameRecord{}, err
		}
		stored, err := st.putDocument(top.Manifest)
		from := &registry{ctx: ctx, puller: puller, repository: parsed.Context(), manifests: map[v1.Hash]bool{}}
		from.noteManifests(top.Manifest)
		return from.open, nameRecord{pinnedReference(parsed, stored.Digest.String()), stored.Digest}, err
	})
	if refusal, ok := errors.AsType[*transport.Error](err); ok {
		switch refusal.StatusCode {
		case http.StatusUnauthorized, http.StatusForbidden:
			err = fmt.Errorf("%w; check the name, or run `docker login %s`", err, parsed.Context().RegistryStr())
		case http.StatusNotFound:
			err = fmt.Errorf("%w; check the name and the tag or digest", err)
		}
	}
	if err != nil {
		return Info{}, fmt.Errorf("pull %s: %w", ref, err)
	}
	return info, nil
}

func pinnedReference(ref name.Reference, digest string) string {
	return ref.Context().Name() + "@" + digest
}

// registry is one repository, for the length of one pull. It asks the registry
// alone, and never the addresses that a manifest may list for a layer.
type registry struct {
	ctx        context.Context
	puller     *remote.Puller
	repository name.Repository
	// manifests are the entries of indexes, which a registry serves apart from other blobs.
	manifests map[v1.Hash]bool
}

func (r *registry) noteManifests(document []byte) {
	if index, err := v1.ParseIndexManifest(bytes.NewReader(document)); err == nil {
		for _, entry := range index.Manifests {
			r.manifests[entry.Digest] = true
		}
	}
}

func (r *registry) open(hash v1.Hash) (io.ReadCloser, error) {
	ref := r.repository.Digest(hash.String())
	if r.manifests[hash] {
		found, err := r.puller.Get(r.ctx, ref)
		if err != nil {
			return nil, err
		}
		r.noteManifests(found.Manifest)
		return io.NopCloser(bytes.NewReader(found.Manifest)), nil
	}
	blob, err := r.puller.Layer(r.ctx, ref)
	if err != nil {
		return nil, err
	}
	return blob.Compressed()
}
