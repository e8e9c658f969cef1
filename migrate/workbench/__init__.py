"""A project's folder in a browser: a thin face over `migrate.api`."""

import sys
from types import ModuleType
from typing import Any

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


class _AlsoTheFunction(ModuleType):
    """Once it is imported, this package is `migrate.workbench`, in the place of the function."""

    def __call__(self, *arguments: Any, **options: Any) -> None:
        self.workbench(*arguments, **options)

    @property
    def __wrapped__(self) -> Any:
        """For `inspect.signature`."""
        return self.workbench


sys.modules[__name__].__class__ = _AlsoTheFunction
