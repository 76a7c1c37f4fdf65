"""A campaign as a test. Run `pytest` in this folder; installing cranepilot provides the fixture."""


def test_my_planner_and_plc_land_gently(cranepilot_campaign):
    trial = cranepilot_campaign(
        "my_crane.toml", runs=2, sensor="model", controller="my_planner:PolePlacer", plc="my_plc:SlowHoistPlc"
    )
    # The file's thresholds have been met by now. Anything more is an ordinary assertion.
    assert max(move.touchdown_speed_mps for move in trial.moves) < 0.28
