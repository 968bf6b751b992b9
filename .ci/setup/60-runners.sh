# Real test runners, whose JUnit reports custody must count as they do. pytest comes with the other tools.
command -v mvn >/dev/null || apt_install maven default-jdk-headless
command -v node >/dev/null || apt_install nodejs
apt_install libgtest-dev
[[ -x $CI_TOOLS/bin/gotestsum ]] || GOBIN=$CI_TOOLS/bin go install gotest.tools/gotestsum@v1.13.0
export CUSTODY_TEST_RUNNERS=1
