from .detection import readings_of as readings_of
from .nulls import refuse_hidden_null as refuse_hidden_null
from .numbers import of_quotient as of_quotient
from .readings import Readings as Readings
from .text_functions import ESCAPE_OR_CLASS as ESCAPE_OR_CLASS
