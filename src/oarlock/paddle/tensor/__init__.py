"""The functions on tensors, by family. Importing one also gives the tensor its methods."""

from oarlock.paddle.tensor.arithmetic import *
from oarlock.paddle.tensor.array import *
from oarlock.paddle.tensor.assembling import *
from oarlock.paddle.tensor.complex_numbers import *
from oarlock.paddle.tensor.creation import *
from oarlock.paddle.tensor.decompositions import *
from oarlock.paddle.tensor.gamma import *
from oarlock.paddle.tensor.histograms import *
from oarlock.paddle.tensor.indexing import *
from oarlock.paddle.tensor.linalg import *
from oarlock.paddle.tensor.linear_systems import *
from oarlock.paddle.tensor.logic import *
from oarlock.paddle.tensor.manipulation import *
from oarlock.paddle.tensor.math import *
from oarlock.paddle.tensor.other_names import *
from oarlock.paddle.tensor.publishing import publish as _publish
from oarlock.paddle.tensor.random import *
from oarlock.paddle.tensor.search import *
from oarlock.paddle.tensor.stat import *
from oarlock.paddle.tensor.token_choice import *

_publish(globals())
