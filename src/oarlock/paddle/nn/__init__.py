"""Layers, their functional forms and initialisers."""

from oarlock.paddle.framework.parameter import Parameter
from oarlock.paddle.nn import initializer
from oarlock.paddle.nn.layer.container import *
from oarlock.paddle.nn.layer.layers import Layer
