"""The files under a run's audit/ folder, by which its rows and records are found again."""

import re
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from urllib.parse import quote

import pyarrow as pa

from migrate.core import MigrateError, Place
from migrate.sources import snapshot_files


class Fate(IntEnum):
    """A row that is used twice takes the greater."""

    UNSEEN = 0
    FILTERED = 1
    WRITTEN = 2
    REJECTED = 3
    UNCHANGED = 4  # in a delta, takes the place of WRITTEN once all uses of the row are known


# A line for each source row and parent that it matched. Entities are the driving rows, numbered from 0 in output
# order; each orphan has a number of its own beyond them. `parent` is the `id` of the parent's line, or -1.
LINKS = pa.schema([(name, pa.int64()) for name in ("row", "entity", "id", "parent")])

# A line for each written entity, in order, followed by the driving source's key columns as key_0, key_1, ...
# `file` counts the target's files from 0, in the order of run.json, and is -1 if the entity has no place there.
# A delta's deleted entities come first, and have negative numbers.
# `line` counts from 1, and `group` counts the target's groups from 0.
PLACES = pa.schema([(name, pa.int64()) for name in ("entity", "file", "line", "lines", "offset", "bytes", "group")])

# The source rows that clash with others: by a unique key, or by having two parents.
# A lookup table has a negative `entry`.
CONFLICTS = pa.schema([("entry", pa.int64()), ("row", pa.int64()), ("reason", pa.string())])

# A groups file has a line for each group. Each column is named by the rule that it holds, but for this one.
SPLIT_VALUE = "the value of `split`"

# A fixed file's rejected rows have their stored columns, then their number from 0, then their bytes in the file.
ROW, OWN_BYTES = "row", "bytes"

OWN_FOLDERS = ("audit/", "snapshot/")  # a load file in one of them is only kept, not delivered

_OWN_FILE = re.compile(
    r"\.?(mapping\.yaml|inputs\.json|(conflicts|holdings|changes)\.arrow|(links|places|groups)-\d+\.arrow|protocol-\d+\.yaml|load-\d+-\d+"
    r"|types-\d+-\d+\.(bin|nulls)|layout-[^.]+\.yaml|fates-[^.]+\.bin|(rejected|lineage)-[^.]+\.arrow)(\.partial)?"
)


@dataclass(frozen=True)
class AuditFiles:
    folder: Path
    # For the run that writes them. Files with sensitive values go beside the copies of the sources, in snapshot/.
    sensitive: bool = False
    sensitive_key: bool = False  # that of the driving source

    def private(self, name: str, sensitive: bool) -> Path:
        """Of a file that holds values of the sources. A reader finds it in either place."""
        return self._private / name if sensitive or (self._private / name).exists() else self.folder / name

    @property
    def _private(self) -> Path:
        return self.folder.with_name("snapshot")

    def files(self) -> list[Path]:
        """Those that a run wrote, and none that a person put beside them."""
        paths = [*self.folder.glob("*"), *self._private.glob("*")]
        own = [path for path in paths if _OWN_FILE.fullmatch(path.name)]
        return own + [path for folder in paths if folder.name.startswith("records-") for path in snapshot_files(folder)]

    @property
    def mapping(self) -> Path:
        return self.folder / "mapping.yaml"

    @property
    def inputs(self) -> Path:
        return self.folder / "inputs.json"

    @property
    def conflicts(self) -> Path:
        """There is none if no rows clash."""
        return self.folder / "conflicts.arrow"

    @property
    def holdings(self) -> Path:
        """Of a delta: the entities that the target holds after it."""
        return self.private("holdings.arrow", self.sensitive_key)

    @property
    def changes(self) -> Path:
        """Of a delta: for each line of its places, the change and what the target held before."""
        return self.private("changes.arrow", self.sensitive_key)

    def groups(self, target: int) -> Path:
        """Of a target with groups or `split`: what the entities of each group have in common."""
        return self.private(f"groups-{target}.arrow", self.sensitive)

    def layout(self, source: str) -> Path:
        """Of a fixed file."""
        return self.folder / f"layout-{file_name(source)}.yaml"

    def protocol(self, target: int) -> Path:
        return self.folder / f"protocol-{target}.yaml"

    def links(self, entry: int) -> Path:
        """Entries are numbered as they are written, from 0 for the driving source."""
        return self.folder / f"links-{entry}.arrow"

    def fates(self, source: str) -> Path:
        """One Fate byte for each row."""
        return self.folder / f"fates-{file_name(source)}.bin"

    def rejected_rows(self, source: str) -> Path:
        """Of a fixed file, which has no snapshot."""
        return self.private(f"rejected-{file_name(source)}.arrow", self.sensitive)

    def lineage(self, query: str) -> Path:
        """What each of its rows was made from. There is none if all that it reads has fates of its own."""
        return self.private(f"lineage-{file_name(query)}.arrow", self.sensitive)

    def places(self, target: int) -> Path:
        return self.private(f"places-{target}.arrow", self.sensitive_key)

    def load_file(self, target: int, file: int) -> Path:
        """Of a target that is delivered as tables."""
        return self.private(f"load-{target}-{file}", self.sensitive)

    def record_types(self, target: int, file: int) -> Path:
        """Each line's index in the protocol's records, as little-endian uint16, where constants do not tell it."""
        return self.folder / f"types-{target}-{file}.bin"


def damaged(path: Path) -> MigrateError:
    return MigrateError("is missing or damaged. Restore the run's folder, or run again.", Place(path))


def file_name(name: str) -> str:
    """A source's name as the name of a file, whatever characters it has."""
    return quote(name.upper(), safe="").replace(".", "%2E")
