# The compilers and sanitizer runtimes with which the juliet kind is tested.
apt_install g++ clang libclang-rt-dev
