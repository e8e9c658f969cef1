from .rows import is_listing as is_listing
from .tables import read_listing as read_listing
