package launch

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/custody/custody/capture/internal/rooted"
	"github.com/custody/custody/capture/internal/wipe"
	"github.com/custody/custody/capture/observer"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/apptainer"
	"github.com/custody/custody/transports/image"
	"github.com/custody/custody/transports/sandbox"
)

type apptainerTransport struct {
	copiedObserver
	program string
	lease   *lease
	// root is an unpacked image, or a frame for the host's folders. Shown is what every unit has on top of it.
	root, own string
	shown     map[string]string
	env       []string
}

func openApptainer(cfg *Config, lease *lease, store *image.Store) (_ transport, err error) {
	t := &apptainerTransport{lease: lease, shown: map[string]string{}}
	if t.program, err = apptainer.Find(); err != nil {
		return nil, err
	}
	if t.copiedObserver, err = copyObserver(lease); err != nil {
		return nil, err
	}
	t.shown[observer.Name] = t.observer
	if t.own, err = lease.folder("apptainer"); err != nil {
		return nil, err
	}
	// Apptainer would run the image's scripts in this folder before the observer, and so before any guard is probed.
	if t.shown["/.singularity.d"], err = lease.folder("empty"); err != nil {
		return nil, err
	}
	// It makes /dev in an image that has none only for a mount beneath that.
	t.shown["/dev/mqueue"] = t.shown["/.singularity.d"]
	files := sandbox.OwnFiles(stepsUser(), cfg.Version != record.V1)
	if cfg.Image == "" {
		err = t.frameHost(cfg.Version != record.V1)
	} else {
		err = t.useImage(store, cfg.Image, files)
	}
	if err != nil {
		return nil, err
	}
	return t, t.showFiles(files)
}

// stepsUser is the ID that steps have. Apptainer cannot give an ordinary user another.
func stepsUser() int {
	if os.Geteuid() == 0 {
		return sandbox.ID
	}
	return os.Geteuid()
}

// frameHost makes a root with the host runtime's links, and shows its files and folders in that.
func (t *apptainerTransport) frameHost(furnished bool) (err error) {
	if t.root, err = t.lease.folder("root"); err != nil {
		return err
	}
	paths, links := sandbox.BareHostPaths(), map[string]string{}
	if furnished {
		paths, links["/"+sandbox.LocalTime] = append(sandbox.HostPaths(), "/sys/devices/system/cpu"), sandbox.UTC
	}
	for _, path := range paths {
		if target, err := os.Readlink(path); err == nil {
			links[path] = target
		} else {
			t.shown[path] = path
		}
	}
	for path, target := range links {
		if err := errors.Join(makeOpenFolders(t.root, filepath.Dir(path)), os.Symlink(target, t.root+path)); err != nil {
			return err
		}
	}
	return nil
}

// makeOpenFolders makes a path beneath root that everyone can follow, whatever the umask.
func makeOpenFolders(root, inside string) error {
	if err := os.MkdirAll(root+inside, 0o755); err != nil {
		return err
	}
	for ; inside != "/"; inside = filepath.Dir(inside) {
		if err := os.Chmod(root+inside, 0o755); err != nil {
			return err
		}
	}
	return nil
}

// useImage puts the image's own accounts before those in files.
func (t *apptainerTransport) useImage(store *image.Store, digest string, files map[string]string) (err error) {
	if t.root, err = store.Root(digest); err != nil {
		return err
	}
	if t.root, err = filepath.Abs(t.root); err != nil {
		return err
	}
	delete(files, "etc/nsswitch.conf")
	for _, name := range []string{"etc/passwd", "etc/group"} {
		const largest = 1 << 20
		if own := rooted.Root(t.root).Head("/"+name, largest); len(own) > 0 {
			_, nobody, _ := strings.Cut(files[name], "\n")
			files[name] = strings.TrimSuffix(string(own), "\n") + "\n" + nobody
		}
	}
	t.env, err = store.Env(digest)
	return err
}

// showFiles covers the files into which Apptainer writes the operator's account and the host's name servers.
func (t *apptainerTransport) showFiles(files map[string]string) error {
	for _, name := range []string{"etc/passwd", "etc/group", "etc/resolv.conf", "etc/hostname"} {
		files[name] += ""
	}
	for name, content := range files {
		path := filepath.Join(t.lease.path, filepath.Base(name))
		if err := errors.Join(os.WriteFile(path, []byte(content), 0o644), os.Chmod(path, 0o644)); err != nil {
			return err
		}
		t.shown["/"+name] = path
	}
	return nil
}

func (t *apptainerTransport) prepare(name string, inputs map[string]string, job *observer.Job) (*container, error) {
	users, _ := os.Readlink("/proc/self/ns/user") // without it, no limit is set by the user namespace
	job.Env, job.Apptainer = t.env, &observer.Apptainer{HostUsers: users}
	disk := filepath.Join(t.lease.path, name)
	spec := &apptainer.Container{
		Root: t.root, Program: observer.Name, Env: observerEnv, Own: t.own,
		ReadOnly: maps.Clone(t.shown), Writable: map[string]string{"/scratch": disk + "/scratch", "/tmp": disk + "/tmp"},
	}
	remove := func(bool) error { return wipe.Folder(disk) }
	for _, folder := range spec.Writable {
		if err := errors.Join(os.MkdirAll(folder, 0o700), os.Chown(folder, stepsUser(), -1)); err != nil {
			return nil, errors.Join(err, remove(true))
		}
	}
	for input, path := range inputs {
		spec.ReadOnly["/inputs/"+input] = path
	}
	for target, source := range job.Mounts {
		spec.ReadOnly[target] = source
		if err := t.makeWay(disk, target, source); err != nil {
			return nil, errors.Join(err, remove(true))
		}
	}
	if job.GPUs != nil {
		maps.Copy(spec.Writable, job.GPUs.Nodes)
	}
	return &container{apptainer.Command(t.program, spec), apptainer.Explain, remove}, nil
}

// makeWay makes the place of a mount within another, which Apptainer does only in the root itself.
func (t *apptainerTransport) makeWay(disk, target, source string) error {
	if _, err := os.Lstat(target); err != nil && rooted.Within(target, sandbox.HostPaths()...) && t.shown["/usr"] != "" {
		return fmt.Errorf("apptainer cannot show an input at %s, which this machine lacks; use an image, or --transport sandbox", target)
	}
	if !rooted.Within(target, "/tmp") {
		return nil
	}
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(disk+target), 0o755); err != nil {
		return err
	}
	if info.IsDir() {
		err = os.MkdirAll(disk+target, 0o755)
	} else {
		err = os.WriteFile(disk+target, nil, 0o644)
	}
	// Steps may write in /tmp, but not on the way to an input, which is never emptied.
	for folder := filepath.Dir(target); folder != "/tmp" && err == nil; folder = filepath.Dir(folder) {
		err = os.Chmod(disk+folder, 0o555)
	}
	return err
}
