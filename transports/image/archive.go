package image

import (
	"archive/tar"
	"bufio"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/custody/custody/transports/compressed"
)

// archive is an imported tar, stored uncompressed in the stage, with an index of its members.
type archive struct {
	path    string
	blob    v1.Descriptor
	members map[string]member
	// system says that there is a folder of programs, as only a root file system has.
	system bool
	// architecture is that of the first program, or this machine's if there is none.
	architecture string
}

type member struct {
	offset, size int64
	link         string
}

var errNotTar = errors.New("it is not a tar archive; give a root file system tar, an OCI layout or the output of `docker save`")

func (st *stage) spool(r io.Reader) (*archive, error) {
	plain, err := compressed.Open(r)
	if err != nil {
		return nil, err
	}
	defer plain.Close()
	// Looking at the first header refuses a wrong file before all of it is copied.
	buffered := bufio.NewReader(plain)
	if head, _ := buffered.Peek(512); len(head) < 512 || !strings.HasPrefix(string(head[257:]), "ustar") {
		return nil, errNotTar
	}
	blob, err := st.putPlain(buffered, maxSize)
	if err == nil {
		a := &archive{path: st.blobs.path(blob.Digest), blob: blob, members: map[string]member{}}
		if err = a.index(); err == nil {
			return a, nil
		}
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errors.New("the archive is cut short; copy or make it again")
	}
	return nil, err
}

func (a *archive) index() error {
	file, err := os.Open(a.path)
	if err != nil {
		return err
	}
	defer file.Close()
	reader := tar.NewReader(file)
	for range maxEntries + 1 {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			a.architecture = cmp.Or(a.architecture, here.Architecture)
			return nil
		}
		if err != nil {
			return err
		}
		name := cleanName(header.Name)
		switch header.Typeflag {
		case tar.TypeSymlink:
			// `docker save` stores a repeated layer as a link to the first.
			a.members[name] = member{link: cleanName(path.Join(path.Dir(name), header.Linkname))}
		case tar.TypeLink:
			a.members[name] = member{link: cleanName(header.Linkname)}
		case tar.TypeReg:
			offset, err := file.Seek(0, io.SeekCurrent)
			if err != nil {
				return err
			}
			a.members[name] = member{offset: offset, size: header.Size}
			if dir := path.Dir(name); dir == "bin" || dir == "usr/bin" {
				a.system = true
				if a.architecture == "" {
					a.architecture = programArchitecture(reader)
				}
			}
		}
	}
	return errTooManyEntries
}

func cleanName(name string) string { return path.Clean("/" + name)[1:] }

func (a *archive) has(name string) bool {
	_, ok := a.members[name]
	return ok
}

func (a *archive) open(name string) (io.ReadCloser, error) {
	found, ok := a.members[cleanName(name)]
	if found.link != "" {
		found, ok = a.members[found.link]
	}
	if !ok || found.link != "" {
		return nil, fmt.Errorf("the archive lacks %.200q: %w", name, fs.ErrNotExist)
	}
	file, err := os.Open(a.path)
	if err != nil {
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{io.NewSectionReader(file, found.offset, found.size), file}, nil
}

var architectures = map[elf.Machine]string{
	elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64", elf.EM_386: "386", elf.EM_ARM: "arm",
	elf.EM_PPC64: "ppc64le", elf.EM_S390: "s390x", elf.EM_RISCV: "riscv64", elf.EM_LOONGARCH: "loong64",
}

// programArchitecture reads an ELF header, since a bare root file system says
// nowhere else what it is for. It returns "" for any other file.
func programArchitecture(program io.Reader) string {
	var head [20]byte
	if _, err := io.ReadFull(program, head[:]); err != nil || string(head[:4]) != elf.ELFMAG {
		return ""
	}
	var order binary.ByteOrder = binary.LittleEndian
	if elf.Data(head[elf.EI_DATA]) == elf.ELFDATA2MSB {
		order = binary.BigEndian
	}
	machine := elf.Machine(order.Uint16(head[18:]))
	return cmp.Or(architectures[machine], fmt.Sprintf("elf-machine-%d", uint16(machine)))
}
