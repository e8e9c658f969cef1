from .columns import describe as describe
from .contents import ColumnContents as ColumnContents
from .contents import contents_of as contents_of
from .dates import FORMS as FORMS
from .dates import dates_in as dates_in
from .dates import guess_date as guess_date
from .dates import rule_for_date as rule_for_date
