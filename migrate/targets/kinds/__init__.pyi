from .kind import TargetKind as TargetKind
from .registry import TARGET_KINDS as TARGET_KINDS
from .registry import target_file as target_file
from .registry import target_kind as target_kind
