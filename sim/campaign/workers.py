"""Where moves run: on this computer's cores, or on a Dask cluster. Both yield them as they finish."""

from collections.abc import Generator, Sequence

from joblib import cpu_count

from cranepilot.core.errors import InputError
from cranepilot.core.processes import WORKER_DIED, in_processes
from cranepilot.sim.campaign.campaign import Campaign
from cranepilot.sim.move import MoveResult

_CONNECT_S, _FIRST_WORKER_S = 10, 120


def on_this_computer(campaign: Campaign, seeds: Sequence[int], jobs: int | None) -> Generator[MoveResult]:
    return in_processes(campaign.run, seeds, min(jobs or cpu_count(), len(seeds)), ordered=False)


def on_cluster(campaign: Campaign, seeds: Sequence[int], scheduler: str) -> Generator[MoveResult]:
    # Not through joblib, which runs the moves here if the cluster has one core, and never hears of a dead worker.
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError as error:
        raise InputError("--scheduler needs Dask; in cranepilot's folder, run: pip install '.[cluster]'") from error
    try:
        client = Client(scheduler, timeout=_CONNECT_S, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler {scheduler}: {error}; give a running scheduler's tcp://HOST:PORT") from error
    with client:
        try:
            client.run(campaign.forget_user_code)
            futures = client.map(campaign.run, seeds, pure=False)
            client.wait_for_workers(1, timeout=_FIRST_WORKER_S)  # after asking, as some clusters grow on demand
            for future in as_completed(futures, loop=client.loop):  # type: ignore[no-untyped-call]
                yield future.result()
        except KilledWorker as error:
            raise InputError(WORKER_DIED) from error
        except (OSError, ImportError) as error:
            cure = "check that the cluster has workers, each with cranepilot installed"
            raise InputError(f"--scheduler {scheduler}: {error}; {cure}") from error
