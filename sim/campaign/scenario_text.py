"""A scenario written out as TOML, with each setting's description above it."""

from typing import Any

import tomlkit
from pydantic import BaseModel
from tomlkit.items import Table

from cranepilot.sim.campaign.scenario_file import ScenarioFile


def commented_toml(scenario: ScenarioFile, heading: str) -> str:
    document = tomlkit.document()
    document.add(tomlkit.comment(heading))
    _describe(scenario, document)
    return tomlkit.dumps(document)


def _is_tables(value: object) -> bool:
    return isinstance(value, BaseModel) or (isinstance(value, tuple) and any(map(_is_tables, value)))


def _describe(settings: BaseModel, table: tomlkit.TOMLDocument | Table) -> None:
    values: dict[str, Any] = settings.model_dump(mode="json", exclude_none=True)
    fields = type(settings).model_fields
    # In TOML a key below a table's header belongs to that table, so tables come last; thresholds lead them.
    for name in sorted(fields, key=lambda name: (_is_tables(getattr(settings, name)), name != "thresholds")):
        description = fields[name].description or name
        if isinstance(inner := getattr(settings, name), BaseModel):
            section = tomlkit.table(is_super_table=False)
            section.add(tomlkit.comment(description))
            _describe(inner, section)
            table.add(name, section)
            continue
        table.add(tomlkit.nl())
        table.add(tomlkit.comment(description))
        if name == "faults" and not values[name]:
            # An empty list would clash with the tables that a user adds.
            table.add(tomlkit.comment('For example, at the end of the file: [[faults]], then name = "link-cut"'))
        elif name == "faults":
            table.add(name, [fault.model_dump(exclude_defaults=True) for fault in inner])
        elif name in values:
            table.add(name, values[name])
        else:
            table.add(tomlkit.comment(f"{name} ="))
