"""The functions behind the layers."""

from oarlock.paddle.nn.functional.activation import *
from oarlock.paddle.nn.functional.attention import *
from oarlock.paddle.nn.functional.class_loss import *
from oarlock.paddle.nn.functional.common import *
from oarlock.paddle.nn.functional.conv import *
from oarlock.paddle.nn.functional.loss import *
from oarlock.paddle.nn.functional.norm import *
from oarlock.paddle.nn.functional.padding import pad as pad
from oarlock.paddle.nn.functional.padding import zeropad2d
from oarlock.paddle.nn.functional.pooling import *
from oarlock.paddle.nn.functional.rare_layers import *
from oarlock.paddle.nn.functional.rare_loss import *
from oarlock.paddle.nn.functional.rare_pooling import *
from oarlock.paddle.nn.functional.sequences import *
from oarlock.paddle.nn.functional.vision import *
from oarlock.paddle.tensor.publishing import publish as _publish

_publish(globals())
