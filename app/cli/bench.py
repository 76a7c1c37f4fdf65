"""`cranepilot bench`."""

from dataclasses import asdict

from cranepilot.app.cli.common import Json, Models, emit, note


def bench(models: Models = None, as_json: Json = False) -> None:
    """Time vision, beside the networks at their published size, and the simulator."""
    from cranepilot.app.bench import run_bench
    from cranepilot.app.wiring import can_train, inference_threads

    note(f"Medians on {inference_threads()} threads. This takes about a minute.")
    if not can_train():
        note("The published-size networks are left out, as building them needs: pip install '.[train]'")
    for figure in run_bench(models):
        text = f"{figure.name:<38}{figure.value:8.2f} {figure.unit}"
        if figure.peer:
            text += f"   {figure.peer}: {figure.peer_value:.0f} {figure.unit}, {figure.ratio} times ours"
        emit({key: value for key, value in asdict(figure).items() if value is not None}, text, as_json)
