"""The operators of object detectors."""

from oarlock.paddle.tensor.publishing import publish as _publish
from oarlock.paddle.vision.ops.boxes import *
from oarlock.paddle.vision.ops.deformable import *
from oarlock.paddle.vision.ops.layers import ConvNormActivation as ConvNormActivation
from oarlock.paddle.vision.ops.regions import *

_publish(globals())
