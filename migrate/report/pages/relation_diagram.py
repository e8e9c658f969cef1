"""Where each table stands in the diagram of a library.

Parents stand to the left of their children. Each table hangs from one parent, as in a tree, so these lines never cross,
and the diagram grows downwards while its names keep their size. The lines to other parents are fainter.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter

from migrate.profiler import Relation

WIDTH, HEIGHT = 156, 26
_COLUMN, _ROW, _MARGIN = 200, 34, 14


@dataclass(frozen=True)
class RelationLine:
    relation: Relation
    path: str  # SVG
    is_main: bool


@dataclass(frozen=True)
class Diagram:
    width: int
    height: int
    boxes: dict[str, tuple[int, int]]  # each table's upper left corner
    lines: list[RelationLine]


def draw(relations: Sequence[Relation]) -> Diagram:
    parents = _without_cycles(relations)
    depth = _depths(parents)
    children: dict[str, list[str]] = defaultdict(list)
    for table, own in parents.items():
        for parent in own:
            children[parent].append(table)
    # The nearest parent; of several, the one that fewest tables share, which a table of codes is not.
    main = {t: min(own, key=lambda p: (-depth[p], len(children[p]), p)) for t, own in parents.items() if own}
    hanging = {table: [child for child in sorted(children[table]) if main[child] == table] for table in parents}
    size: dict[str, int] = {}
    for table in sorted(parents, key=lambda table: -depth[table]):
        size[table] = 1 + sum(size[child] for child in hanging[table])

    cells: dict[str, tuple[int, int]] = {}
    roots = sorted((table for table in parents if table not in main), key=lambda table: (-size[table], table))
    beside = [root for root in roots if children[root] and not hanging[root]]
    row = 0
    waiting = [root for root in reversed(roots) if root not in beside]
    while waiting:
        table = waiting.pop()
        cells[table] = depth[table], row
        waiting += sorted(hanging[table], key=lambda child: (size[child], child), reverse=True)
        row += not hanging[table]
    taken = set(cells.values())
    for table in beside:
        column, wanted = min(cells[child] for child in children[table])
        free = next(cell for step in range(2 * len(parents) + 2) if (cell := (column - 1, wanted + step)) not in taken)
        taken.add(cells.setdefault(table, free))

    boxes = {table: (_MARGIN + _COLUMN * column, _MARGIN + _ROW * row) for table, (column, row) in cells.items()}
    lines = []
    for each in relations:
        is_main = main.get(each.child) == each.parent
        path = _path(boxes[each.parent], boxes[each.child], is_main=is_main)
        lines.append(RelationLine(each, path, is_main or each.child == each.parent))
    right, bottom = (max((box[axis] for box in boxes.values()), default=0) for axis in (0, 1))
    return Diagram(right + WIDTH + 3 * _MARGIN, bottom + HEIGHT + _MARGIN, boxes, lines)


def _without_cycles(relations: Sequence[Relation]) -> dict[str, set[str]]:
    """Each table's parents. Of the relations in a circle, the one with the fewest rows is left out."""
    parents: dict[str, set[str]] = {table: set() for each in relations for table in (each.child, each.parent)}
    for each in sorted(relations, key=lambda each: -each.rows):
        above, waiting = set(), [each.parent]
        while waiting:
            if (table := waiting.pop()) not in above:
                above.add(table)
                waiting += parents[table]
        if each.child not in above:
            parents[each.child].add(each.parent)
    return parents


def _depths(parents: dict[str, set[str]]) -> dict[str, int]:
    depth: dict[str, int] = {}
    for table in TopologicalSorter(parents).static_order():
        depth[table] = max((depth[parent] + 1 for parent in parents[table]), default=0)
    return depth


def _path(parent: tuple[int, int], child: tuple[int, int], *, is_main: bool) -> str:
    """From the child to the parent, where the arrow points."""
    (x, y), (child_x, child_y) = (parent[0] + WIDTH, parent[1] + HEIGHT // 2), (child[0], child[1] + HEIGHT // 2)
    if parent == child:
        return f"M{x - 34},{y - HEIGHT // 2} c0,-11 20,-11 20,0"
    bend = (_COLUMN - WIDTH) // 2
    if is_main:
        return f"M{child_x},{child_y} H{x + bend} V{y} H{x}"
    return f"M{child_x},{child_y} C{child_x - 2 * bend},{child_y} {x + 2 * bend},{y} {x},{y}"
