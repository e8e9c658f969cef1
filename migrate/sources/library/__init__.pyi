from .contents import Declarations as Declarations
from .contents import Library as Library
from .contents import LibraryTable as LibraryTable
from .file_names import only_start_alike as only_start_alike
from .opening import is_library as is_library
from .opening import open_library as open_library
