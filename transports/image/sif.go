package image

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/opencontainers/go-digest"
	"github.com/sylabs/sif/v2/pkg/sif"
	squashfs "github.com/sylabs/squashfs/low"
	"github.com/sylabs/squashfs/low/inode"

	"github.com/custody/custody/transports/lazy"
)

// IsSIF reports whether there is a SIF file at path.
func IsSIF(path string) bool {
	const magic, offset = "SIF_MAGIC", 32
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	found := make([]byte, len(magic))
	_, err = file.ReadAt(found, offset)
	return err == nil && string(found) == magic
}

// ImportIfSIF returns ref, unless that is the path of a SIF file. Then it returns the file's
// reference, and imports the file if the store lacks it. Hash gives a file's digest.
func (s *Store) ImportIfSIF(ref string, hash func(path string) (digest.Digest, error)) (string, error) {
	_, err := s.Resolve(ref)
	stored := err == nil
	endsInSIF := strings.EqualFold(path.Ext(ref), ".sif")
	switch {
	case stored && !endsInSIF:
		return ref, nil
	case IsSIF(ref):
		return s.useSIF(ref, hash)
	case stored || !endsInSIF:
		return ref, nil
	}
	if _, err := os.Stat(ref); err != nil {
		return "", fmt.Errorf("there is no SIF file at %s", ref)
	}
	return "", fmt.Errorf("%s is not a SIF file; `apptainer build` makes one, and `custody image import` takes a tar", ref)
}

func (s *Store) useSIF(path string, hash func(string) (digest.Digest, error)) (ref string, _ error) {
	sum, err := hash(path)
	if err != nil {
		return "", err
	}
	ref = SIFReference + sum.String()
	if _, err := s.Resolve(ref); err == nil {
		return ref, nil
	}
	_, err = s.importSIF(path, ref)
	return ref, err
}

// importSIF makes an image of the file's root file system. The same file gives the same digest on every machine.
func (s *Store) importSIF(path, name string) (Info, error) {
	info, err := s.admit(func(st *stage) (origin, nameRecord, error) {
		top, err := st.convertSIF(path)
		return nil, nameRecord{name, top}, err
	})
	if err != nil {
		return Info{}, fmt.Errorf("import %s: %w", path, err)
	}
	return info, nil
}

func (st *stage) convertSIF(path string) (v1.Hash, error) {
	file, err := os.Open(path)
	if err != nil {
		return v1.Hash{}, err
	}
	defer file.Close()
	partition, architecture, err := systemPartition(file)
	if err != nil {
		return v1.Hash{}, err
	}
	c := &converter{scripts: map[string][]byte{}, names: map[uint32]string{}}
	layer, err := st.putWritten(func(w io.Writer) error { return c.convert(partition, w) })
	if err != nil {
		return v1.Hash{}, err
	}
	var scripts [][]byte
	for _, name := range slices.Sorted(maps.Keys(c.scripts)) {
		scripts = append(scripts, c.scripts[name])
	}
	return st.putManifest(configOf(architecture, exportedBy(scripts), layer.Digest.String()), []v1.Descriptor{layer})
}

func systemPartition(file *os.File) (_ *io.SectionReader, architecture string, _ error) {
	const advice = "build it again with `apptainer build`"
	container, err := sif.LoadContainer(file, sif.OptLoadWithCloseOnUnload(false))
	if err != nil {
		return nil, "", fmt.Errorf("it is damaged: %w", err)
	}
	partition, err := container.GetDescriptor(sif.WithPartitionType(sif.PartPrimSys))
	if err != nil {
		return nil, "", errors.New("it has no system partition, as an OCI-SIF has none; " + advice)
	}
	kind, _, architecture, err := partition.PartitionMetadata()
	if err != nil || kind != sif.FsSquash {
		return nil, "", errors.New("its system partition is encrypted, or not SquashFS; " + advice)
	}
	if info, err := file.Stat(); err != nil || partition.Offset() < 0 || partition.Size() < 0 || partition.Size() > info.Size()-partition.Offset() {
		return nil, "", errors.New("it is cut short; copy or download it again")
	}
	return io.NewSectionReader(file, partition.Offset(), partition.Size()), architecture, nil
}

// converter writes a SquashFS as a tar.
type converter struct {
	reader  *squashfs.Reader
	archive *tar.Writer
	entries int
	// names holds the first path of each folder, and of each file with several.
	names map[uint32]string
	// scripts are those that set the environment, by name.
	scripts map[string][]byte
}

// environmentScript leaves out Apptainer's own, from 94 on, which set its prompt and the paths of its mounts.
var environmentScript = lazy.Regexp(`^\.singularity\.d/env/([0-8]\d|9[0-3])-[^/]*\.sh$`)

func (c *converter) convert(partition io.ReaderAt, w io.Writer) (err error) {
	defer func() {
		if cause := recover(); cause != nil { // the reader trusts the offsets that it finds
			err = fmt.Errorf("its file system is damaged: %v", cause)
		}
	}()
	if c.reader, err = squashfs.NewReader(partition); err != nil {
		return fmt.Errorf("its file system is damaged, or compressed with LZO: %w", err)
	}
	c.archive = tar.NewWriter(w)
	if err := c.addFolder(c.reader.Root, ""); err != nil {
		return err
	}
	return c.archive.Close()
}

func (c *converter) addFolder(folder squashfs.Directory, prefix string) error {
	for _, entry := range folder.Entries {
		if c.entries++; c.entries > maxEntries {
			return errTooManyEntries
		}
		file, err := c.reader.BaseFromEntry(entry)
		if err != nil || len(prefix) > maxPath || strings.Contains(entry.Name, "/") {
			return errors.Join(fmt.Errorf("its file system is damaged at %.200q", prefix+entry.Name), err)
		}
		if err := c.add(&file, prefix+entry.Name); err != nil {
			return err
		}
	}
	return nil
}

// add leaves out devices, pipes and sockets, as unpacking would.
func (c *converter) add(file *squashfs.FileBase, name string) error {
	node := file.Inode
	header := &tar.Header{Name: name, Mode: int64(node.Perm & 0o777), ModTime: time.Unix(int64(node.ModTime), 0), Format: tar.FormatGNU}
	first := c.names[node.Num]
	switch data := node.Data.(type) {
	case inode.Symlink:
		header.Typeflag, header.Linkname = tar.TypeSymlink, string(data.Target)
	case inode.ESymlink:
		header.Typeflag, header.Linkname = tar.TypeSymlink, string(data.Target)
	case inode.File, inode.EFile:
		if first == "" {
			return c.addFile(file, header)
		}
		header.Typeflag, header.Linkname = tar.TypeLink, first
	case inode.Directory, inode.EDirectory:
		folder, err := file.ToDir(c.reader)
		if err != nil || first != "" {
			return errors.Join(fmt.Errorf("its file system is damaged at %.200q", name), err)
		}
		header.Typeflag, c.names[node.Num] = tar.TypeDir, name
		if err := c.archive.WriteHeader(header); err != nil {
			return err
		}
		return c.addFolder(folder, name+"/")
	default:
		return nil
	}
	return c.archive.WriteHeader(header)
}

func (c *converter) addFile(file *squashfs.FileBase, header *tar.Header) error {
	const maxScriptBytes, maxScripts = 1 << 20, 100
	if file.Inode.Size() > maxSize {
		return errTooLarge
	}
	if header.Size = int64(file.Inode.Size()); file.Inode.LinkCount() > 1 {
		c.names[file.Inode.Num] = header.Name
	}
	if err := c.archive.WriteHeader(header); err != nil {
		return err
	}
	content, err := file.GetReader(c.reader)
	if err != nil {
		return fmt.Errorf("%.200q: %w", header.Name, err)
	}
	var script bytes.Buffer
	to := io.Writer(c.archive)
	isScript := environmentScript().MatchString(header.Name) && header.Size <= maxScriptBytes && len(c.scripts) < maxScripts
	if isScript {
		to = io.MultiWriter(to, &script)
	}
	copied, err := io.CopyN(to, content, header.Size)
	// The reader leaves out a last block that is whole and all zeros.
	if block := int64(c.reader.Superblock.BlockSize); errors.Is(err, io.EOF) && header.Size-copied == block && header.Size%block == 0 {
		_, err = to.Write(make([]byte, block))
	}
	if err != nil {
		return fmt.Errorf("%.200q: %w", header.Name, err)
	}
	if isScript {
		c.scripts[header.Name] = script.Bytes()
	}
	return nil
}
