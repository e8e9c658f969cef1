"""The pass that gives a compiled program its machine code. It costs more than it saves a small run."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from migrate.compiler import Item, Node, Program, Sql, SqlBatch
from migrate.runtime.native.instructions import MOST_LINES
from migrate.runtime.native.loop import NativeBatch, code_for
from migrate.runtime.native.lowering import lower_node

LEAST_ROWS = 20_000  # for fewer, DuckDB is done sooner than LLVM
LEAST_BYTES = 2**19  # of sources that can hold so many rows

_LIST_GROWTH = 32  # an `each` makes many rows of one
_LINES_TO_READ = 10  # a node's value from its arrays


def with_machine_code(program: Program, stored_bytes: int) -> Program:
    """Each SQL batch is split into what loops can evaluate, and what stays with DuckDB."""
    growth = _LIST_GROWTH if any(isinstance(node, Item) for node in program.nodes) else 1
    if stored_bytes * growth < LEAST_BYTES:
        return program
    nodes = {node.name: node for node in program.nodes}
    batches = [part for query in dict.fromkeys(program.queries.values()) for part in _split(query, nodes)]
    return replace(program, queries={node: batch for batch in batches for node in batch.nodes})


def loops_to_compile(program: Program, entities: int) -> list[str]:
    """Those that a process with so many entities is sure to need."""
    return [
        query.code
        for query in dict.fromkeys(program.queries.values())
        if isinstance(query, NativeBatch) and entities >= query.least_rows and query.level.within(program.root.rows)
    ]


def _split(query: SqlBatch, nodes: Mapping[str, Node]) -> Iterator[SqlBatch]:
    """Loops go first, so a node that waits for DuckDB stays with DuckDB."""
    instructions: dict[Sql, str] = {}
    rest: dict[Node, Sql] = {}
    for node in query.nodes:
        if rest.keys().isdisjoint(node.prerequisites) and (lowered := lower_node(node, nodes)):
            instructions[node] = lowered
        else:
            rest[node] = node
    wanted = set[Node](query.outputs)
    if rest:
        yield (in_duckdb := _batch(list(rest.values()), wanted))
        wanted.update(in_duckdb.inputs)
    if instructions:
        native = _batch(list(instructions), wanted | {node.quotes for node in instructions if node.quotes})
        loops, code = code_for(_short_parts(native, instructions), instructions)
        yield NativeBatch(native.nodes, native.inputs, native.outputs, loops=loops, code=code, least_rows=LEAST_ROWS)


def _short_parts(query: SqlBatch, instructions: Mapping[Sql, str]) -> list[SqlBatch]:
    """The batch cut into parts that are quick to compile. A long one is cut by rule, so like rules share a loop."""
    lengths = [instructions[node].count("\n") + _LINES_TO_READ * len(node.prerequisites) for node in query.nodes]
    parts: list[list[Sql]] = []
    lines, is_long = MOST_LINES, sum(lengths) >= MOST_LINES
    for node, own in zip(query.nodes, lengths, strict=True):
        if lines + own >= MOST_LINES or (is_long and node.text != parts[-1][-1].text):
            parts.append([])
            lines = 0
        parts[-1].append(node)
        lines += own
    wanted = set[Node](query.outputs).union(*map(_inputs, parts))
    return [_batch(nodes, wanted) for nodes in parts]


def _batch(nodes: list[Sql], wanted: set[Node]) -> SqlBatch:
    return SqlBatch(nodes, _inputs(nodes), [node for node in nodes if node in wanted])


def _inputs(nodes: list[Sql]) -> list[Node]:
    inside = set(nodes)
    return list(dict.fromkeys(each for node in nodes for each in node.prerequisites if each not in inside))
