from .bases import bases_of as bases_of
from .plan import open_plan as open_plan
from .running import PlanRun as PlanRun
from .spec import PlanSpec as PlanSpec
