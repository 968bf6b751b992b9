package rooted

import (
	"bytes"
	"debug/elf"
	"io"
	"strings"
)

// Object is what the loader reads of a program or a shared library.
type Object struct {
	Machine elf.Machine
	// Loader is the program's own, such as /lib64/ld-linux-x86-64.so.2.
	Loader string
	// Needed are libraries by name, and Search the folders in which they are looked for first.
	Needed, Search []string
}

// ReadObject reads the regular file at a path of this machine. It is nil for anything but ELF.
func ReadObject(hostPath string) *Object {
	file, err := elf.Open(hostPath)
	if err != nil {
		return nil
	}
	defer file.Close()
	object := &Object{Machine: file.Machine}
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			const longestPath = 4096
			name, _ := io.ReadAll(io.LimitReader(segment.Open(), longestPath)) // a damaged file has no loader
			object.Loader = string(bytes.TrimRight(name, "\x00"))
		}
	}
	object.Needed, _ = file.DynString(elf.DT_NEEDED) // nor any libraries
	for _, tag := range []elf.DynTag{elf.DT_RPATH, elf.DT_RUNPATH} {
		lists, _ := file.DynString(tag)
		for _, list := range lists {
			object.Search = append(object.Search, strings.Split(list, ":")...)
		}
	}
	return object
}
