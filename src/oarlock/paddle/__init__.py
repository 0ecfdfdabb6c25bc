"""Paddle's Python API, on Oarlock's operators and compiler."""

from math import e, inf, nan, pi

from oarlock.paddle import (
    _C_ops,
    autograd,
    device,
    framework,
    inference,
    jit,
    nn,
    static,
    tensor,
    version,
)
from oarlock.paddle.autograd import enable_grad, grad, is_grad_enabled, no_grad, set_grad_enabled
from oarlock.paddle.core.conversion import to_tensor
from oarlock.paddle.core.dtypes import DataType as dtype
from oarlock.paddle.core.dtypes import get_default_dtype, set_default_dtype
from oarlock.paddle.core.missing_names import explain_absences as _explain_absences
from oarlock.paddle.core.missing_names import offer_on_first_use as _offer_on_first_use
from oarlock.paddle.core.places import CPUPlace, CUDAPlace
from oarlock.paddle.core.tensor import Size, Tensor
from oarlock.paddle.device import (
    get_device,
    is_compiled_with_cinn,
    is_compiled_with_cuda,
    is_compiled_with_custom_device,
    is_compiled_with_distribute,
    is_compiled_with_ipu,
    is_compiled_with_rocm,
    is_compiled_with_xpu,
    set_device,
)
from oarlock.paddle.distributed.parallel import DataParallel
from oarlock.paddle.flags import get_flags, set_flags
from oarlock.paddle.framework import *
from oarlock.paddle.nn.functional import adaptive_avg_pool1d, conv1d, conv2d, conv3d, group_norm, layer_norm
from oarlock.paddle.tensor.arithmetic import *
from oarlock.paddle.tensor.assembling import *
from oarlock.paddle.tensor.complex_numbers import *
from oarlock.paddle.tensor.creation import *
from oarlock.paddle.tensor.decompositions import cholesky, eigvalsh, matrix_transpose
from oarlock.paddle.tensor.gamma import *
from oarlock.paddle.tensor.histograms import *
from oarlock.paddle.tensor.indexing import *
from oarlock.paddle.tensor.linalg import *
from oarlock.paddle.tensor.linear_systems import inverse
from oarlock.paddle.tensor.logic import *
from oarlock.paddle.tensor.manipulation import *
from oarlock.paddle.tensor.math import *
from oarlock.paddle.tensor.other_names import *
from oarlock.paddle.tensor.publishing import publish as _publish
from oarlock.paddle.tensor.publishing import publish_methods as _publish_methods
from oarlock.paddle.tensor.random import *
from oarlock.paddle.tensor.random import seed as manual_seed
from oarlock.paddle.tensor.search import *
from oarlock.paddle.tensor.stat import *
from oarlock.paddle.tensor.token_choice import softmax

__version__ = version.full_version

bool = dtype.BOOL
uint8 = dtype.UINT8
int8 = dtype.INT8
int16 = dtype.INT16
int32 = dtype.INT32
int64 = dtype.INT64
float16 = half = dtype.FLOAT16
bfloat16 = dtype.BFLOAT16
float32 = float = dtype.FLOAT32
float64 = double = dtype.FLOAT64
complex64 = cfloat = dtype.COMPLEX64
complex128 = cdouble = dtype.COMPLEX128

newaxis = None

_offer_on_first_use(
    __name__,
    hapi=("Model", "flops", "summary"),
    conveniences=("LazyGuard", "batch", "disable_signal_handler", "range", "set_printoptions", "to_dlpack"),
    typed_tensors=tuple(
        f"{kind}Tensor"
        for kind in ("BFloat16", "Bool", "Byte", "Char", "Double", "Float", "Half", "Int", "Long", "Short")
    ),
    device=("get_cudnn_version",),
    amp=("autocast", "get_autocast_cpu_dtype", "get_autocast_dtype", "get_autocast_gpu_dtype", "is_autocast_enabled"),
)
_publish(globals())
_publish_methods()
_explain_absences()
