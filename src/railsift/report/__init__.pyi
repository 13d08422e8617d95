from . import exports as exports
from . import plots as plots
from . import study as study
from .files import RESULT_FILES as RESULT_FILES
from .files import result_outputs as result_outputs
from .files import save as save
