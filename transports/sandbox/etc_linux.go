package sandbox

import (
	"fmt"
	"path/filepath"
	"strings"
)

// toolSettings are the files of /etc without which programs in /usr do not work. Their neighbours that
// may hold credentials stay out: Maven's settings.xml, R's Renviron.site, pip.conf, npmrc, ssl/private.
var toolSettings = []string{
	"java", "java-*", "maven/m2.conf", "maven/logging", "m2.conf",
	"R/Renviron", "R/Makeconf", "R/ldpaths", "R/javaconf", "R/repositories",
	"python3*", "ocamlfind.conf", "mono", "texmf", "groff", "fonts", "papersize", "ImageMagick-*",
	"ssl/certs", "ssl/openssl.cnf", "pki/ca-trust", "pki/java", "pki/tls/certs", "pki/tls/openssl.cnf", "crypto-policies",
	"ld.so.conf", "ld.so.conf.d", "ld-musl-*", "OpenCL", "os-release", "debian_version",
	"mime.types", "magic", "protocols", "services", "locale.alias", "terminfo",
}

// topology is where libraries count processors, caches and memory nodes.
var topology = []string{"sys/devices/system/cpu", "sys/devices/system/node"}

func (b *builder) furnish(layout *Layout) {
	if !layout.Furnished {
		return
	}
	if layout.Root == "" {
		b.settings()
	}
	if len(layout.Devices) > 0 {
		// A GPU's libraries look for it on its bus, and for their driver among the modules.
		b.do("show /sys", func() error { return bindReadOnly("/sys", "sys") })
		return
	}
	for _, folder := range topology {
		b.borrowMatches(folder)
	}
}

// settings fills /etc for the host runtime. The accounts are the sandbox's own.
func (b *builder) settings() {
	b.write("etc/passwd", fmt.Sprintf("root:x:0:0:root:/root:/bin/false\nnobody:x:%d:%[1]d:nobody:/tmp:/bin/sh\n", ID))
	b.write("etc/group", fmt.Sprintf("root:x:0:\nnogroup:x:%d:\n", ID))
	b.write("etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n")
	b.write("etc/hostname", hostname+"\n")
	b.symlink("/usr/share/zoneinfo/UTC", "etc/localtime")
	for _, pattern := range toolSettings {
		b.borrowMatches("etc/" + pattern)
	}
}

// borrowMatches shows the host's files that match a pattern, at their own paths.
func (b *builder) borrowMatches(pattern string) {
	matches, _ := filepath.Glob("/" + pattern)
	for _, match := range matches {
		name := strings.TrimPrefix(match, "/")
		b.mkdir(filepath.Dir(name))
		b.borrow("/", []string{name})
	}
}
