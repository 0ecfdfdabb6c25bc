"""What a writer must know of PIR's operators, whose attributes have strict types and no defaults.

An entry is `names = operands attribute:type -> results`. An operand or a result is a tensor (`t`) or a `list` of
them. An operand may also be a tensor that stands for `ints`, or for one number of the type given.
"""

import re
from dataclasses import dataclass

_TABLE = """
abs acos acosh asin asinh assign atan atanh bernoulli bitwise_not ceil cos cosh erf exp expm1 floor hardswish isfinite
    isinf isnan log log10 log1p log2 logical_not logsigmoid nonzero numel reciprocal relu relu6 rsqrt shape shape64
    share_data sigmoid sign silu sin sinh softsign sqrt square swish tan tanh tanh_shrink trunc = t -> t
add atan2 bitwise_and bitwise_or bitwise_xor bmm divide elementwise_pow equal equal_all floor_divide gather_nd
    greater_equal greater_than index_sample less_equal less_than logical_and logical_or logical_xor masked_select
    maximum minimum multiply not_equal remainder subtract = t t -> t
add_n = list -> t
all any = t axis:i64[] keepdim:bool -> t
arange = f64 f64 f64 dtype:dtype place:place -> t
argmax argmin = t i64 keepdims:bool flatten:bool dtype:dtype -> t
argsort = t axis:i32 descending:bool stable:bool -> t t
assign_value = shape:i32[] dtype:dtype values:scalar[] place:place -> t
batch_norm = t t t t t is_test:bool momentum:f32 epsilon:f32 data_format:str use_global_stats:bool
    trainable_statistics:bool -> t t t t t t
bicubic_interp bilinear_interp nearest_interp = t t list t data_format:str out_d:i32 out_h:i32 out_w:i32 scale:f64[]
    interp_method:str align_corners:bool align_mode:i32 -> t
bincount gather = t t i32 -> t
bitwise_left_shift bitwise_right_shift = t t is_arithmetic:bool -> t
broadcast_tensors meshgrid = list -> list
cast = t dtype:dtype -> t
celu elu = t alpha:f32 -> t
clip = t f32 f32 -> t
concat = list i32 -> t
conv2d = t t strides:i32[] paddings:i32[] padding_algorithm:str dilations:i32[] groups:i32 data_format:str -> t
conv2d_transpose depthwise_conv2d_transpose = t t ints strides:i32[] paddings:i32[] output_padding:i32[]
    padding_algorithm:str groups:i32 dilations:i32[] data_format:str -> t
cross_entropy_with_softmax = t t soft_label:bool use_softmax:bool numeric_stable_mode:bool ignore_index:i32 axis:i32
    -> t t
cummax cummin = t axis:i32 dtype:dtype -> t t
cumprod = t dim:i32 exclusive:bool reverse:bool -> t
cumsum = t i32 flatten:bool exclusive:bool reverse:bool -> t
depthwise_conv2d = t t strides:i32[] paddings:i32[] padding_algorithm:str groups:i32 dilations:i32[] data_format:str
    -> t
diag = t offset:i32 padding_value:f32 -> t
diag_embed = t offset:i32 dim1:i32 dim2:i32 -> t
diagonal = t offset:i32 axis1:i32 axis2:i32 -> t
dropout = t t f32 is_test:bool mode:str seed:i32 fix_seed:bool -> t t
einsum = list equation:str -> t list list
embedding = t t padding_idx:i64 sparse:bool -> t
expand reshape squeeze tile unsqueeze = t ints -> t
expand_as = t t target_shape:i64[] -> t
eye = f32 f32 dtype:dtype place:place -> t
flatten = t start_axis:i32 stop_axis:i32 -> t
flip = t axis:i32[] -> t
full = shape:ints value:f64 dtype:dtype place:place -> t
full_int_array = value:i64[] dtype:dtype place:place -> t
full_like = t f32 dtype:dtype place:place -> t
full_with_tensor = t ints dtype:dtype -> t
gaussian = ints mean:f32 std:f32 seed:i32 dtype:dtype place:place -> t
gelu = t approximate:bool -> t
group_norm = t t t epsilon:f64 groups:i32 data_format:str -> t t t
hardshrink softshrink = t threshold:f32 -> t
hardsigmoid = t slope:f32 offset:f32 -> t
hardtanh = t t_min:f32 t_max:f32 -> t
histogram = t t bins:i64 min:f32 max:f32 density:bool -> t
index_add = t t t axis:i32 -> t
index_put = t list t accumulate:bool -> t
index_select take_along_axis = t t axis:i32 -> t
instance_norm = t t t epsilon:f32 -> t t t
layer_norm = t t t epsilon:f32 begin_norm_axis:i32 -> t t t
leaky_relu = t negative_slope:f64 -> t
legacy_matmul = t t transpose_x:bool transpose_y:bool alpha:f32 -> t
linspace = t t t dtype:dtype place:place -> t
log_softmax softmax = t axis:i32 -> t
logsumexp = t axis:i32[] keepdim:bool reduce_all:bool -> t
masked_fill scatter_nd_add where = t t t -> t
matmul = t t transpose_x:bool transpose_y:bool -> t
matmul_with_flatten = t t x_num_col_dims:i32 y_num_col_dims:i32 -> t
max mean min = t ints keepdim:bool -> t
max_pool2d_with_index = t kernel_size:i32[] strides:i32[] paddings:i32[] global_pooling:bool adaptive:bool
    ceil_mode:bool -> t t
multinomial = t i32 replacement:bool -> t
one_hot = t i32 -> t
p_norm = t porder:f32 axis:i32 epsilon:f32 keepdim:bool asvector:bool -> t
pad = t f32 paddings:i32[] -> t
pad3d = t ints mode:str pad_value:f64 data_format:str -> t
pixel_shuffle = t upscale_factor:i32 data_format:str -> t
pool2d = t ints strides:i64[] paddings:i64[] ceil_mode:bool exclusive:bool data_format:str pooling_type:str
    global_pooling:bool adaptive:bool padding_algorithm:str -> t
pow = t y:f32 -> t
prelu = t t data_format:str mode:str -> t
prod = t ints keepdim:bool reduce_all:bool -> t
put_along_axis = t t t axis:i32 reduce:str include_self:bool -> t
randint = ints low:i32 high:i32 dtype:dtype place:place -> t
randperm = n:i32 dtype:dtype place:place -> t
repeat_interleave = t repeats:i32 axis:i32 output_size:i64 -> t
repeat_interleave_with_tensor_index = t t axis:i32 output_size:i64 -> t
roll = t ints axis:i64[] -> t
round = t decimals:i32 -> t
scale = t f32 bias:f32 bias_after_scale:bool -> t
scatter = t t t overwrite:bool -> t
searchsorted = t t out_int32:bool right:bool -> t
selu = t scale:f32 alpha:f32 -> t
set_value_with_tensor = t t ints ints ints axes:i64[] decrease_axes:i64[] none_axes:i64[] -> t
shuffle_channel = t group:i32 -> t
slice = t ints ints axes:i64[] infer_flags:i64[] decrease_axis:i64[] -> t
softplus = t beta:f64 threshold:f64 -> t
split = t ints i32 -> list
split_with_num = t i32 num:i32 -> list
stack = list axis:i32 -> t
strided_slice = t ints ints ints axes:i32[] -> t
sum = t ints dtype:dtype keepdim:bool -> t
thresholded_relu = t threshold:f32 value:f32 -> t
topk = t i32 axis:i32 largest:bool sorted:bool -> t t
transpose = t perm:i32[] -> t
tril triu = t diagonal:i32 -> t
unbind = t axis:i32 -> list
unfold = t kernel_sizes:i32[] strides:i32[] paddings:i32[] dilations:i32[] -> t
uniform = ints f32 f32 dtype:dtype seed:i32 place:place -> t
unstack = t axis:i32 num:i32 -> list
"""


@dataclass(frozen=True)
class Signature:
    operands: list[str]
    attributes: dict[str, str]
    results: list[str]

    @staticmethod
    def parse(text: str) -> "Signature":
        arguments, results = (part.split() for part in text.split("->"))
        attributes = dict(word.split(":") for word in arguments if ":" in word)
        return Signature([word for word in arguments if ":" not in word], attributes, results)


SIGNATURES = {
    name: Signature.parse(text)
    for names, text in (entry.split("=") for entry in re.split(r"\n(?=\S)", _TABLE.strip()))
    for name in names.split()
}
