package image

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// The two documents that custody makes are spelled out: their bytes decide an
// imported image's digest, which must not move with a library's field order.
const (
	configTemplate   = `{"architecture":%q,"os":"linux","config":{"Env":%s},"rootfs":{"type":"layers","diff_ids":[%q]}}`
	manifestTemplate = `{"schemaVersion":2,"mediaType":"application/vnd.oci.image.manifest.v1+json",` +
		`"config":{"mediaType":"application/vnd.oci.image.config.v1+json","digest":%q,"size":%d},"layers":[%s]}`
	layerTemplate = `{"mediaType":%q,"digest":%q,"size":%d}`

	usualPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
)

// configOf is the configuration of an image of one layer. With no environment it gets the usual PATH.
func configOf(architecture string, env []string, diffID string) []byte {
	if env == nil {
		env = []string{"PATH=" + usualPath}
	}
	list, _ := json.Marshal(env, jsontext.AllowInvalidUTF8(true)) // any strings can be encoded
	return fmt.Appendf(nil, configTemplate, architecture, list, diffID)
}

func (st *stage) wrapRootFS(archive *archive) (v1.Hash, error) {
	return st.putManifest(configOf(archive.architecture, nil, archive.blob.Digest.String()), []v1.Descriptor{archive.blob})
}

func (st *stage) putManifest(config []byte, layers []v1.Descriptor) (v1.Hash, error) {
	stored, err := st.putDocument(config)
	if err != nil {
		return v1.Hash{}, err
	}
	var list [][]byte
	for _, layer := range layers {
		list = append(list, fmt.Appendf(nil, layerTemplate, cmp.Or(layer.MediaType, types.OCIUncompressedLayer), layer.Digest.String(), layer.Size))
	}
	manifest, err := st.putDocument(fmt.Appendf(nil, manifestTemplate, stored.Digest.String(), stored.Size, bytes.Join(list, []byte(","))))
	return manifest.Digest, err
}
