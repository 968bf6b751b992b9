# A real Slurm with two nodes, private to this run: its own configuration, key and socket, on loopback.
apt_install slurmctld slurmd slurm-client munge

slurm=$CI_TMP/slurm
slurm_port=$((20000 + RANDOM % 3000 * 4))
mkdir -p "$slurm"/{state,node1,node2}
chmod 755 "$slurm"
(umask 077 && head -c 128 /dev/urandom >"$slurm/munge.key")
cat >"$slurm/slurm.conf" <<CONF
ClusterName=custody
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=$slurm_port
SlurmUser=root
AuthInfo=socket=$slurm/munge.socket
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ReturnToService=2
StateSaveLocation=$slurm/state
SlurmdSpoolDir=$slurm/%n
SlurmctldPidFile=$slurm/slurmctld.pid
SlurmdPidFile=$slurm/%n.pid
SlurmctldLogFile=$slurm/slurmctld.log
SlurmdLogFile=$slurm/%n.log
NodeName=node1 NodeHostname=localhost NodeAddr=127.0.0.1 Port=$((slurm_port + 1)) CPUs=1
NodeName=node2 NodeHostname=localhost NodeAddr=127.0.0.1 Port=$((slurm_port + 2)) CPUs=1
PartitionName=main Nodes=ALL Default=YES MaxTime=10 State=UP
CONF

start_slurm_daemon() {
	SLURM_CONF=$slurm/slurm.conf "$@" >>"$slurm/daemons.log" 2>&1 &
	at_exit "kill $! && wait $!"
}
slurm_is_up() { [[ $(SLURM_CONF=$slurm/slurm.conf sinfo --noheader --states=idle --format=%D 2>/dev/null) == 2 ]]; }
await_slurm() {
	for _ in {1..300}; do
		"$@" && return
		sleep 0.1
	done
	tail -n 20 "$slurm"/*.log
	return 1
}

start_slurm_daemon /usr/sbin/munged --foreground --force --key-file="$slurm/munge.key" --socket="$slurm/munge.socket" \
	--pid-file="$slurm/munged.pid" --seed-file="$slurm/munged.seed"
await_slurm test -S "$slurm/munge.socket"
start_slurm_daemon /usr/sbin/slurmctld -D
start_slurm_daemon /usr/sbin/slurmd -D -N node1
start_slurm_daemon /usr/sbin/slurmd -D -N node2
await_slurm slurm_is_up

# The tests submit to no cluster but the one that this names.
export CUSTODY_TEST_SLURM_CONF=$slurm/slurm.conf
