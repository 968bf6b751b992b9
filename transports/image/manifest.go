package image

import (
	"bytes"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// maxIndexDepth allows for a layout's index that lists a registry's index that lists manifests.
const maxIndexDepth = 4

// here is the platform whose images this machine runs. On macOS and Windows an engine does so in Linux.
var here = v1.Platform{OS: "linux", Architecture: runtime.GOARCH}

// image is one platform's manifest with its configuration.
type image struct {
	digest   v1.Hash
	size     int64 // of the manifest
	manifest *v1.Manifest
	config   *v1.ConfigFile
}

// documents returns the index, manifest or configuration with a digest, checked against it.
type documents func(v1.Hash) ([]byte, error)

// selectImage follows indexes from top to the image for this machine.
func selectImage(read documents, top v1.Hash) (*image, error) {
	for range maxIndexDepth {
		data, err := read(top)
		if err != nil {
			return nil, err
		}
		index, err := v1.ParseIndexManifest(bytes.NewReader(data))
		if err != nil {
			return nil, fmt.Errorf("%s is neither an index nor a manifest: %w", top, err)
		}
		if index.Manifests == nil {
			img, err := readImage(read, top)
			if err != nil {
				return nil, err
			}
			return img, img.checkPlatform()
		}
		if top, err = selectEntry(index.Manifests); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("indexes are nested more than %d deep", maxIndexDepth)
}

func selectEntry(entries []v1.Descriptor) (v1.Hash, error) {
	var platforms []string
	var unlabelled []v1.Hash
	for _, entry := range entries {
		switch {
		case entry.Platform == nil:
			if !slices.Contains(unlabelled, entry.Digest) {
				unlabelled = append(unlabelled, entry.Digest)
			}
		case entry.Platform.Satisfies(here):
			return parseDigest(entry.Digest.String())
		case entry.Platform.OS != "unknown": // which is how attestations are listed
			platforms = append(platforms, entry.Platform.String())
		}
		if len(unlabelled) > 1 {
			return v1.Hash{}, errSeveralImages
		}
	}
	if len(unlabelled) == 1 {
		return parseDigest(unlabelled[0].String())
	}
	if len(platforms) == 0 {
		return v1.Hash{}, errors.New("its index lists no image")
	}
	return v1.Hash{}, wrongPlatform(strings.Join(platforms, ", "))
}

var errSeveralImages = errors.New("it holds several images; save the one that you want to a file of its own")

func wrongPlatform(offered string) error {
	return fmt.Errorf("it is built for %q and this machine runs %s; use an image built for that", offered, here.String())
}

func readImage(read documents, hash v1.Hash) (*image, error) {
	data, err := read(hash)
	if err != nil {
		return nil, err
	}
	img := &image{digest: hash, size: int64(len(data))}
	if img.manifest, err = v1.ParseManifest(bytes.NewReader(data)); err != nil {
		return nil, fmt.Errorf("manifest %s: %w", hash, err)
	}
	if !img.manifest.Config.MediaType.IsConfig() {
		return nil, fmt.Errorf("%s is not the manifest of a container image (Docker's schema 1 is not read)", hash)
	}
	if err := img.checkBlobs(); err != nil {
		return nil, err
	}
	if data, err = read(img.manifest.Config.Digest); err != nil {
		return nil, err
	}
	if img.config, err = v1.ParseConfigFile(bytes.NewReader(data)); err != nil {
		return nil, fmt.Errorf("configuration %s: %w", img.manifest.Config.Digest, err)
	}
	if layers, listed := len(img.manifest.Layers), len(img.config.RootFS.DiffIDs); layers != listed {
		return nil, fmt.Errorf("its manifest has %d layers and its configuration %d", layers, listed)
	}
	return img, nil
}

// blobs lists the manifest, the configuration and the layers.
func (img *image) blobs() []v1.Descriptor {
	return append([]v1.Descriptor{{Digest: img.digest, Size: img.size}, img.manifest.Config}, img.manifest.Layers...)
}

func (img *image) checkBlobs() error {
	if len(img.manifest.Layers) > maxLayers {
		return fmt.Errorf("it has %d layers, over the limit of %d", len(img.manifest.Layers), maxLayers)
	}
	var total int64
	for _, blob := range img.blobs() {
		if _, err := parseDigest(blob.Digest.String()); err != nil {
			return err
		}
		if blob.Size < 0 || blob.Size > maxSize-total {
			return errTooLarge
		}
		total += blob.Size
	}
	return nil
}

func (img *image) checkPlatform() error {
	if img.config.OS != here.OS || img.config.Architecture != here.Architecture {
		return wrongPlatform(img.config.OS + "/" + img.config.Architecture)
	}
	return nil
}
