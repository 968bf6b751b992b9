package sandbox

import (
	"fmt"
	"path/filepath"
)

// Hostname is every container's.
const Hostname = "custody"

// In a furnished host runtime, LocalTime is a link to UTC.
const (
	LocalTime = "etc/localtime"
	UTC       = "/usr/share/zoneinfo/UTC"
)

const hosts = "127.0.0.1 localhost " + Hostname + "\n::1 localhost\n"

// hostRuntime is all that a sandbox without an image takes from the host, unless it is furnished.
var hostRuntime = []string{"usr", "bin", "sbin", "lib", "lib32", "lib64", "libx32", "etc/alternatives", "etc/ld.so.cache"}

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

// HostPaths lists all the files and folders of this machine that a furnished host runtime shows.
func HostPaths() []string { return append(BareHostPaths(), existing("/etc/", toolSettings)...) }

// BareHostPaths lists those that it shows when it is not furnished.
func BareHostPaths() []string { return existing("/", hostRuntime) }

func existing(folder string, patterns []string) (paths []string) {
	for _, pattern := range patterns {
		matches, _ := filepath.Glob(folder + pattern) // the patterns are well formed
		paths = append(paths, matches...)
	}
	return paths
}

// OwnFiles gives, by path without the first slash, the files that the host runtime
// has in place of the machine's. The steps' user, nobody, has this ID.
func OwnFiles(id int, furnished bool) map[string]string {
	files := map[string]string{"etc/hosts": hosts}
	if furnished {
		files["etc/passwd"] = fmt.Sprintf("root:x:0:0:root:/root:/bin/false\nnobody:x:%d:%[1]d:nobody:/tmp:/bin/sh\n", id)
		files["etc/group"] = fmt.Sprintf("root:x:0:\nnogroup:x:%d:\n", id)
		files["etc/nsswitch.conf"] = "passwd: files\ngroup: files\nhosts: files\n"
		files["etc/hostname"] = Hostname + "\n"
	}
	return files
}
