package libraries

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/custody/custody/transports/lazy"
)

// standardLibrary is a folder whose files are named one level deeper than others'.
var standardLibrary = lazy.Regexp(`/python\d\.\d+t?$`)

// unread are the folders that are derived from others, or that no experiment loads. Python's packages are roots of their own.
func unread(folder, name string) bool {
	return name == "__pycache__" || standardLibrary().MatchString(folder) && slices.Contains([]string{"site-packages", "dist-packages", "test"}, name)
}

// folderListing is the files beneath a folder, with their paths inside it.
type folderListing struct {
	files []File
	names []string
}

// readFolder names the entries at the top of a folder, each with one digest for all beneath it.
func (s *survey) readFolder(folder string) *surveyed {
	var listing folderListing
	s.list(&listing, folder, "")
	depth := 1
	if standardLibrary().MatchString(folder) {
		depth = 2
	}
	sums, groups := map[string]string{}, map[string]digest.Digester{}
	for i, sum := range s.Hash(listing.files) {
		name := strings.ToValidUTF8(listing.names[i], "?")
		parts := strings.SplitAfterN(name, "/", depth+1)
		if len(parts) <= depth {
			sums[name] = shortOrUnread(sum)
			continue
		}
		group := strings.Join(parts[:depth], "")
		if groups[group] == nil {
			groups[group] = digest.SHA256.Digester()
		}
		fmt.Fprintln(groups[group].Hash(), sum, name)
	}
	for group, digester := range groups {
		sums[group] = Short(digester.Digest())
	}
	root := new(surveyed)
	for _, name := range slices.Sorted(maps.Keys(sums)) {
		root.entries = append(root.entries, sums[name]+" "+name)
	}
	key := digest.FromString(folder + "\n" + strings.Join(root.entries, "\n"))
	root.needs = s.locate(s.Remember(key, func() []string { return listing.wants(s.Root) }))
	return root
}

// list takes a link to a file for that file, and passes over a link to a folder. What cannot be read, no unit can read.
func (s *survey) list(listing *folderListing, folder, inside string) {
	opened, err := os.Open(s.root.Host(folder))
	if err != nil {
		return
	}
	infos, _ := opened.Readdir(0)
	opened.Close()
	slices.SortFunc(infos, func(a, b fs.FileInfo) int { return strings.Compare(a.Name(), b.Name()) })
	for _, info := range infos {
		name, file := info.Name(), folder+"/"+info.Name()
		if info.IsDir() && !unread(folder, name) {
			s.list(listing, file, inside+name+"/")
		}
		if info.Mode()&fs.ModeSymlink != 0 {
			file, info = s.visible(file)
		}
		if info != nil && info.Mode().IsRegular() {
			listing.files, listing.names = append(listing.files, File{s.root.Host(file), info}), append(listing.names, inside+name)
		}
	}
}

// wants lists the libraries that the folder's own programs and modules need.
func (l *folderListing) wants(root string) (wants []string) {
	own := map[string]bool{}
	for i, file := range l.files {
		if mayBeObject(file.Path, file.Info.Mode()&0o111 != 0) {
			own[path.Base(l.names[i])] = true
			wants = append(wants, wantsOf(file.Path, path.Dir(strings.TrimPrefix(file.Path, root)))...)
		}
	}
	return without(wants, own)
}
