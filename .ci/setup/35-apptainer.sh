# A real Apptainer. It looks for mksquashfs on PATH, to build the tests' SIF file.
conda_install apptainer 1.4.5
ln -sf "$CI_TOOLS/apptainer-1.4.5/bin/mksquashfs" "$CI_TOOLS/bin/"
