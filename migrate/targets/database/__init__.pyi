from .load import PASSWORD_VARIABLE as PASSWORD_VARIABLE
from .load import check_tables as check_tables
from .load import load_tables as load_tables
