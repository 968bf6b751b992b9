package secrets

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// secretFiles are the usual names of files that exist to hold a credential, in lower case.
var secretFiles = []string{
	".env", ".env.*", "*.env", ".envrc", ".renviron", ".secrets", "secrets.toml", "secrets.yaml", "secrets.yml", "secrets.json",
	".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".my.cnf", ".git-credentials", ".htpasswd", ".s3cfg", ".vault-token", ".dockercfg",
	"credentials", "credentials.json", "credentials.toml", "client_secret*.json", "kaggle.json", "*.tfstate",
	"password", "password.txt", ".password", "token.txt", ".token", "secret.txt", "api_key", "api_key.txt", "apikey.txt",
	"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "*.key", "*.ppk", "*.p12", "*.pfx", "*.jks", "*.keystore", "*.kdbx",
	".docker/config.json", ".kube/config", "huggingface/token", "gh/hosts.yml", "rclone.conf",
}

// IsFileOfSecrets reports whether a path, with slashes, has the name of a file that exists to hold a credential.
func IsFileOfSecrets(name string) bool {
	name = strings.ToLower(name)
	if IsThirdParty(name) {
		return false
	}
	base := path.Base(name)
	for _, blank := range []string{"example", "sample", "template", ".dist"} {
		if strings.Contains(base, blank) && strings.Contains(base, "env") {
			return false
		}
	}
	withFolder := path.Base(path.Dir(name)) + "/" + base
	return slices.ContainsFunc(secretFiles, func(pattern string) bool {
		before, after, wild := strings.Cut(pattern, "*")
		return pattern == base || pattern == withFolder || wild && strings.HasPrefix(base, before) && strings.HasSuffix(base, after)
	})
}

// IsThirdParty reports whether a path lies among installed packages, whose tests and examples are full of passwords.
func IsThirdParty(name string) bool {
	return slices.ContainsFunc([]string{"/site-packages/", "/dist-packages/", "/node_modules/", "/lib/python3", "/pkg/mod/", "/.cargo/registry/"},
		func(folder string) bool { return strings.Contains("/"+name, folder) })
}

var codeExtensions = strings.Fields(".py .pyi .ipynb .r .jl .c .h .cc .cpp .hpp .cu .go .rs .java .kt .scala .cs .js .mjs .jsx .ts .tsx .rb .pl .pm .php .lua .swift .m")

// IsCode reports whether a path names source code, in which `password = word` assigns a variable.
func IsCode(name string) bool {
	return slices.Contains(codeExtensions, strings.ToLower(path.Ext(name)))
}

// MaxFileOfSecrets is the size of the largest file that HoldsLittleElse needs to see.
const MaxFileOfSecrets = 16 << 10

// HoldsLittleElse reports whether a file's content is a private key, or mostly other secrets.
// The digest of such a file would confirm a guess at it.
func HoldsLittleElse(content []byte) bool {
	text := asText(content)
	found, lines := Rules{}.find(text), 0
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if len(line) > 1 && !strings.ContainsAny(line[:1], "#;[") {
			lines++
		}
	}
	isKey := func(s Secret) bool { return s.Kind == privateKey && 3*len(s.value) >= len(text) }
	const companions = 3 // a host, a user and a port
	return slices.ContainsFunc(found, isKey) || len(found) > 0 && lines <= (1+companions)*len(found) && !strings.HasPrefix(text, "#!")
}

// Allows reports whether one of the names or globs that a user gave stands for a path: for all of it, its end, or a folder in it.
func Allows(names []string, place string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		name = path.Clean(name)
		return strings.Contains("/"+place+"/", "/"+name+"/") ||
			doublestar.MatchUnvalidated("**/"+name, place) || doublestar.MatchUnvalidated("**/"+name+"/**", place)
	})
}
