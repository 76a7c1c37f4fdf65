"""Control laws: from an estimate to speed set-points."""

from cranepilot.controller.planners.baseline import BaselinePlanner
from cranepilot.controller.planners.mpc import MpcPlanner
from cranepilot.controller.planners.planner import MakePlanner

PLANNERS: dict[str, MakePlanner] = {"mpc": MpcPlanner, "baseline": BaselinePlanner}
