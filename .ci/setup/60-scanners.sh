# Real Semgrep and OSV-Scanner, in images that are built once and kept, imported into a cache for the tests.
apt_install mmdebstrap python3-pip
export CUSTODY_TEST_SCANNERS=$CI_TMP/scanners
CUSTODY_CACHE=$CUSTODY_TEST_SCANNERS make --silent --jobs 2 image-semgrep image-osv \
	SCANNER_ARCHIVES="$CI_TOOLS/images-$(sha256sum <.ci/make/scanners.mk | cut -c1-12)"
