"""A query's instructions in loops over its rows, compiled by the LLVM that Numba brings."""

import ctypes
import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import lru_cache
from typing import Any

import llvmlite.binding as llvm
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from migrate.codec import Indexes, Mask, bitmap, buffers, is_true, is_valid, to_arrow, to_numpy
from migrate.compiler import Node, Sql, SqlBatch
from migrate.functions import Family, arrow_type
from migrate.runtime.native.instructions import LONGEST_CODE, largest

# A node's values and, if they are a parent's, the parent of each row.
Input = tuple[pa.Array, Indexes | None]

_STORED = {Family.WHOLE: "i64", Family.DECIMAL: "i128", Family.DATE: "i32", Family.BOOLEAN: "i8"}
_DTYPES = {"i128": np.dtype((np.int64, 2)), "i64": np.dtype(np.int64), "i32": np.dtype(np.int32), "i8": np.dtype(bool)}
_DECLARATIONS = "declare {i64, i1} @llvm.smul.with.overflow.i64(i64, i64)"
_FUNCTION = """(ptr %arrays, ptr %blanks, i64 %count) {{
start:
{addresses}
br label %each.row
each.row:
%row = phi i64 [0, %start], [%next, %next.row]
{body}
br label %next.row
next.row:
%next = add i64 %row, 1
%more = icmp slt i64 %next, %count
br i1 %more, label %each.row, label %finished
finished:
ret i64 1
give.up:
ret i64 0
}}"""
_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64)
_BATCHES_KEPT = 256
_BLANKS = ctypes.create_string_buffer(LONGEST_CODE)  # read in the place of a text that is too short


@dataclass(eq=False, repr=False)
class NativeBatch(SqlBatch):
    """A batch that machine code can evaluate too."""

    _: KW_ONLY
    loops: list[tuple[SqlBatch, str]]  # its parts, each with the name of its function
    code: str  # of all those functions
    least_rows: int  # that a process must have seen before compiling pays


def code_for(parts: list[SqlBatch], instructions: Mapping[Sql, str]) -> tuple[list[tuple[SqlBatch, str]], str]:
    """The `loops` and the `code` of a batch. Parts that differ only in their nodes share a function."""
    names: dict[str, str] = {}
    loops = [(part, names.setdefault(_Loop(part, instructions).text, f"loop{len(names)}")) for part in parts]
    return loops, "\n".join([_DECLARATIONS, *(f"define i64 @{name}{text}" for text, name in names.items())])


def run_loop(query: NativeBatch, inputs: Sequence[Input], size: int) -> dict[Sql, pa.Array] | None:
    """For one row or more. A flag comes as true where it is raised. None if only DuckDB can say."""
    known = dict(zip(query.inputs, inputs, strict=True))
    if not all(_is_as_typed(values.type, node) for node, (values, _) in known.items()):
        return None
    engine = compiled(query.code)
    for part, name in query.loops:
        evaluate = _SIGNATURE(engine.get_function_address(name))
        if (found := _run(part, evaluate, known, size)) is None:
            return None
        known |= found
    return {node: known[node][0] for node in query.outputs}


def _run(query: SqlBatch, evaluate: Any, known: dict[Node, Input], size: int) -> dict[Node, Input] | None:
    arrays: list[NDArray[Any]] = []
    for node in query.inputs:
        values, parents = known[node]
        assert (len(values) if parents is None else len(parents)) == size  # the code checks no bounds
        if node.level is not query.level:
            arrays.append(np.arange(size) if parents is None else np.ascontiguousarray(parents, np.int64))
        arrays += [is_valid(values), *_buffers(values, node.type.family)]
    outputs = {
        node: [np.empty(size, _DTYPES[of]) for of in ([_stored(node)] if node.reason else [_stored(node), "i8"])]
        for node in query.outputs
    }
    arrays += [array for each in outputs.values() for array in each]
    addresses = np.array([array.ctypes.data for array in arrays], np.uintp)
    if not evaluate(addresses.ctypes.data, _BLANKS, size):
        return None
    return {node: (_array(node, *each), None) for node, each in outputs.items()}


@lru_cache(_BATCHES_KEPT)
def compiled(code: str) -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(opt=1, jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(code), machine)
    engine.finalize_object()
    return engine


class _Loop:
    def __init__(self, query: SqlBatch, instructions: Mapping[Sql, str]) -> None:
        self._arrays = 0
        self._lines: list[str] = []
        for node in query.inputs:
            self._read(node, inherited=node.level is not query.level)
        for node in query.nodes:
            self._lines.append(instructions[node])
            if node in query.outputs:
                self._write(node)
        addresses = (
            f"%slot.{n} = getelementptr ptr, ptr %arrays, i64 {n}\n%array.{n} = load ptr, ptr %slot.{n}"
            for n in range(self._arrays)
        )
        numbers: dict[str, int] = {}  # of the nodes, in this loop alone
        body = re.sub(r"\bn\d+\b", lambda name: f"n{numbers.setdefault(name[0], len(numbers))}", "\n".join(self._lines))
        self.text = _FUNCTION.format(addresses="\n".join(addresses), body=body)

    def _element(self, of: str, index: str) -> str:
        """Of the next array, in the order in which `_run` lists them."""
        self._lines.append(f"%at.{self._arrays} = getelementptr {of}, ptr %array.{self._arrays}, i64 {index}")
        self._arrays += 1
        return f"ptr %at.{self._arrays - 1}"

    def _read(self, node: Node, *, inherited: bool) -> None:
        name, add, row = f"%{node.name}", self._lines.append, "%row"
        if inherited:
            add(f"{name}.row = load i64, {self._element('i64', row)}")
            row = f"{name}.row"
        add(f"{name}.valid = load i8, {self._element('i8', row)}\n{name}.null = icmp eq i8 {name}.valid, 0")
        if node.type.family is Family.TEXT:
            for part in ("start", "end"):
                add(f"{name}.{part}32 = load i32, {self._element('i32', row)}, align 1")
                add(f"{name}.{part} = sext i32 {name}.{part}32 to i64")
            add(f"{name}.length = sub i64 {name}.end, {name}.start")
            add(f"{name}.at = getelementptr i8, {self._element('i8', f'{name}.start')}, i64 0")
            return
        stored = _STORED[node.type.family]
        add(f"{name}.stored = load {stored}, {self._element(stored, row)}, align 1")
        add(f"{name} = {_resized(f'{name}.stored', stored, 'i64')}")
        add(f"{name}.raised = add {stored} {name}.stored, {largest(node.type)}")
        add(f"{name}.fits = icmp ule {stored} {name}.raised, {2 * largest(node.type)}")
        add(f"{name}.fine = or i1 {name}.fits, {name}.null")
        add(f"br i1 {name}.fine, label {name}.read, label %give.up\n{node.name}.read:")

    def _write(self, node: Sql) -> None:
        name, add, stored = f"%{node.name}", self._lines.append, _stored(node)
        add(f"{name}.kept = select i1 {name}.null, i64 0, i64 {name}")
        add(f"{name}.stored = {_resized(f'{name}.kept', 'i64', stored)}")
        add(f"store {stored} {name}.stored, {self._element(stored, '%row')}, align 1")
        if not node.reason:
            add(f"{name}.valid = select i1 {name}.null, i8 0, i8 1")
            add(f"store i8 {name}.valid, {self._element('i8', '%row')}")


def _is_as_typed(found: pa.DataType, node: Node) -> bool:
    if node.type.family is Family.DECIMAL:
        return bool(pa.types.is_decimal128(found) and found.scale == node.type.scale)
    return bool(found == arrow_type(node.type))


def _stored(node: Sql) -> str:
    return _STORED[Family.BOOLEAN if node.reason else node.type.family]


def _resized(register: str, have: str, want: str) -> str:
    how = "bitcast" if have == want else "sext" if int(have[1:]) < int(want[1:]) else "trunc"
    return f"{how} {have} {register} to {want}"


def _buffers(values: pa.Array, family: Family) -> list[NDArray[Any]]:
    if family is Family.TEXT:
        data, ends = buffers(values)
        return [ends, ends[1:], data]
    return [is_true(values) if family is Family.BOOLEAN else to_numpy(values, _DTYPES[_STORED[family]])]


def _array(node: Sql, values: NDArray[Any], valid: Mask | None = None) -> pa.Array:
    if values.dtype == np.bool_:
        return to_arrow(values, valid)
    return pa.Array.from_buffers(arrow_type(node.type), len(values), [bitmap(valid), pa.py_buffer(values.reshape(-1))])
