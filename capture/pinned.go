package capture

import (
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/image"
)

// noteImages tells the cache that this ledger pins some of its images.
func (s *session) noteImages() {
	if len(imagesOf(s.containers.plan)) == 0 {
		return
	}
	// A cache that cannot be written cannot be pruned by this user either.
	_ = image.Open(s.containers.cache).AddUser(s.Ledger.Dir())
}

func imagesOf(plan *record.Plan) (images []string) {
	for _, runtime := range plan.Runtimes {
		if runtime.Image != record.Host {
			images = append(images, runtime.Image)
		}
	}
	return images
}

// PinnedImages gives, by the digest of each image, the folder of a trial that pins it.
// It looks in the given ledger, and in every other that has used the cache's images.
func PinnedImages(cache string, here *ledger.Ledger) (map[string]string, error) {
	others, err := image.Open(cache).Users()
	if err != nil {
		return nil, err
	}
	pinned := map[string]string{}
	for _, dir := range append(others, here.Dir()) {
		trials, err := ledger.At(dir).Trials()
		if err != nil {
			return nil, err
		}
		for _, trial := range trials {
			for _, digest := range imagesOf(Peek[record.Plan](trial, "plan.json")) {
				pinned[digest] = trial
			}
		}
	}
	return pinned, nil
}
