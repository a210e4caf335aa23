"""A command that cannot outlive the process that started it."""

import subprocess
from collections.abc import Sequence

# A watcher waits on a pipe that only we hold open, and then kills its own process group.
_WATCHED = 'exec 3<&0; (read -r _ <&3; kill -s KILL 0) & exec "$@" </dev/null 3<&-'


def run_until_parent_ends(command: Sequence[str]) -> int:
    """Return its exit status. However this process ends, the command's descendants end too.

    When a job is stopped, Ray kills a worker and its children, but not theirs. DeepSpeed's ranks
    are further down, and would keep their GPUs.
    """
    watched = ["sh", "-c", _WATCHED, "sh", *command]
    with subprocess.Popen(watched, stdin=subprocess.PIPE, start_new_session=True) as process:
        return process.wait()
