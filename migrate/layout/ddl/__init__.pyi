from .tables import read_tables as read_tables
