"""What a writer must know of PIR's operators, whose attributes have strict types and no defaults.

An entry is `names = operands attribute:type -> results`. An operand or a result is a tensor (`t`) or a `list` of
them. An operand may also be a tensor that stands for `ints`, or for one number of the type given.
"""

import keyword
import re
from dataclasses import dataclass

_TABLE = """
abs acos acosh array_length asin asinh assign atan atanh bernoulli bitwise_not ceil cos cosh erf exp expm1 floor
    hardswish is_empty isfinite isinf isnan log log10 log1p log2 logical_not logsigmoid mean_all nonzero numel
    reciprocal relu relu6 rsqrt shape shape64 share_data sigmoid sign silu sin sinh softsign sqrt square swish tan tanh
    tanh_shrink trunc = t -> t
accuracy = t t t -> t t t
add array_read atan2 bitwise_and bitwise_or bitwise_xor bmm divide dot elementwise_pow equal equal_all floor_divide
    fmax fmin gather_nd greater_equal greater_than heaviside index_sample kron less_equal less_than logical_and
    logical_or logical_xor masked_select maximum minimum multiply mv not_equal remainder slice_array_dense subtract = t
    t -> t
add_n = list -> t
addmm baddbmm = t t t beta:f32 alpha:f32 -> t
affine_channel = t t t data_layout:str -> t
affine_grid = t ints align_corners:bool -> t
all amax amin any = t axis:i64[] keepdim:bool -> t
allclose isclose = t t f64 f64 equal_nan:bool -> t
angle as_complex as_real conj det eigvals imag inverse real slogdet svdvals = t -> t
arange = f64 f64 f64 dtype:dtype place:place -> t
argmax argmin = t i64 keepdims:bool flatten:bool dtype:dtype -> t
argsort = t axis:i32 descending:bool stable:bool -> t t
array_pop = t index:i32 -> t t
array_to_tensor = t axis:i32 use_stack:bool -> t t
assert = t list summarize:i64 message:str ->
assign_value = shape:i32[] dtype:dtype values:scalar[] place:place -> t
batch_norm = t t t t t is_test:bool momentum:f32 epsilon:f32 data_format:str use_global_stats:bool
    trainable_statistics:bool -> t t t t t t
bce_loss gather_tree = t t -> t
bicubic_interp bilinear_interp linear_interp nearest_interp trilinear_interp = t t list t data_format:str out_d:i32
    out_h:i32 out_w:i32 scale:f64[] interp_method:str align_corners:bool align_mode:i32 -> t
bilinear = t t t t -> t
bincount gather = t t i32 -> t
binomial = t t -> t
bitwise_left_shift bitwise_right_shift = t t is_arithmetic:bool -> t
box_coder = t t t code_type:str box_normalized:bool axis:i32 variance:f32[] -> t
broadcast_tensors meshgrid = list -> list
cast = t dtype:dtype -> t
celu elu = t alpha:f32 -> t
channel_shuffle = t groups:i32 data_format:str -> t
cholesky = t upper:bool -> t
cholesky_solve = t t upper:bool -> t
clip = t f32 f32 -> t
clip_by_norm = t max_norm:f32 -> t
complex solve = t t -> t
concat = list i32 -> t
conv2d = t t strides:i32[] paddings:i32[] padding_algorithm:str dilations:i32[] groups:i32 data_format:str -> t
conv2d_transpose depthwise_conv2d_transpose = t t ints strides:i32[] paddings:i32[] output_padding:i32[]
    padding_algorithm:str groups:i32 dilations:i32[] data_format:str -> t
conv3d depthwise_conv2d = t t strides:i32[] paddings:i32[] padding_algorithm:str groups:i32 dilations:i32[]
    data_format:str -> t
conv3d_transpose = t t strides:i32[] paddings:i32[] output_padding:i32[] output_size:i32[] padding_algorithm:str
    groups:i32 dilations:i32[] data_format:str -> t
copysign = t t -> t
create_array = dtype:dtype -> t
crop = t ints ints -> t
cross index_select take_along_axis = t t axis:i32 -> t
cross_entropy_with_softmax = t t soft_label:bool use_softmax:bool numeric_stable_mode:bool ignore_index:i32 axis:i32
    -> t t
cummax cummin = t axis:i32 dtype:dtype -> t t
cumprod = t dim:i32 exclusive:bool reverse:bool -> t
cumsum = t i32 flatten:bool exclusive:bool reverse:bool -> t
deformable_conv = t t t t strides:i32[] paddings:i32[] dilations:i32[] deformable_groups:i32 groups:i32 im2col_step:i32
    -> t
dequantize_abs_max fake_dequantize_max_abs = t t max_range:f32 -> t
dequantize_linear quantize_linear = t t t t t quant_axis:i32 bit_length:i32 qmin:i32 qmax:i32 round_type:i32
    is_test:bool only_observer:bool -> t t t t
diag = t offset:i32 padding_value:f32 -> t
diag_embed = t offset:i32 dim1:i32 dim2:i32 -> t
diagonal trace = t offset:i32 axis1:i32 axis2:i32 -> t
gammaincc nextafter = t t -> t
digamma dirichlet gammaln lgamma poisson standard_gamma = t -> t
dist = t t p:f32 -> t
distribute_fpn_proposals = t t min_level:i32 max_level:i32 refer_level:i32 refer_scale:i32 pixel_offset:bool -> list
    list t
dropout = t t f32 is_test:bool mode:str seed:i32 fix_seed:bool -> t t
edit_distance = t t t t normalized:bool -> t t
eig slogdet_v2 = t -> t t
eigh = t UPLO:str -> t t
eigvalsh = t uplo:str is_test:bool -> t t
einsum = list equation:str -> t list list
embedding = t t padding_idx:i64 sparse:bool -> t
empty = ints dtype:dtype place:place -> t
empty_like = t dtype:dtype place:place -> t
erfinv i0 i0e i1 i1e = t -> t
expand reshape squeeze tile unsqueeze = t ints -> t
expand_as = t t target_shape:i64[] -> t
eye = f32 f32 dtype:dtype place:place -> t
fake_channel_wise_dequantize_max_abs = t list quant_bits:i32[] quant_axis:i32 x_num_col_dims:i32 -> t
fake_channel_wise_quantize_abs_max = t bit_length:i32 round_type:i32 quant_axis:i32 is_test:bool -> t t
fake_channel_wise_quantize_dequantize_abs_max = t bit_length:i32 round_type:i32 quant_axis:i32 -> t t
fake_quantize_abs_max fake_quantize_dequantize_abs_max = t bit_length:i32 round_type:i32 -> t t
fake_quantize_dequantize_moving_average_abs_max fake_quantize_moving_average_abs_max = t t t t moving_rate:f32
    bit_length:i32 is_test:bool round_type:i32 -> t t t t
fake_quantize_range_abs_max = t t t window_size:i32 bit_length:i32 is_test:bool round_type:i32 -> t t t
fc = t t t in_num_col_dims:i32 activation_type:str padding_weights:bool -> t
fft_c2c = t axes:i64[] normalization:str forward:bool -> t
fft_c2r = t axes:i64[] normalization:str forward:bool last_dim_size:i64 -> t
fft_r2c = t axes:i64[] normalization:str forward:bool onesided:bool -> t
fill_diagonal_tensor = t t offset:i64 dim1:i32 dim2:i32 -> t
flatten = t start_axis:i32 stop_axis:i32 -> t
flip = t axis:i32[] -> t
fold = t output_sizes:i32[] kernel_sizes:i32[] strides:i32[] paddings:i32[] dilations:i32[] -> t
fractional_max_pool2d fractional_max_pool3d = t output_size:i32[] kernel_size:i32[] random_u:f32 return_mask:bool -> t
    t
frame = t frame_length:i32 hop_length:i32 axis:i32 -> t
frobenius_norm = t ints keep_dim:bool reduce_all:bool -> t
full = shape:ints value:f64 dtype:dtype place:place -> t
full_batch_size_like = t shape:i32[] dtype:dtype value:f64 input_dim_idx:i32 output_dim_idx:i32 place:place -> t
full_int_array = value:i64[] dtype:dtype place:place -> t
full_like = t f32 dtype:dtype place:place -> t
full_with_tensor = t ints dtype:dtype -> t
gaussian = ints mean:f32 std:f32 seed:i32 dtype:dtype place:place -> t
gelu = t approximate:bool -> t
generate_proposals = t t t t t pre_nms_top_n:i32 post_nms_top_n:i32 nms_thresh:f32 min_size:f32 eta:f32
    pixel_offset:bool -> t t t
grid_sample = t t mode:str padding_mode:str align_corners:bool -> t
group_norm = t t t epsilon:f64 groups:i32 data_format:str -> t t t
gumbel_softmax = t temperature:f32 hard:bool axis:i32 -> t
hardshrink nms soft_relu softshrink = t threshold:f32 -> t
hardsigmoid = t slope:f32 offset:f32 -> t
hardtanh = t t_min:f32 t_max:f32 -> t
hinge_loss = t t -> t
histogram = t t bins:i64 min:f32 max:f32 density:bool -> t
hsigmoid_loss = t t t t t t num_classes:i32 is_sparse:bool -> t t t
huber_loss = t t delta:f32 -> t t
identity_loss = t reduction:i32 -> t
increment = t value:f32 -> t
index_add = t t t axis:i32 -> t
index_put = t list t accumulate:bool -> t
instance_norm = t t t epsilon:f32 -> t t t
kldiv_loss = t t reduction:str log_target:bool -> t
kthvalue = t k:i64 axis:i32 keepdim:bool -> t t
l1_norm = t -> t
label_smooth = t t epsilon:f32 -> t
layer_norm = t t t epsilon:f32 begin_norm_axis:i32 -> t t t
leaky_relu = t negative_slope:f64 -> t
legacy_matmul = t t transpose_x:bool transpose_y:bool alpha:f32 -> t
lerp masked_fill scatter_nd_add slice_array where = t t t -> t
linspace = t t t dtype:dtype place:place -> t
log_loss = t t epsilon:f32 -> t
log_softmax softmax = t axis:i32 -> t
logcumsumexp = t axis:i32 flatten:bool exclusive:bool reverse:bool -> t
logit = t eps:f64 -> t
logsumexp = t axis:i32[] keepdim:bool reduce_all:bool -> t
lp_pool2d = t kernel_size:ints strides:i64[] paddings:i64[] ceil_mode:bool exclusive:bool data_format:str
    pooling_type:str global_pooling:bool adaptive:bool padding_algorithm:str norm_type:f32 -> t
lrn = t n:i32 k:f32 alpha:f32 beta:f32 data_format:str -> t t
lstsq = t t f32 driver:str -> t t t t
lu = t pivot:bool -> t t t
lu_solve = t t t trans:str -> t
lu_unpack = t t unpack_ludata:bool unpack_pivots:bool -> t t t
matmul = t t transpose_x:bool transpose_y:bool -> t
matmul_with_flatten = t t x_num_col_dims:i32 y_num_col_dims:i32 -> t
matrix_nms = t t score_threshold:f32 nms_top_k:i32 keep_top_k:i32 post_threshold:f32 use_gaussian:bool
    gaussian_sigma:f32 background_label:i32 normalized:bool -> t t t
matrix_power = t n:i32 -> t
matrix_rank = t tol:f32 use_default_tol:bool hermitian:bool -> t
matrix_rank_atol_rtol = t t t hermitian:bool -> t
matrix_rank_tol = t t use_default_tol:bool hermitian:bool -> t
max mean min = t ints keepdim:bool -> t
max_pool2d_with_index max_pool3d_with_index = t kernel_size:i32[] strides:i32[] paddings:i32[] global_pooling:bool
    adaptive:bool ceil_mode:bool -> t t
maxout = t groups:i32 axis:i32 -> t
mish = t lambda:f32 -> t
mode = t axis:i32 keepdim:bool -> t t
moving_average_abs_max_scale = t t t moving_rate:f32 is_test:bool -> t t t t
multi_dot = list -> t
multiclass_nms3 = t t t score_threshold:f32 nms_top_k:i32 keep_top_k:i32 nms_threshold:f32 normalized:bool nms_eta:f32
    background_label:i32 -> t t t
multinomial = t i32 replacement:bool -> t
multiplex = list t -> t
nll_loss = t t t ignore_index:i64 reduction:str -> t t
norm = t axis:i32 epsilon:f32 is_test:bool -> t t
one_hot = t i32 -> t
overlap_add = t hop_length:i32 axis:i32 -> t
p_norm = t porder:f32 axis:i32 epsilon:f32 keepdim:bool asvector:bool -> t
pad = t f32 paddings:i32[] -> t
pad3d = t ints mode:str pad_value:f64 data_format:str -> t
pixel_shuffle = t upscale_factor:i32 data_format:str -> t
pixel_unshuffle = t downscale_factor:i32 data_format:str -> t
polygamma = t n:i32 -> t
pool2d = t ints strides:i64[] paddings:i64[] ceil_mode:bool exclusive:bool data_format:str pooling_type:str
    global_pooling:bool adaptive:bool padding_algorithm:str -> t
pool3d = t kernel_size:i64[] strides:i64[] paddings:i64[] ceil_mode:bool exclusive:bool data_format:str
    pooling_type:str global_pooling:bool adaptive:bool padding_algorithm:str -> t
pow = t y:f32 -> t
prelu = t t data_format:str mode:str -> t
prior_box = t t min_sizes:f32[] max_sizes:f32[] aspect_ratios:f32[] variances:f32[] flip:bool clip:bool step_w:f32
    step_h:f32 offset:f32 min_max_aspect_ratios_order:bool -> t t
prod = t ints keepdim:bool reduce_all:bool -> t
psroi_pool = t t t pooled_height:i32 pooled_width:i32 output_channels:i32 spatial_scale:f32 -> t
put_along_axis = t t t axis:i32 reduce:str include_self:bool -> t
qr = t mode:str -> t t
randint = ints low:i32 high:i32 dtype:dtype place:place -> t
randperm = n:i32 dtype:dtype place:place -> t
reduce_as = t t -> t
repeat_interleave = t repeats:i32 axis:i32 output_size:i64 -> t
repeat_interleave_with_tensor_index = t t axis:i32 output_size:i64 -> t
reverse = t ints -> t
rnn = t list list t t dropout_prob:f32 is_bidirec:bool input_size:i32 hidden_size:i32 num_layers:i32 mode:str seed:i32
    is_test:bool -> t t list t
roi_align = t t t pooled_height:i32 pooled_width:i32 spatial_scale:f32 sampling_ratio:i32 aligned:bool -> t
roi_pool = t t t pooled_height:i32 pooled_width:i32 spatial_scale:f32 -> t t
roll = t ints axis:i64[] -> t
round = t decimals:i32 -> t
rrelu = t lower:f32 upper:f32 is_test:bool -> t t
scale = t f32 bias:f32 bias_after_scale:bool -> t
scatter = t t t overwrite:bool -> t
searchsorted = t t out_int32:bool right:bool -> t
segment_pool = t t pooltype:str -> t t
selu = t scale:f32 alpha:f32 -> t
send_u_recv = t t t ints reduce_op:str -> t t
send_ue_recv = t t t t ints message_op:str reduce_op:str -> t t
send_uv = t t t t message_op:str -> t
sequence_mask = t i32 out_dtype:dtype -> t
set_value = t ints ints ints axes:i64[] decrease_axes:i64[] none_axes:i64[] shape:i64[] values:scalar[] -> t
set_value_with_tensor = t t ints ints ints axes:i64[] decrease_axes:i64[] none_axes:i64[] -> t
shard_index = t index_num:i32 nshards:i32 shard_id:i32 ignore_value:i32 -> t
shuffle_channel = t group:i32 -> t
sigmoid_cross_entropy_with_logits = t t t normalize:bool ignore_index:i32 -> t
slice = t ints ints axes:i64[] infer_flags:i64[] decrease_axis:i64[] -> t
softplus = t beta:f64 threshold:f64 -> t
spectral_norm = t t t dim:i32 power_iters:i32 eps:f32 -> t
split = t ints i32 -> list
split_with_num = t i32 num:i32 -> list
squared_l2_norm = t -> t
stack = list axis:i32 -> t
stanh = t scale_a:f32 scale_b:f32 -> t
stft = t t n_fft:i32 hop_length:i32 normalized:bool onesided:bool -> t
strided_slice = t ints ints ints axes:i32[] -> t
sum = t ints dtype:dtype keepdim:bool -> t
svd = t full_matrices:bool -> t t t
temporal_shift = t seg_num:i32 shift_ratio:f32 data_format:str -> t
thresholded_relu = t threshold:f32 value:f32 -> t
topk = t i32 axis:i32 largest:bool sorted:bool -> t t
transpose = t perm:i32[] -> t
triangular_solve = t t upper:bool transpose:bool unitriangular:bool -> t
tril triu = t diagonal:i32 -> t
tril_indices = rows:i32 cols:i32 offset:i32 dtype:dtype place:place -> t
triu_indices = row:i32 col:i32 offset:i32 dtype:dtype place:place -> t
unbind = t axis:i32 -> list
unfold = t kernel_sizes:i32[] strides:i32[] paddings:i32[] dilations:i32[] -> t
uniform = ints f32 f32 dtype:dtype seed:i32 place:place -> t
uniform_inplace = t min:f32 max:f32 seed:i32 diag_num:i32 diag_step:i32 diag_val:f32 -> t
unique = t return_index:bool return_inverse:bool return_counts:bool axis:i32[] dtype:dtype is_sorted:bool -> t t t t
unique_consecutive = t return_inverse:bool return_counts:bool axis:i32[] dtype:dtype -> t t t
unpool = t t ints ksize:i32[] strides:i32[] padding:i32[] data_format:str -> t
unpool3d = t t ksize:i32[] strides:i32[] paddings:i32[] output_size:i32[] data_format:str -> t
unstack = t axis:i32 num:i32 -> list
viterbi_decode = t t t include_bos_eos_tag:bool -> t t
warpctc = t t t t blank:i32 norm_by_times:bool -> t t
warprnnt = t t t t blank:i32 fastemit_lambda:f32 -> t t
yolo_box = t t anchors:i32[] class_num:i32 conf_thresh:f32 downsample_ratio:i32 clip_bbox:bool scale_x_y:f32
    iou_aware:bool iou_aware_factor:f32 -> t t
yolo_loss = t t t t anchors:i32[] anchor_mask:i32[] class_num:i32 ignore_thresh:f32 downsample_ratio:i32
    use_label_smooth:bool scale_x_y:f32 -> t t t
"""


def parameter_name(attribute: str) -> str:
    """An attribute that is a Python keyword, such as `lambda`, takes an underscore."""
    return f"{attribute}_" if keyword.iskeyword(attribute) else attribute


@dataclass(frozen=True)
class Signature:
    operands: list[str]
    attributes: dict[str, str]
    results: list[str]

    @staticmethod
    def parse(text: str) -> "Signature":
        arguments, results = (part.split() for part in text.split("->"))
        pairs = (word.split(":") for word in arguments if ":" in word)
        attributes = {parameter_name(name): kind for name, kind in pairs}
        return Signature([word for word in arguments if ":" not in word], attributes, results)


SIGNATURES = {
    name: Signature.parse(text)
    for names, text in (entry.split("=") for entry in re.split(r"\n(?=\S)", _TABLE.strip()))
    for name in names.split()
}
