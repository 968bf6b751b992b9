# strace shows that verification only reads; zstd and jq check a trial without custody.
apt_install git strace zstd jq
