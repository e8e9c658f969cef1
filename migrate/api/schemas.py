"""`migrate schemas`."""

import json
from dataclasses import dataclass
from pathlib import Path

from migrate.core import writing_to
from migrate.report import json_schemas


@dataclass(frozen=True)
class SchemasResult:
    files: dict[str, Path]  # by the kind of YAML file


def schemas(folder: str | Path = "schemas") -> SchemasResult:
    """Write the JSON Schemas of mappings, plans, layouts, protocols and profiler settings into `folder`."""
    files = {}
    with writing_to(folder, "Name another folder."):
        Path(folder).mkdir(parents=True, exist_ok=True)
        for kind, schema in json_schemas().items():
            files[kind] = Path(folder) / f"{kind}.schema.json"
            files[kind].write_text(json.dumps(schema, indent=1) + "\n", encoding="utf-8", newline="\n")
    return SchemasResult(files)
