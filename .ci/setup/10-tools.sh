# Programs that need only be installed.
tools=(
	git strace zstd jq         # strace shows that verification only reads; zstd and jq check a trial without custody
	g++ clang libclang-rt-dev  # the compilers and sanitizers with which the juliet kind is tested
	valgrind cppcheck          # and the other tools that it has presets for
	python3-pytest             # in /usr, where the host runtime sees it
	chromium                   # for the HTML report
	qemu-user                  # for the arm64 archive
)
apt_install "${tools[@]}"
conda_install golangci-lint 2.12.2
conda_install actionlint 1.7.12 # checks the workflow in docs/
conda_install cosign 3.0.4      # signatures are tested against it in both directions
