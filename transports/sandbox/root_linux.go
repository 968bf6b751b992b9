package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// ownFolders are never taken from an image.
var ownFolders = []string{"dev", "inputs", "proc", "scratch", "sys", "tmp"}

// builder assembles a root in the current folder. After a failure it does nothing more.
type builder struct{ err error }

func (b *builder) do(what string, action func() error) {
	if b.err == nil {
		if err := action(); err != nil {
			b.err = fmt.Errorf("%s: %w", what, err)
		}
	}
}

func (b *builder) mount(source, target, kind string, flags uintptr, options string) {
	b.do("mount "+target, func() error { return unix.Mount(source, target, kind, flags, options) })
}

func (b *builder) mkdir(path string) {
	b.do("make "+path, func() error { return os.MkdirAll(path, 0o755) })
}

func (b *builder) write(path, content string) {
	b.do("make "+path, func() error { return os.WriteFile(path, []byte(content), 0o644) })
}

func (b *builder) symlink(target, path string) {
	b.do("link "+path, func() error { return os.Symlink(target, path) })
}

// show makes a host file or folder appear, read-only, at target.
func (b *builder) show(source, target string) {
	b.do("show /"+target, func() error {
		if err := makeLike(source, target); err != nil {
			return err
		}
		return bindReadOnly(source, target)
	})
}

// makeLike makes an empty file or folder on which source can be mounted.
func makeLike(source, target string) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return os.Mkdir(target, 0o755)
	}
	return os.WriteFile(target, nil, 0o644)
}

func (b *builder) mountEmpty(folder string) {
	b.mount("tmpfs", folder, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=0755")
}

// seal makes read-only what mountEmpty mounted.
func (b *builder) seal(folder string) {
	b.mount("", folder, "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY|unix.MS_NOSUID|unix.MS_NODEV, "")
}

func bindReadOnly(source, target string) error {
	if err := unix.Mount(source, target, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
		return err
	}
	attributes := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV}
	if err := unix.MountSetattr(unix.AT_FDCWD, target, unix.AT_RECURSIVE, &attributes); !errors.Is(err, unix.ENOSYS) {
		return err
	}
	// Before Linux 5.12 only one mount at a time can be made read-only. This
	// second bind takes no others along; the kernel refuses it if there are any.
	var host unix.Statfs_t
	if err := errors.Join(unix.Mount(source, target, "", unix.MS_BIND, ""), unix.Statfs(target, &host)); err != nil {
		return err
	}
	locked := uintptr(host.Flags) & unix.MS_NOEXEC
	return unix.Mount("", target, "", locked|unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY|unix.MS_NOSUID|unix.MS_NODEV, "")
}

// borrow shows entries of another root. A link is copied, so it resolves inside the sandbox.
func (b *builder) borrow(root string, names []string) {
	for _, name := range names {
		source := filepath.Join(root, name)
		switch target, err := os.Readlink(source); {
		case err == nil:
			b.symlink(target, name)
		case !errors.Is(err, fs.ErrNotExist):
			b.show(source, name)
		}
	}
}

func (b *builder) runtime(image string) {
	if image == "" {
		b.mkdir("etc")
		b.write("etc/hosts", hosts)
		b.borrow("/", hostRuntime)
		return
	}
	var names []string
	b.do("read the image", func() error {
		entries, err := os.ReadDir(image)
		for _, entry := range entries {
			if !slices.Contains(ownFolders, entry.Name()) {
				names = append(names, entry.Name())
			}
		}
		return err
	})
	b.borrow(image, names)
	// Images leave this file for the engine to fill. A link could lead out of the new root.
	etc, etcErr := os.Lstat("etc")
	if file, err := os.Lstat("etc/hosts"); err == nil && etcErr == nil && etc.IsDir() && file.Mode().IsRegular() {
		b.write("tmp/hosts", hosts) // the real /tmp will cover it
		b.do("show /etc/hosts", func() error { return bindReadOnly("tmp/hosts", "etc/hosts") })
	}
}

func (b *builder) device(source, target string) {
	b.mkdir(filepath.Dir(target))
	b.write(target, "")
	b.mount(source, target, "", unix.MS_BIND, "")
}

func (b *builder) devices(layout *Layout) {
	for _, name := range []string{"null", "zero", "full", "random", "urandom"} {
		b.device("/dev/"+name, "dev/"+name)
	}
	for target, source := range layout.Devices {
		b.device(source, "."+target)
	}
	b.symlink("/proc/self/fd", "dev/fd")
	for fd, name := range []string{"stdin", "stdout", "stderr"} {
		b.symlink(fmt.Sprint("/proc/self/fd/", fd), "dev/"+name)
	}
	b.mkdir("dev/pts")
	b.mount("devpts", "dev/pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=0666,max=64")
	b.symlink("pts/ptmx", "dev/ptmx")
}

// scratch mounts one file system and shows three of its folders. Its
// top ends up covered by /scratch, reachable only through the returned descriptor.
func (b *builder) scratch(layout *Layout) (top int) {
	const spareInodes = 1024
	options := fmt.Sprintf("size=%d,nr_inodes=%d,mode=0700,uid=%d,gid=%[3]d", layout.ScratchBytes, layout.ScratchBytes/2048+spareInodes, ID)
	if layout.Disk == "" {
		b.mount("tmpfs", "scratch", "tmpfs", scratchFlags(layout), options)
	} else {
		b.do("own scratch", func() error { return os.Chown(layout.Disk, ID, ID) })
		b.mount(layout.Disk, "scratch", "", unix.MS_BIND, "")
	}
	b.do("open scratch", func() (err error) {
		top, err = unix.Open("scratch", unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		return err
	})
	b.mkdir("dev/shm")
	for _, view := range [][2]string{{"changes"}, {"tmp", "tmp"}, {"shm", "dev/shm"}, {"built", "scratch"}} {
		folder := "scratch/" + view[0]
		b.do("make "+folder, func() error { return errors.Join(os.Mkdir(folder, 0o700), os.Chown(folder, ID, ID)) })
		if view[1] != "" {
			b.mount(folder, view[1], "", unix.MS_BIND, "")
		}
	}
	if layout.Disk != "" {
		b.mount("tmpfs", "dev/shm", "tmpfs", scratchFlags(layout), options)
	}
	return top
}

func scratchFlags(layout *Layout) uintptr {
	if layout.ExecScratch {
		return unix.MS_NOSUID | unix.MS_NODEV
	}
	return unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC
}

// changeRoot replaces the host's file system by the layout, and returns the top of scratch.
func changeRoot(layout *Layout) (int, error) {
	unix.Umask(0o022)
	var b builder
	b.mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "")
	b.mountEmpty(layout.Stage)
	b.do("enter the new root", func() error { return os.Chdir(layout.Stage) })
	for _, name := range ownFolders {
		b.mkdir(name)
	}
	b.runtime(layout.Root)
	for _, name := range slices.Sorted(maps.Keys(layout.Inputs)) {
		b.mkdir(filepath.Dir("inputs/" + name))
		b.show(layout.Inputs[name], "inputs/"+name)
	}
	b.furnish(layout)
	b.devices(layout)
	b.holdGrafts(layout)
	top := b.scratch(layout)
	b.mount("proc", "proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "")
	b.do("change the root", func() error { return unix.PivotRoot(".", ".") })
	b.do("detach the host's root", func() error { return errors.Join(unix.Unmount(".", unix.MNT_DETACH), os.Chdir("/")) })
	b.placeGrafts(layout)
	b.seal("/")
	return top, b.err
}
