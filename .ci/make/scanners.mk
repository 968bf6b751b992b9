# Images for the audit's external scanners, made from the tools' own packages on
# Debian's and imported into custody's cache as "semgrep" and "osv". They need
# mmdebstrap, pip and micromamba, and root or subordinate IDs.

SEMGREP_VERSION ?= 1.180.0
OSV_VERSION ?= 2.2.2
# The version of Python in DEBIAN_SUITE, for which wheels are chosen.
SCANNER_PYTHON ?= 3.11
# Where the archives are kept between builds.
SCANNER_ARCHIVES ?= bin/images

semgrep_archive = $(SCANNER_ARCHIVES)/semgrep-$(SEMGREP_VERSION).tar
osv_archive = $(SCANNER_ARCHIVES)/osv-$(OSV_VERSION).tar
# Packages are only unpacked, which takes seconds; neither tool needs them configured.
unpack_debian = mmdebstrap --quiet --variant=extract --format=directory $(DEBIAN_SUITE) "$$work/root" $(APT_SOURCES)
pack_root = rm -rf "$$work"/root/usr/share/man "$$work"/root/usr/share/locale "$$work"/root/var "$$work"/root/dev \
	"$$work"/root/etc/apt "$$work"/root/etc/resolv.conf "$$work"/root/etc/hostname && \
	mkdir -p $(@D) && tar -C "$$work/root" -cf $@.part . && mv $@.part $@

.PHONY: image-semgrep image-osv
images: image-semgrep image-osv

image-semgrep: $(semgrep_archive)
	go run ./cmd/custody image import $< --name semgrep

image-osv: $(osv_archive)
	go run ./cmd/custody image import $< --name osv

# Modules are compiled beforehand, since the image is read-only and Semgrep would compile them at every start.
# It does not start without trust anchors, though it gets no network.
$(semgrep_archive):
	work=$$(mktemp -d) && trap 'rm -rf "$$work"' EXIT && \
	$(unpack_debian) --include=python3,dash,coreutils && \
	packages="$$work/root/usr/local/lib/python$(SCANNER_PYTHON)/dist-packages" && \
	python3 -m pip install --quiet --no-compile --no-warn-conflicts --only-binary=:all: --python-version $(SCANNER_PYTHON) \
		--target "$$packages" semgrep==$(SEMGREP_VERSION) && \
	sed -i '1c#!/usr/bin/python3' "$$packages"/bin/*semgrep && \
	mv "$$packages"/bin/*semgrep "$$work/root/usr/bin/" && rm -r "$$packages/bin" && \
	install -D -m 644 "$$packages/certifi/cacert.pem" "$$work/root/etc/ssl/certs/ca-certificates.crt" && \
	python3 -m compileall -qq -j 0 --invalidation-mode unchecked-hash -s "$$work/root" -p / "$$packages" "$$work/root/usr/lib/python$(SCANNER_PYTHON)" && \
	$(pack_root)

$(osv_archive):
	work=$$(mktemp -d) && trap 'rm -rf "$$work"' EXIT && \
	$(unpack_debian) --include=libc6,dash && \
	micromamba create -q -y -p "$$work/conda" -c conda-forge osv-scanner=$(OSV_VERSION) && \
	cp -L "$$work/conda/bin/osv-scanner" "$$work/root/osv-scanner" && \
	$(pack_root)
