"""A real one-node Slurm, private to the tests and listening on loopback only."""

import os
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.runs import HANG_SECONDS, wait_until
from tests.support import program, unavailable

CONFIGURATION = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
SlurmUser=root
AuthType=auth/none
CredType=cred/none
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
MessageTimeout=60
ReturnToService=2
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MinJobAge=3600
NodeName=one NodeHostname={host} NodeAddr=127.0.0.1 CPUs=8 RealMemory=32000
PartitionName=main Nodes=one Default=YES State=UP
PartitionName=closed Nodes=one State=DOWN
PartitionName=other Nodes=one State=UP
"""
# As sites and users set them. Each would hide a job, or keep it from being cancelled.
FILTERS = {
    "SQUEUE_PARTITION": "other",
    "SQUEUE_STATES": "R",
    "SQUEUE_FORMAT2": "Name",
    "SCANCEL_PARTITION": "other",
    "SCANCEL_STATE": "RUNNING",
}


def ask(*command):
    plain = {name: value for name, value in os.environ.items() if name not in FILTERS}
    answer = subprocess.run(
        command, env=plain, capture_output=True, text=True, timeout=HANG_SECONDS
    )
    return answer.stdout.strip()


def free_ports():
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        return a.getsockname()[1], b.getsockname()[1]


def on_loopback():
    """A host name and a command prefix. The daemons listen on the address of their host's name."""

    rows = [line.partition("#")[0].split() for line in Path("/etc/hosts").read_text().splitlines()]
    if {row[0] for row in rows if socket.gethostname() in row[1:]} == {"127.0.0.1"}:
        return socket.gethostname().partition(".")[0], ()
    rename = 'hostname localhost && exec "$@"'
    prefix = (program("unshare"), "--uts", "sh", "-c", rename, "sh")
    if subprocess.run([*prefix, "true"], capture_output=True).returncode:
        unavailable("Slurm cannot be kept on loopback: map the host name to 127.0.0.1")
    return "localhost", prefix


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    """Yields a function that runs one of Slurm's commands."""
    daemons = [(program("slurmctld"), "-D", "-c"), (program("slurmd"), "-D", "-N", "one")]
    program("sbatch")
    if os.getuid() != 0:
        unavailable("Slurm's daemons need root")
    folder, (host, prefix) = tmp_path_factory.mktemp("slurm"), on_loopback()
    for name in ("state", "spool"):
        (folder / name).mkdir()
    configuration = CONFIGURATION.format(host=host, ports=free_ports(), folder=folder)
    (folder / "slurm.conf").write_text(configuration)
    with pytest.MonkeyPatch.context() as patch, ExitStack() as running:
        prefixes = ("SLURM", "SBATCH", "SQUEUE", "SCANCEL")
        for name in [name for name in os.environ if name.startswith(prefixes)]:
            patch.delenv(name)
        for name, value in FILTERS.items():
            patch.setenv(name, value)
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        log, processes = running.enter_context((folder / "log").open("w")), []
        for daemon in daemons:
            process = subprocess.Popen([*prefix, *daemon], stdout=log, stderr=log)
            processes.append(running.enter_context(process))
            running.callback(process.kill)

        def idle():
            assert all(p.poll() is None for p in processes), (folder / "log").read_text()
            return ask("sinfo", "--noheader", "--partition=main", "--format=%t") == "idle"

        wait_until(idle)
        yield ask
        ask("scancel", "--user=root")
        wait_until(lambda: not ask("squeue", "--noheader"))
