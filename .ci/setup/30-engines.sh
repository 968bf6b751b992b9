# A real dockerd and Podman, with sockets and storage of their own, and an
# ordinary user who may use that dockerd and runs Podman rootless.
apt_install docker.io podman runc uidmap busybox-static musl libc6-dev

engines=$CI_TMP/engines
install -d -m 755 "$engines"
export CUSTODY_TEST_ENGINES=docker,podman CUSTODY_TEST_USER=custody-ci-$$
useradd --user-group --no-log-init --create-home --home-dir "$engines/home" "$CUSTODY_TEST_USER"
at_exit "userdel --force $CUSTODY_TEST_USER"

export DOCKER_HOST=unix://$engines/docker.sock
echo '{}' >"$engines/daemon.json"
dockerd --config-file "$engines/daemon.json" --host "$DOCKER_HOST" --group "$CUSTODY_TEST_USER" \
	--data-root "$engines/docker" --exec-root "$engines/exec" --pidfile "$engines/docker.pid" \
	--bridge=none --iptables=false --ip-forward=false --ip-masq=false &>"$engines/dockerd.log" &
at_exit "kill $!; wait $!; umount -q '$engines/docker' '$engines/podman/overlay'"

# Debian's crun refuses machines that mount both versions of cgroups.
podman_settings='[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "none"
lock_type = "file"'
export CONTAINERS_CONF=$engines/containers.conf CONTAINERS_STORAGE_CONF=$engines/storage.conf
printf '%s\ntmp_dir = "%s"\n' "$podman_settings" "$engines/libpod" >"$CONTAINERS_CONF"
printf '[storage]\ndriver = "overlay"\ngraphroot = "%s"\nrunroot = "%s"\n' "$engines/podman" "$engines/run" >"$CONTAINERS_STORAGE_CONF"

mkdir -p "$engines/home/run" "$engines/home/.config/containers"
echo "$podman_settings" >"$engines/home/.config/containers/containers.conf"
chown -R "$CUSTODY_TEST_USER:" "$engines/home"
# Rootless Podman keeps a process alive to hold its namespaces.
at_exit "find '$engines/home/run' -name pause.pid -exec cat {} + | xargs -r kill"

for _ in {1..300}; do
	docker version &>/dev/null && break
	sleep 0.2
done
docker version --format 'dockerd {{.Server.Version}}' || { cat "$engines/dockerd.log" && false; }
podman info --format 'podman {{.Version.Version}}'
