"""Loads batches into tables with no run."""

from pathlib import Path

from migrate.core.spec import validate
from migrate.targets.database.load import load_tables
from migrate.targets.delivery import Delivery, FinishedLoad
from migrate.targets.options import TargetOptions


def delivery_to(options, protocol):
    target = validate(TargetOptions, {"protocol": "protocol.yaml", **options})
    return Delivery(target, protocol, [record.name for record in protocol.records], Path())


def load_batches(options, protocol, batches, folder, entities_of):
    finished = FinishedLoad(folder / "load", folder / "types", entities_of, lambda refused: False)
    return load_tables(delivery_to(options, protocol), finished, batches)
