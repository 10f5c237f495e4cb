"""A class for each image format."""

from svmclass.io.formats.base import Format
from svmclass.io.formats.cifti import Cifti
from svmclass.io.formats.curv import Curv
from svmclass.io.formats.gifti import Gifti
from svmclass.io.formats.grids import Analyze, Mgh, Nifti, NiftiPair
from svmclass.io.formats.matrix import TextMatrix

# A file belongs to the first that claims it. Curv files have no suffix, so that is last.
FORMATS: tuple[Format, ...] = (
    Gifti(),
    Cifti(),
    Mgh(),
    Nifti(),
    NiftiPair(),
    Analyze(),
    TextMatrix(),
    Curv(),
)
