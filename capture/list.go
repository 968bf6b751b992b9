package capture

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// ListFiles lists the file or folder at root. Links inside it are kept as links, and a
// folder is listed only if nothing in it is. It leaves out .git and the folders in skip.
func ListFiles(root string, skip ...string) ([]InputFile, error) {
	return ListFilesAs(".", root, nil, skip...)
}

// ListFilesAs is ListFiles for what is to be at the path name inside an input. Excluded,
// unless nil, is asked about each path beneath it. A folder that it excludes is not read.
func ListFilesAs(name, root string, excluded func(path string, mode fs.FileMode) bool, skip ...string) ([]InputFile, error) {
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(root)
	if err != nil {
		return nil, err
	}
	l := lister{excluded: excluded}
	for _, dir := range skip {
		if info, err := os.Stat(dir); err == nil {
			l.skipped = append(l.skipped, info)
		}
	}
	err = l.add(InputFile{Path: name, info: info}, root)
	return l.files, err
}

// WithLink gives a listing as it would be with a link at this path, in place of what is there or was skipped.
func WithLink(files []InputFile, name, target string) []InputFile {
	link := InputFile{Path: name, Link: target}
	files = slices.DeleteFunc(files, func(file InputFile) bool {
		isParent := file.isFolder() && file.Path == path.Dir(name)
		if isParent && file.Path != "." {
			link.parent = &file
		} else if file.Path == name {
			link.parent = file.parent
		}
		return isParent || file.Path == name
	})
	return append(files, link)
}

type lister struct {
	excluded func(string, fs.FileMode) bool
	skipped  []fs.FileInfo
	files    []InputFile
}

func (l *lister) add(file InputFile, hostPath string) (err error) {
	if len(l.files) == MaxInputFiles {
		return errTooManyFiles
	}
	switch mode := file.info.Mode(); {
	case mode.IsDir():
		return l.addFolder(file, hostPath)
	case mode.IsRegular():
		file.Open, file.Executable = opener(hostPath), mode&0o100 != 0
	case mode&fs.ModeSymlink != 0:
		file.Link, err = os.Readlink(hostPath)
	default:
		err = fmt.Errorf("%q is a socket, pipe or device, which cannot be pinned; move it out of the input", hostPath)
	}
	l.files = append(l.files, file)
	return err
}

func (l *lister) addFolder(folder InputFile, hostPath string) error {
	infos, err := readFolder(hostPath)
	if err != nil {
		return err
	}
	prefix, parent := folder.Path+"/", &folder
	if folder.Path == "." {
		prefix, parent = "", nil
	}
	before := len(l.files)
	l.files = slices.Grow(l.files, len(infos))
	for _, info := range infos {
		name := prefix + info.Name()
		if l.skips(info) || l.excluded != nil && l.excluded(name, info.Mode()) {
			continue
		}
		if err := l.add(InputFile{Path: name, info: info, parent: parent}, hostPath+string(filepath.Separator)+info.Name()); err != nil {
			return err
		}
	}
	if len(l.files) == before {
		l.files = append(l.files, folder)
	}
	return nil
}

func (l *lister) skips(info fs.FileInfo) bool {
	return info.Name() == ".git" || slices.ContainsFunc(l.skipped, func(skipped fs.FileInfo) bool { return os.SameFile(skipped, info) })
}

// readFolder describes a folder's entries by name.
func readFolder(hostPath string) ([]fs.FileInfo, error) {
	folder, err := os.Open(hostPath)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	infos, err := folder.Readdir(0)
	slices.SortFunc(infos, func(a, b fs.FileInfo) int { return strings.Compare(a.Name(), b.Name()) })
	return infos, err
}
