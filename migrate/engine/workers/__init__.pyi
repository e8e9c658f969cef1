from . import tasks as tasks
from .cluster import cluster_workers as cluster_workers
from .early_start import head_start as head_start
from .pool import Worker as Worker
from .pool import local_workers as local_workers
from .schedule import Schedule as Schedule
from .schedule import Work as Work
from .task_queue import TaskQueue as TaskQueue
