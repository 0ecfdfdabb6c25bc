"""Learning on graphs."""

from oarlock.paddle.core.exports import export_definitions
from oarlock.paddle.geometric.messages import *
from oarlock.paddle.geometric.subgraphs import *
from oarlock.paddle.tensor.publishing import publish

export_definitions(globals())
publish(globals())
