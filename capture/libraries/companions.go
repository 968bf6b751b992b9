package libraries

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/custody/custody/transports/lazy"
)

// companion is what a kind of program loads or starts without declaring it.
type companion struct {
	// name matches the program's file, once links are followed.
	name func() *regexp.Regexp
	// folders are globs, in which PREFIX is the folder above the program's, and $1 the name's first group.
	folders  []string
	programs []string
	// linked are files that it links into every program.
	linked []string
}

var (
	cHeaders = []string{"/usr/include", "/usr/local/include", "/usr/lib/gcc", "/usr/lib64/gcc", "/usr/libexec/gcc"}
	cRuntime = []string{"crt1.o", "Scrt1.o", "crti.o", "crtn.o", "libc_nonshared.a", "libc.so.6", "libm.so.6", "libstdc++.so.6", "libgcc_s.so.1"}
)

var companions = []companion{
	{name: lazy.Regexp(`^(python\d\.\d+t?)$`), folders: []string{
		"PREFIX/lib*/$1", "PREFIX/lib*/$1/site-packages", "PREFIX/lib/python3/dist-packages", "PREFIX/local/lib*/$1/*-packages",
	}},
	{name: lazy.Regexp(`^(R|Rscript)$`), folders: []string{"/usr/lib*/R", "/usr/local/lib*/R", "/usr/share/R"}},
	{name: lazy.Regexp(`^perl[\d.]*$`), folders: []string{
		"/usr/share/perl*", "/usr/lib*/perl5", "/usr/lib/*-linux-*/perl*", "/usr/local/share/perl*", "/usr/local/lib*/perl5", "/usr/local/lib/*/perl",
	}},
	{name: lazy.Regexp(`^ruby[\d.]*$`), folders: []string{"PREFIX/lib*/ruby", "/usr/lib/*-linux-*/ruby", "/usr/share/rubygems-integration"}},
	{name: lazy.Regexp(`^node(js)?$`), folders: []string{"/usr/share/nodejs"}},
	{
		name:    lazy.Regexp(`(^|-)(gcc|g\+\+|cc|c\+\+|gfortran)(-[\d.]+)?$`),
		folders: append([]string{"PREFIX/lib*/gcc"}, cHeaders...), programs: []string{"as", "ld"}, linked: cRuntime,
	},
	{
		name:    lazy.Regexp(`^clang(\+\+)?(-[\d.]+)?$`),
		folders: append([]string{"PREFIX/lib*/clang"}, cHeaders...), programs: []string{"ld"}, linked: cRuntime,
	},
	{name: lazy.Regexp(`^(g?make|cmake|ninja)$`), programs: []string{"sh", "cc", "c++"}},
	{name: lazy.Regexp(`^(mvn|gradle|ant)$`), folders: []string{"PREFIX"}, programs: []string{"java"}},
}

// sharedPrefixes hold many programs' files, so they are no one's installation.
var sharedPrefixes = []string{"/", "/usr", "/usr/local"}

// companions lists the roots that go with a program. One that is not known here gets the
// folders of its own name and, if it is installed by itself as Java and Go are, all of that.
func (s *survey) companions(file string) (roots []string) {
	folder, name := path.Split(file)
	if base := path.Base(folder); base != "bin" && base != "sbin" {
		return nil
	}
	prefix := path.Dir(path.Clean(folder))
	found := companion{folders: []string{"PREFIX", "PREFIX/lib*/$1", "PREFIX/share/$1"}}
	first := name
	if i := slices.IndexFunc(companions, func(c companion) bool { return c.name().MatchString(name) }); i >= 0 {
		found = companions[i]
		first = append(found.name().FindStringSubmatch(name), "")[1]
	}
	for _, glob := range found.folders {
		matches, _ := filepath.Glob(s.root.Host(path.Clean(strings.NewReplacer("PREFIX", prefix, "$1", first).Replace(glob)))) // a name such as [ matches nothing
		for _, match := range matches {
			if resolved, info := s.visible(strings.TrimPrefix(match, s.Root)); info != nil && info.IsDir() && !slices.Contains(sharedPrefixes, resolved) {
				roots = append(roots, resolved)
			}
		}
	}
	for _, program := range found.programs {
		roots = append(roots, s.program(program))
	}
	return append(roots, s.loader.linkable(found.linked...)...)
}
