package pack

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/custody/custody/capture/internal/rooted"
	"github.com/custody/custody/capture/libraries"
	"github.com/custody/custody/capture/observer"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/sandbox"
	"github.com/custody/custody/transports/secrets"
)

// Reached is the paths that a traced run came by, sorted by where they belong.
type Reached struct {
	// Host holds those of the host runtime, in order, and Inputs those inside each input.
	Host   []string
	Inputs map[string]map[string]bool
}

// Sort drops all that is neither an input's nor in the runtime's own folders.
func Sort(touched map[string]bool, plan *record.Plan) Reached {
	reached := Reached{Inputs: map[string]map[string]bool{}}
	places := map[string]string{}
	for name, input := range plan.Inputs {
		reached.Inputs[name], places["/inputs/"+name] = map[string]bool{}, name
		if input.Mount != "" {
			places[input.Mount] = name
		}
	}
	shown := sandbox.HostPaths()
paths:
	for _, name := range slices.Sorted(maps.Keys(touched)) {
		for place, input := range places {
			if inside, found := strings.CutPrefix(name, place+"/"); found {
				reached.Inputs[input][inside] = true
			}
			if rooted.Within(name, place) {
				continue paths
			}
		}
		if rooted.Within(name, shown...) && !leadsHome(name, places) {
			reached.Host = append(reached.Host, name)
		}
	}
	return reached
}

// leadsHome knows a link into the home folder that led nowhere in the run, and would only tell the user's name.
func leadsHome(name string, places map[string]string) bool {
	target, _ := os.Readlink(name) // it is empty for anything but a link
	home, _ := os.UserHomeDir()
	return len(home) > 1 && rooted.Within(target, home) && !rooted.Within(target, slices.Collect(maps.Keys(places))...)
}

// CheckPrivate refuses host files that lie in a home folder within /usr, or hold a private key, a token or a local setting's password. Allowed is as for an export.
func CheckPrivate(files []string, allowed []string) error {
	home, _ := os.UserHomeDir()
	for _, name := range files {
		if info, err := os.Lstat(name); err != nil || !info.Mode().IsRegular() || secrets.Allows(allowed, name[1:]) {
			continue
		}
		what, err := privateIn(name, home)
		if err != nil {
			return err
		}
		if what != "" {
			return fmt.Errorf("nothing was packed, since the run reads %s, which %s; make it an input or, to pack it as it is, give its name to --allow-secret", name, what)
		}
	}
	return nil
}

func privateIn(name, home string) (string, error) {
	if strings.Count(home, "/") > 1 && rooted.Within(name, home) {
		return "is in your home folder", nil
	}
	// Settings may hold passwords. Elsewhere, such a name or word is most likely a package's example.
	isSetting := strings.Contains(name, "/etc/")
	if secrets.IsFileOfSecrets(name) && (isSetting || rooted.Within(name, "/usr/local")) {
		return "is a file of secrets, by its name", nil
	}
	if rooted.ReadObject(name) != nil {
		return "", nil // cryptographic libraries hold the keys of their self-tests
	}
	file, err := os.Open(name)
	if errors.Is(err, fs.ErrPermission) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	defer file.Close()
	secret, err := secrets.Rules{CertainOnly: !isSetting || rooted.Within(name, "/etc")}.Search(file) // the runtime shows no credentials of /etc
	if secret == nil {
		return "", err
	}
	return "holds a " + secret.Kind, nil
}

// WriteRoot writes a root file system of the host's files as a tar. Its accounts are the
// sandbox's own, never the machine's. It returns how many files it took.
func WriteRoot(w io.Writer, files []string, furnished bool) (count int, _ error) {
	archive := tar.NewWriter(w)
	own := sandbox.OwnFiles(sandbox.ID, furnished)
	for _, name := range slices.Sorted(maps.Keys(own)) {
		header := &tar.Header{Name: name, Mode: 0o644, Size: int64(len(own[name])), ModTime: time.Unix(0, 0)}
		if err := archive.WriteHeader(header); err != nil {
			return 0, err
		}
		if _, err := io.WriteString(archive, own[name]); err != nil {
			return 0, err
		}
	}
	if furnished {
		if err := archive.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: sandbox.LocalTime, Linkname: sandbox.UTC}); err != nil {
			return 0, err
		}
	}
	for _, name := range files {
		isFile, err := addHostFile(archive, name)
		if err != nil {
			return 0, fmt.Errorf("pack %s: %w", name, err)
		}
		if isFile {
			count++
		}
	}
	return count, archive.Close()
}

func addHostFile(archive *tar.Writer, name string) (isFile bool, _ error) {
	info, err := os.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil // the sandbox made it, on the way to an input or a driver
	} else if err != nil {
		return false, err
	}
	header := &tar.Header{Name: name[1:], Mode: 0o755, ModTime: time.Unix(0, 0)}
	switch mode := info.Mode(); {
	case mode.IsDir():
		header.Typeflag = tar.TypeDir
		return false, archive.WriteHeader(header)
	case mode&fs.ModeSymlink != 0:
		header.Typeflag = tar.TypeSymlink
		if header.Linkname, err = os.Readlink(name); err != nil {
			return false, err
		}
		return false, archive.WriteHeader(header)
	case !mode.IsRegular() || mode&0o004 == 0:
		return false, nil // in an image everyone could read it
	case mode&0o111 == 0:
		header.Mode = 0o644
	}
	// Python's compiled files name the times of their sources.
	header.Size, header.ModTime = info.Size(), info.ModTime().Truncate(time.Second)
	file, err := os.Open(name)
	if err != nil {
		return false, err
	}
	defer file.Close()
	if err := archive.WriteHeader(header); err != nil {
		return false, err
	}
	_, err = io.Copy(archive, file)
	return true, err
}

const onOwnHost = "--image host runs the plan on this machine's own"

// Check refuses an unpacked image that has another file than the plan fingerprinted, among
// the tools and those libraries that the plan lists one by one. It may lack any of them.
// Env is the image's. A pack has no variable or preloaded library of its own, by which other files could stand in for those.
func Check(root string, env []string, runtime record.Runtime, blob func(ledger.Digest) ([]byte, error)) error {
	image := rooted.Root(root)
	if !slices.Equal(env, []string{"PATH=" + observer.HostPath}) || len(image.Head("/etc/ld.so.preload", 1)) > 0 {
		return errors.New("the packed image sets variables or preloads libraries, as none from `custody pack` does; " + onOwnHost)
	}
	want := map[string]string{}
	for tool, sum := range runtime.Tools {
		if sum.Validate() == nil {
			want[tool] = libraries.Short(sum)
		}
	}
	list, err := libraries.Of(runtime, blob)
	if err != nil {
		return err
	}
	for i := 0; list != nil && i < len(list.Roots); i++ {
		maps.Copy(want, list.Roots[i].Files())
	}
	for _, name := range slices.Sorted(maps.Keys(want)) {
		found := image.Find(name, observer.HostPath)
		if found == "" {
			continue
		}
		file, err := os.Open(image.Host(found))
		if err != nil {
			return err
		}
		sum, err := digest.SHA256.FromReader(file)
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
		if libraries.Short(sum) != want[name] {
			return fmt.Errorf("the packed image's %.200q is not the file that the trial fingerprinted; %s", name, onOwnHost)
		}
	}
	return nil
}
