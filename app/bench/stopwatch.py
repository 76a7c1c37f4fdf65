"""`python -I stopwatch.py UNTIL COMMAND...` prints what a command cost, as JSON. If it prints UNTIL, it is stopped.

A process of its own, and a small one, since Linux counts a child's peak memory from its parent's.
"""

import json
import resource
import signal
import subprocess
import sys
import time
from collections import deque


def main(until: str, *command: str) -> None:
    started_s, ready_s, said = time.perf_counter(), 0.0, deque[str](maxlen=20)
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as child:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: child.terminate())
        for line in child.stdout or ():
            said.append(line.decode(errors="replace"))
            if until and until in said[-1] and not ready_s:
                ready_s = time.perf_counter()
                child.terminate()
    wall_s, used = (ready_s or time.perf_counter()) - started_s, resource.getrusage(resource.RUSAGE_CHILDREN)
    cost = {"wall_s": wall_s, "cpu_s": used.ru_utime + used.ru_stime, "peak_mb": used.ru_maxrss * 1024 / 1e6}
    print(json.dumps(cost | {"status": 0 if ready_s else child.returncode, "said": "".join(said)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
