"""What a writer must know of PIR's operators, whose attributes have strict types and no defaults.

An entry is `names = operands attribute:type -> results`. An operand or a result is a tensor (`t`) or a `list` of
them. An operand may also be a tensor that stands for `ints`, or for one number of the type given.
"""

import re
from dataclasses import dataclass

_TABLE = """
abs acos acosh add_n_array angle array_length as_complex as_real asin asinh assign assign_array atan atanh bernoulli
    bitwise_not ceil conj cos cosh det digamma dirichlet eigvals erf erfinv exp expm1 floor gammaln
    get_tensor_from_selected_rows hardswish i0 i0e i1 i1e imag inverse is_empty isfinite isfinite_sr isinf isinf_sr
    isnan isnan_sr l1_norm lgamma log log10 log1p log2 logical_not logsigmoid mean_all merge_selected_rows nonzero nop
    numel poisson real reciprocal relu relu6 rint rsqrt sequence_softmax shape shape64 shape64_sr shape_sr share_data
    share_data_sr sigmoid sign silu sin sinh slogdet softsign sqrt sqrt_sr square square_sr squared_l2_norm
    standard_gamma svdvals swish sync_calc_stream tan tanh tanh_shrink trunc = t -> t
accuracy = t t t -> t t t
accuracy_check = t t fn_name:str rtol:f64 atol:f64 equal_nan:bool -> t
add apply_per_channel_scale array_read atan2 bce_loss binomial bitwise_and bitwise_or bitwise_xor bmm box_clip complex
    copysign dequantize_log divide dot elementwise_pow equal equal_all floor_divide fmax fmin gammaincc gather_nd
    gather_tree greater_equal greater_than heaviside hinge_loss index_sample kron less_equal less_than logical_and
    logical_or logical_xor masked_select maximum minimum multiply multiply_sr mv nextafter not_equal reduce_as
    remainder row_conv shape_broadcast slice_array_dense solve subtract swiglu trunc_divide = t t -> t
add_group_norm_silu = t t t t epsilon:f64 groups:i32 data_format:str activation:str -> t t t t
add_n ap_trivial_fusion_begin ap_trivial_fusion_end multi_dot = list -> t
add_position_encoding = t alpha:f32 beta:f32 -> t
addmm baddbmm = t t t beta:f32 alpha:f32 -> t
affine_channel = t t t data_layout:str -> t
affine_grid = t ints align_corners:bool -> t
all amax amin any variance = t axis:i64[] keepdim:bool -> t
all_gather reduce_scatter = t ring_id:i32 nranks:i32 -> t
all_reduce = t ring_id:i32 reduce_type:i32 -> t
all_to_all barrier mp_allreduce_sum = t ring_id:i32 -> t
allclose isclose = t t f64 f64 equal_nan:bool -> t
anchor_generator = t anchor_sizes:f32[] aspect_ratios:f32[] variances:f32[] stride:f32[] offset:f32 -> t t
ap_facade = list num_outputs:i64 custom_op_name:str infer_meta_func_name:str infer_symbolic_func_name:str
    serialized_attributes:str -> list
ap_variadic = list num_outputs:i32 code_module_lambda:str infer_symbolic_lambda:str infer_meta_lambda:str
    rnel_dispatch_lambda:str kernel_dispatch_const_data_lambda:str -> list
arange range_v2 = f64 f64 f64 dtype:dtype place:place -> t
argmax argmin = t i64 keepdims:bool flatten:bool dtype:dtype -> t
argsort = t axis:i32 descending:bool stable:bool -> t t
array_pop = t index:i32 -> t t
array_to_tensor = t axis:i32 use_stack:bool -> t t
as_strided = t dims:i64[] stride:i64[] offset:i64 -> t
assign_pos batch_fc calc_reduced_attn_scores cross_entropy_with_softmax_bwd_w_downcast lerp masked_fill random_routing
    scatter_nd_add slice_array where = t t t -> t
assign_value = shape:i32[] dtype:dtype values:scalar[] place:place -> t
attention_lstm = t t t t t t t t t gate_activation:str cell_activation:str candidate_activation:str -> t t t t t t
auc = t t t t t curve:str num_thresholds:i32 slide_steps:i32 -> t t t
batch_norm = t t t t t is_test:bool momentum:f32 epsilon:f32 data_format:str use_global_stats:bool
    trainable_statistics:bool -> t t t t t t
batched_gemm = t t batch_sizes:i64[] trans_lhs:bool trans_rhs:bool -> t
beam_search = t t t t level:i32 beam_size:i32 end_id:i32 is_accumulated:bool -> t t t
beam_search_decode = t t beam_size:i32 end_id:i32 -> t t
bicubic_interp bilinear_interp interp_antialias linear_interp nearest_interp trilinear_interp = t t list t
    data_format:str out_d:i32 out_h:i32 out_w:i32 scale:f64[] interp_method:str align_corners:bool align_mode:i32 -> t
bilinear crf_decoding qkv_unpack_mha = t t t t -> t
bincount gather = t t i32 -> t
bipartite_match = t match_type:str dist_threshold:f32 -> t t
bitwise_left_shift bitwise_right_shift = t t is_arithmetic:bool -> t
blha_get_max_len fusion_repeated_fc_relu = t t t -> t t
box_coder = t t t code_type:str box_normalized:bool axis:i32 variance:f32[] -> t
broadcast = t ring_id:i32 root:i32 -> t
broadcast_tensors meshgrid = list -> list
build_src_rank_and_local_expert_id = t expert_num_global:i64[] num_local_experts:i64 -> t t
cal_aux_loss = t t t t num_experts:i64 use_group:bool moe_k:i64 clip_min:f32 -> t t t
cast view_dtype = t dtype:dtype -> t
celu elu = t alpha:f32 -> t
channel_shuffle = t groups:i32 data_format:str -> t
check_numerics = t op_type:str var_name:str check_nan_inf_level:i32 stack_height_limit:i32 output_dir:str -> t t
cholesky = t upper:bool -> t
cholesky_solve = t t upper:bool -> t
chunk_eval = t t t num_chunk_types:i32 chunk_scheme:str excluded_chunk_types:i32[] -> t t t t t t
class_center_sample = t num_classes:i32 num_samples:i32 ring_id:i32 rank:i32 nranks:i32 fix_seed:bool seed:i32 -> t t
clip = t f32 f32 -> t
clip_by_norm clip_by_norm_sr = t max_norm:f32 -> t
coalesce_tensor = list dtype:dtype copy_data:bool set_constant:bool persist_output:bool constant:f32 use_align:bool
    align_size:i32 size_of_dtype:i32 concated_shapes:i64[] concated_ranks:i64[] -> list t
collect_fpn_proposals = list list list post_nms_topn:i32 -> t t
comm_init_all = devices:i32[] ring_id:i32 ->
concat = list i32 -> t
conv2d = t t strides:i32[] paddings:i32[] padding_algorithm:str dilations:i32[] groups:i32 data_format:str -> t
conv2d_transpose depthwise_conv2d_transpose = t t ints strides:i32[] paddings:i32[] output_padding:i32[]
    padding_algorithm:str groups:i32 dilations:i32[] data_format:str -> t
conv2d_transpose_bias = t t t ints strides:i32[] paddings:i32[] output_padding:i32[] padding_algorithm:str groups:i32
    dilations:i32[] data_format:str -> t
conv3d depthwise_conv2d = t t strides:i32[] paddings:i32[] padding_algorithm:str groups:i32 dilations:i32[]
    data_format:str -> t
conv3d_transpose = t t strides:i32[] paddings:i32[] output_padding:i32[] output_size:i32[] padding_algorithm:str
    groups:i32 dilations:i32[] data_format:str -> t
copy_to feed load_combine lod_array_length save_combine write_to_array = -> t
correlation = t t pad_size:i32 kernel_size:i32 max_displacement:i32 stride1:i32 stride2:i32 corr_type_multiply:i32 -> t
create_array = dtype:dtype -> t
create_array_like = t val:f32 -> t
crop = t ints ints -> t
cross index_select take_along_axis = t t axis:i32 -> t
cross_entropy_with_softmax = t t soft_label:bool use_softmax:bool numeric_stable_mode:bool ignore_index:i32 axis:i32
    -> t t
ctc_align = t t blank:i32 merge_repeated:bool padding_value:i32 -> t t
cuda_graph share_var = ->
cudnn_lstm = t t t t list t dropout_prob:f32 is_bidirec:bool hidden_size:i32 num_layers:i32 is_test:bool seed:i32 -> t
    t t t t
cummax cummin = t axis:i32 dtype:dtype -> t t
cumprod = t dim:i32 exclusive:bool reverse:bool -> t
cumsum = t i32 flatten:bool exclusive:bool reverse:bool -> t
cvm = t t use_cvm:bool -> t
data = name:str shape:ints dtype:dtype place:place -> t
decode_jpeg = t mode:str place:place -> t
deformable_conv = t t t t strides:i32[] paddings:i32[] dilations:i32[] deformable_groups:i32 groups:i32 im2col_step:i32
    -> t
depend = t list -> t
depthwise_conv2d_bias depthwise_conv3d_bias = t t t strides:i32[] paddings:i32[] padding_algorithm:str groups:i32
    dilations:i32[] data_format:str -> t
dequantize_abs_max fake_dequantize_max_abs = t t max_range:f32 -> t
dequantize_linear quantize_linear = t t t t t quant_axis:i32 bit_length:i32 qmin:i32 qmax:i32 round_type:i32
    is_test:bool only_observer:bool -> t t t t
dgc = t t t t t t m:f32 use_nesterov:bool sparsity:f32[] rampup_begin_step:f32 rampup_step:f32 regular_coeff:f32
    regular_type:i32 -> t t t t t t
dgc_clip_by_norm dgc_clip_by_norm_sr = t t max_norm:f32 rampup_begin_step:f32 -> t
dgc_momentum = t t t t t t t mu:f32 use_nesterov:bool regularization_method:str regularization_coeff:f32
    multi_precision:bool rescale_grad:f32 rampup_begin_step:f32 -> t t t t
diag = t offset:i32 padding_value:f32 -> t
diag_embed = t offset:i32 dim1:i32 dim2:i32 -> t
diagonal trace = t offset:i32 axis1:i32 axis2:i32 -> t
disable_check_model_nan_inf enable_check_model_nan_inf = t flag:i32 -> t
dpsgd = t t t clip:f32 batch_size:f32 sigma:f32 seed:i32 -> t
dropout = t t f32 is_test:bool mode:str seed:i32 fix_seed:bool -> t t
edit_distance = t t t t normalized:bool -> t t
eig slogdet_v2 = t -> t t
eigh = t UPLO:str -> t t
eigvalsh = t uplo:str is_test:bool -> t t
einsum = list equation:str -> t list list
embedding = t t padding_idx:i64 sparse:bool -> t
empty = ints dtype:dtype place:place -> t
empty_like ones_like zeros_like = t dtype:dtype place:place -> t
expand legacy_reshape reshape reverse squeeze tile unsqueeze = t ints -> t
expand_as = t t target_shape:i64[] -> t
expand_modality_expert_id = t num_expert_per_modality:i64 group_size:i64 modality_offset:i64 is_group_expert:bool -> t
eye = f32 f32 dtype:dtype place:place -> t
fake_channel_wise_dequantize_max_abs = t list quant_bits:i32[] quant_axis:i32 x_num_col_dims:i32 -> t
fake_channel_wise_quantize_abs_max = t bit_length:i32 round_type:i32 quant_axis:i32 is_test:bool -> t t
fake_channel_wise_quantize_dequantize_abs_max = t bit_length:i32 round_type:i32 quant_axis:i32 -> t t
fake_quantize_abs_max fake_quantize_dequantize_abs_max = t bit_length:i32 round_type:i32 -> t t
fake_quantize_dequantize_moving_average_abs_max fake_quantize_moving_average_abs_max = t t t t moving_rate:f32
    bit_length:i32 is_test:bool round_type:i32 -> t t t t
fake_quantize_range_abs_max = t t t window_size:i32 bit_length:i32 is_test:bool round_type:i32 -> t t t
fast_ln instance_norm = t t t epsilon:f32 -> t t t
fast_rms_norm = t t epsilon:f32 -> t t
faster_tokenizer = t t t do_lower_case:bool is_split_into_words:bool max_seq_len:i32 pad_to_max_seq_len:bool -> t t
fc gemm_epilogue = t t t in_num_col_dims:i32 activation_type:str padding_weights:bool -> t
fetch = t name:str col:i32 -> t
fft_c2c = t axes:i64[] normalization:str forward:bool -> t
fft_c2r = t axes:i64[] normalization:str forward:bool last_dim_size:i64 -> t
fft_r2c = t axes:i64[] normalization:str forward:bool onesided:bool -> t
fill = t f32 -> t
fill_diagonal = t value:f32 offset:i32 wrap:bool -> t
fill_diagonal_tensor = t t offset:i64 dim1:i32 dim2:i32 -> t
flash_attn flashmask_attention = t t t t t dropout:f32 causal:bool return_softmax:bool is_test:bool rng_name:str -> t t
    t t
flash_attn_qkvpacked = t t t dropout:f32 causal:bool return_softmax:bool is_test:bool rng_name:str -> t t t t
flash_attn_unpadded = t t t t t t t i64 i64 scale:f32 dropout:f32 causal:bool return_softmax:bool is_test:bool
    rng_name:str -> t t t t
flash_attn_v3 = t t t t t t t softmax_scale:f32 is_causal:bool window_size_left:i32 window_size_right:i32 softcap:f32
    num_splits:i32 manual_set_pack_gqa:bool pack_gqa_:bool sm_margin:i32 -> t t
flash_attn_v3_varlen = t t t t t t t t t t t i64 i64 softmax_scale:f32 causal:bool window_size_left:i32
    window_size_right:i32 softcap:f32 num_splits:i32 manual_set_pack_gqa:bool pack_gqa:bool sm_margin:i32 -> t t
flash_attn_varlen_qkvpacked = t t t t t i64 i64 scale:f32 dropout:f32 causal:bool return_softmax:bool is_test:bool
    rng_name:str varlen_padded:bool -> t t t t
flashmask_attention_v2 = t t t t t softmax_scale:f32 is_causal:bool -> t t
flatten = t start_axis:i32 stop_axis:i32 -> t
flip = t axis:i32[] -> t
fold = t output_sizes:i32[] kernel_sizes:i32[] strides:i32[] paddings:i32[] dilations:i32[] -> t
fp8_fp8_half_gemm_fused = t t t transpose_x:bool transpose_y:bool scale:f32 output_dtype:str activation_type:str -> t
fp8_quant_blockwise = t epsilon:f32 using_1x128_vec_quant:bool input_transpose:bool output_scale_transpose:bool
    return_transpose_only:bool using_e5m2:bool using_pow2_scale:bool using_ue8m0_scale:bool -> t t t t
fractional_max_pool2d fractional_max_pool3d = t output_size:i32[] kernel_size:i32[] random_u:f32 return_mask:bool -> t
    t
frame = t frame_length:i32 hop_length:i32 axis:i32 -> t
frobenius_norm = t ints keep_dim:bool reduce_all:bool -> t
ftrl ftrl_sr = t t t t t l1:f32 l2:f32 lr_power:f32 -> t t t
full = shape:ints value:f64 dtype:dtype place:place -> t
full_batch_size_like = t shape:i32[] dtype:dtype value:f64 input_dim_idx:i32 output_dim_idx:i32 place:place -> t
full_int_array = value:i64[] dtype:dtype place:place -> t
full_like = t f32 dtype:dtype place:place -> t
full_with_tensor = t ints dtype:dtype -> t
fusion_group = t outs_dtype:i32[] inputs_dtype:i32[] func_name:str type:i32 -> t
fusion_gru = t t t t t activation:str gate_activation:str is_reverse:bool use_seq:bool origin_mode:bool
    force_fp32_output:bool -> t t t t t
fusion_lstm = t t t t t t use_peepholes:bool is_reverse:bool use_seq:bool gate_activation:str cell_activation:str
    candidate_activation:str scale_data:f32 shift_data:f32 scale_weights:f32[] force_fp32_output:bool -> t t t t t t t
    t t
fusion_seqconv_eltadd_relu = t t t context_length:i32 context_start:i32 context_stride:i32 -> t t
fusion_seqpool_concat = t pooltype:str axis:i32 -> t
fusion_seqpool_cvm_concat = t t pooltype:str use_cvm:bool axis:i32 -> t
fusion_squared_mat_sub = t t scalar:f32 -> t t t t
fusion_transpose_flatten_concat = t trans_axis:i32[] flatten_axis:i32 concat_axis:i32 -> t
gaussian = ints mean:f32 std:f32 seed:i32 dtype:dtype place:place -> t
gaussian_inplace = t mean:f32 std:f32 seed:i32 -> t
gelu = t approximate:bool -> t
generate_proposals = t t t t t pre_nms_top_n:i32 post_nms_top_n:i32 nms_thresh:f32 min_size:f32 eta:f32
    pixel_offset:bool -> t t t
global_gather global_scatter = t t t ring_id:i32 -> t
graph_khop_sampler = t t t t sample_sizes:i32[] return_eids:bool -> t t t t t
graph_sample_neighbors = t t t t t sample_size:i32 return_eids:bool flag_perm_buffer:bool -> t t t
grid_sample = t t mode:str padding_mode:str align_corners:bool -> t
group_norm = t t t epsilon:f64 groups:i32 data_format:str -> t t t
gru = t t t t activation:str gate_activation:str is_reverse:bool origin_mode:bool is_test:bool -> t t t t
gru_unit = t t t t activation:i32 gate_activation:i32 origin_mode:bool -> t t t
gumbel_softmax = t temperature:f32 hard:bool axis:i32 -> t
hardshrink nms soft_relu softshrink = t threshold:f32 -> t
hardsigmoid = t slope:f32 offset:f32 -> t
hardtanh = t t_min:f32 t_max:f32 -> t
hash = t num_hash:i32 mod_by:i64 runtime_shape:bool -> t
histogram = t t bins:i64 min:f32 max:f32 density:bool -> t
hsigmoid_loss = t t t t t t num_classes:i32 is_sparse:bool -> t t t
huber_loss = t t delta:f32 -> t t
identity_loss = t reduction:i32 -> t
im2sequence = t t kernels:i32[] strides:i32[] paddings:i32[] out_stride:i32[] -> t
increment = t value:f32 -> t
index_add = t t t axis:i32 -> t
index_elementwise_get = t list input_dims:i64[] input_strides:i64[] index_dims:i64[] index_stride:i64[]
    slice_offset:i64 accumulate:bool is_combined:bool -> t
index_elementwise_put = t list value:f32 input_dims:i64[] input_strides:i64[] index_dims:i64[] index_strides:i64[]
    slice_offset:i64 -> t
index_elementwise_put_with_tensor = t list t input_dims:i64[] input_strides:i64[] index_dims:i64[] index_strides:i64[]
    slice_offset:i64 -> t
index_put = t list t accumulate:bool -> t
index_select_strided = t index:i64 axis:i32 -> t
int_bincount = t low:i64 high:i64 dtype:i64 -> t
kldiv_loss = t t reduction:str log_target:bool -> t
kthvalue = t k:i64 axis:i32 keepdim:bool -> t t
label_smooth log_loss = t t epsilon:f32 -> t
layer_norm = t t t epsilon:f32 begin_norm_axis:i32 -> t t t
leaky_relu = t negative_slope:f64 -> t
legacy_matmul = t t transpose_x:bool transpose_y:bool alpha:f32 -> t
limit_by_capacity = t t n_worker:i32 -> t
linear_v2 = t t t transpose_weight:bool -> t
linspace = t t t dtype:dtype place:place -> t
llm_int8_linear = t t t t threshold:f32 -> t
lod_reset = t t target_lod:i32[] append:bool -> t
log_softmax softmax = t axis:i32 -> t
logcumsumexp = t axis:i32 flatten:bool exclusive:bool reverse:bool -> t
logit = t eps:f64 -> t
logspace = t t t t dtype:dtype place:place -> t
logsumexp = t axis:i32[] keepdim:bool reduce_all:bool -> t
lookup_table lookup_table_sr = t t is_sparse:bool is_distributed:bool padding_idx:i64 remote_prefetch:bool
    entry_config:str is_test:bool entry:str table_class:str table_names:str[] trainer_id:i32 slot:i32 grad_inplace:bool
    epmap:str[] height_sections:i64[] -> t
lookup_table_dequant = t t padding_idx:i64 -> t
lp_pool2d = t kernel_size:ints strides:i64[] paddings:i64[] ceil_mode:bool exclusive:bool data_format:str
    pooling_type:str global_pooling:bool adaptive:bool padding_algorithm:str norm_type:f32 -> t
lrn = t n:i32 k:f32 alpha:f32 beta:f32 data_format:str -> t t
lstm = t t t t t use_peepholes:bool is_reverse:bool is_test:bool gate_activation:str cell_activation:str
    candidate_activation:str -> t t t t
lstsq = t t f32 driver:str -> t t t t
lu = t pivot:bool -> t t t
lu_solve = t t t trans:str -> t
lu_unpack = t t unpack_ludata:bool unpack_pivots:bool -> t t t
margin_cross_entropy = t t return_softmax:bool ring_id:i32 rank:i32 nranks:i32 margin1:f32 margin2:f32 margin3:f32
    scale:f32 -> t t
match_matrix_tensor = t t t dim_t:i32 -> t t
matmul = t t transpose_x:bool transpose_y:bool -> t
matmul_with_flatten = t t x_num_col_dims:i32 y_num_col_dims:i32 -> t
matrix_nms = t t score_threshold:f32 nms_top_k:i32 keep_top_k:i32 post_threshold:f32 use_gaussian:bool
    gaussian_sigma:f32 background_label:i32 normalized:bool -> t t t
matrix_power polygamma = t n:i32 -> t
matrix_rank = t tol:f32 use_default_tol:bool hermitian:bool -> t
matrix_rank_atol_rtol = t t t hermitian:bool -> t
matrix_rank_tol = t t use_default_tol:bool hermitian:bool -> t
max mean min = t ints keepdim:bool -> t
max_pool2d_v2 = t kernel_size:i32[] strides:i32[] paddings:i32[] data_format:str global_pooling:bool adaptive:bool -> t
    t
max_pool2d_with_index max_pool3d_with_index = t kernel_size:i32[] strides:i32[] paddings:i32[] global_pooling:bool
    adaptive:bool ceil_mode:bool -> t t
max_with_index min_with_index = t dim:i64 keepdim:bool flatten:bool -> t t
maxout = t groups:i32 axis:i32 -> t
median nanmedian = t axis:ints keepdim:bool mode:str -> t t
memcpy memcpy_d2h memcpy_d2h_multi_io memcpy_h2d shadow_feed shadow_feed_tensors = t dst_place_type:i32 -> t
memory_efficient_attention = t t t t t t t t i64 i64 causal:bool dropout_p:f64 scale:f32 is_test:bool -> t t t
mish = t lambda:f32 -> t
mode = t axis:i32 keepdim:bool -> t t
moving_average_abs_max_scale = t t t moving_rate:f32 is_test:bool -> t t t t
multiclass_nms3 = t t t score_threshold:f32 nms_top_k:i32 keep_top_k:i32 nms_threshold:f32 normalized:bool nms_eta:f32
    background_label:i32 -> t t t
multihead_matmul = t t t t transpose_q:bool transpose_k:bool transpose_v:bool alpha:f32 head_number:i32 -> t
multinomial = t i32 replacement:bool -> t
multiplex = list t -> t
nansum = t axis:ints dtype:dtype keepdim:bool -> t
nce = t t t t t t t t num_total_classes:i32 custom_neg_classes:i32[] num_neg_samples:i32 sampler:i32 seed:i32
    is_sparse:bool remote_prefetch:bool is_test:bool -> t t t
nll_loss = t t t ignore_index:i64 reduction:str -> t t
norm = t axis:i32 epsilon:f32 is_test:bool -> t t
npu_identity = t format:i32 -> t
number_count = t upper_range:i32 -> t
one_hot = t i32 -> t
onednn_to_paddle_layout = t dst_layout:i32 -> t
ones zeros = shape:ints dtype:dtype place:place -> t
overlap_add = t hop_length:i32 axis:i32 -> t
p_norm = t porder:f32 axis:i32 epsilon:f32 keepdim:bool asvector:bool -> t
pad = t f32 paddings:i32[] -> t
pad3d = t ints mode:str pad_value:f64 data_format:str -> t
partial_allgather = t nranks:i32 rank:i32 ring_id:i32 -> t
partial_concat partial_sum = list start_index:i32 length:i32 -> t
partial_recv = ring_id:i32 peer:i32 dtype:dtype out_shape:i32[] num:i32 id:i32 -> t
partial_send = t ring_id:i32 peer:i32 num:i32 id:i32 ->
pixel_shuffle = t upscale_factor:i32 data_format:str -> t
pixel_unshuffle = t downscale_factor:i32 data_format:str -> t
pool2d = t ints strides:i64[] paddings:i64[] ceil_mode:bool exclusive:bool data_format:str pooling_type:str
    global_pooling:bool adaptive:bool padding_algorithm:str -> t
pool3d = t kernel_size:i64[] strides:i64[] paddings:i64[] ceil_mode:bool exclusive:bool data_format:str
    pooling_type:str global_pooling:bool adaptive:bool padding_algorithm:str -> t
pow = t y:f32 -> t
prelu = t t data_format:str mode:str -> t
print = t first_n:i32 message:str summarize:i32 print_tensor_name:bool print_tensor_type:bool print_tensor_shape:bool
    print_tensor_layout:bool print_tensor_lod:bool print_phase:str is_forward:bool -> t
prior_box = t t min_sizes:f32[] max_sizes:f32[] aspect_ratios:f32[] variances:f32[] flip:bool clip:bool step_w:f32
    step_h:f32 offset:f32 min_max_aspect_ratios_order:bool -> t t
prod = t ints keepdim:bool reduce_all:bool -> t
prune_gate_by_capacity = t t n_expert:i64 n_worker:i64 -> t
psroi_pool = t t t pooled_height:i32 pooled_width:i32 output_channels:i32 spatial_scale:f32 -> t
put_along_axis = t t t axis:i32 reduce:str include_self:bool -> t
pyramid_hash = t t t t num_emb:i32 space_len:i32 pyramid_layer:i32 rand_len:i32 drop_out_percent:f32 is_training:i32
    use_filter:bool white_list_len:i32 black_list_len:i32 seed:i32 lr:f32 distribute_update_vars:str -> t t t
qr = t mode:str -> t t
randint = ints low:i32 high:i32 dtype:dtype place:place -> t
random = t from:i64 to:i64 -> t
randperm = n:i32 dtype:dtype place:place -> t
rank_attention = t t t max_rank:i32 max_size:i32 -> t t t
read_file = filename:str dtype:dtype place:place -> t
recv_v2 = out_shape:i32[] dtype:dtype peer:i32 ring_id:i32 use_calc_stream:bool dynamic_shape:bool -> t
reduce = t ring_id:i32 root_id:i32 reduce_type:i32 -> t
reindex_graph = t t t t t -> t t t
renorm = t p:f32 axis:i32 max_norm:f32 -> t
repeat_interleave = t repeats:i32 axis:i32 output_size:i64 -> t
repeat_interleave_with_tensor_index = t t axis:i32 output_size:i64 -> t
resnet_basic_block = t t t t t t t t t t t t t t t t stride1:i32 stride2:i32 stride3:i32 padding1:i32 padding2:i32
    padding3:i32 dilation1:i32 dilation2:i32 dilation3:i32 group:i32 momentum:f32 epsilon:f32 data_format:str
    has_shortcut:bool use_global_stats:bool is_test:bool trainable_statistics:bool act_type:str
    find_conv_input_max:bool -> t t t t t t t t t t t t t t t t t t t t t t t
resnet_unit = t t t t t t t t t t t t stride:i32 stride_z:i32 padding:i32 dilation:i32 group:i32 momentum:f32
    epsilon:f32 data_format:str fuse_add:bool has_shortcut:bool use_global_stats:bool is_test:bool use_addto:bool
    act_type:str -> t t t t t t t t t t t t
restrict_nonzero = t total_true_num:i64 -> t
rms_norm = t t normalized_shape:i64[] epsilon:f64 -> t t
rnn = t list list t t dropout_prob:f32 is_bidirec:bool input_size:i32 hidden_size:i32 num_layers:i32 mode:str seed:i32
    is_test:bool -> t t list t
roi_align = t t t pooled_height:i32 pooled_width:i32 spatial_scale:f32 sampling_ratio:i32 aligned:bool -> t
roi_pool = t t t pooled_height:i32 pooled_width:i32 spatial_scale:f32 -> t t
roll = t ints axis:i64[] -> t
round = t decimals:i32 -> t
rrelu = t lower:f32 upper:f32 is_test:bool -> t t
scale scale_sr = t f32 bias:f32 bias_after_scale:bool -> t
scatter = t t t overwrite:bool -> t
searchsorted = t t out_int32:bool right:bool -> t
seed = seed:i32 deterministic:bool rng_name:str force_cpu:bool -> t
segment_pool = t t pooltype:str -> t t
self_dp_attention = t alpha:f32 head_number:i32 -> t
selu = t scale:f32 alpha:f32 -> t
send_u_recv = t t t ints reduce_op:str -> t t
send_ue_recv = t t t t ints message_op:str reduce_op:str -> t t
send_uv = t t t t message_op:str -> t
send_v2 = t ring_id:i32 peer:i32 use_calc_stream:bool dynamic_shape:bool ->
sequence_conv = t t t context_length:i32 padding_trainable:bool context_start:i32 context_stride:i32 -> t
sequence_expand = t t ref_level:i32 -> t
sequence_mask = t i32 out_dtype:dtype -> t
sequence_pool = t is_test:bool pooltype:str pad_value:f32 -> t t
set = t t dims:i64[] stride:i64[] offset:i64 -> t
set_value = t ints ints ints axes:i64[] decrease_axes:i64[] none_axes:i64[] shape:i64[] values:scalar[] -> t
set_value_with_tensor = t t ints ints ints axes:i64[] decrease_axes:i64[] none_axes:i64[] -> t
shard_index = t index_num:i32 nshards:i32 shard_id:i32 ignore_value:i32 -> t
shuffle_batch = t t startup_seed:i32 -> t t t
shuffle_channel = t group:i32 -> t
sigmoid_cross_entropy_with_logits = t t t normalize:bool ignore_index:i32 -> t
skip_layernorm = t t t t epsilon:f32 begin_norm_axis:i32 -> t
slice = t ints ints axes:i64[] infer_flags:i64[] decrease_axis:i64[] -> t
softplus = t beta:f64 threshold:f64 -> t
spectral_norm = t t t dim:i32 power_iters:i32 eps:f32 -> t
split = t ints i32 -> list
split_with_num = t i32 num:i32 -> list
squeeze_excitation_block = t t t t t act_type:i32[] act_param:f32[] filter_dims:i32[] -> t
stack = list axis:i32 -> t
stanh = t scale_a:f32 scale_b:f32 -> t
std var = t axis:i64[] keepdim:bool unbiased:bool correction:f64 -> t
stft = t t n_fft:i32 hop_length:i32 normalized:bool onesided:bool -> t
strided_slice = t ints ints ints axes:i32[] -> t
sum = t ints dtype:dtype keepdim:bool -> t
svd = t full_matrices:bool -> t t t
sync_comm_stream = list ring_id:i32 -> list
tdm_child = t t child_nums:i32 dtype:dtype -> t t
tdm_sampler = t t t output_positive:bool neg_samples_num_list:i32[] layer_offset:i32[] seed:i32 dtype:i32 -> t t t
temporal_shift = t seg_num:i32 shift_ratio:f32 data_format:str -> t
tensor_to_array = t t axis:i32 use_stack:bool -> t
thresholded_relu = t threshold:f32 value:f32 -> t
top_p_sampling = t t t t seed:i64 k:i32 mode:str -> t t t t
topk = t i32 axis:i32 largest:bool sorted:bool -> t t
trans_layout transpose = t perm:i32[] -> t
triangular_solve = t t upper:bool transpose:bool unitriangular:bool -> t
tril triu = t diagonal:i32 -> t
tril_indices = rows:i32 cols:i32 offset:i32 dtype:dtype place:place -> t
triu_indices = row:i32 col:i32 offset:i32 dtype:dtype place:place -> t
truncated_gaussian_random = shape:i32[] mean:f32 std:f32 seed:i32 a:f32 b:f32 dtype:dtype place:place -> t
unbind = t axis:i32 -> list
unfold = t kernel_sizes:i32[] strides:i32[] paddings:i32[] dilations:i32[] -> t
uniform = ints f32 f32 dtype:dtype seed:i32 place:place -> t
uniform_inplace = t min:f32 max:f32 seed:i32 diag_num:i32 diag_step:i32 diag_val:f32 -> t
uniform_random_batch_size_like uniform_random_batch_size_like_sr = t shape:i32[] input_dim_idx:i32 output_dim_idx:i32
    min:f32 max:f32 seed:i32 diag_num:i32 diag_step:i32 diag_val:f32 dtype:dtype -> t
unique = t return_index:bool return_inverse:bool return_counts:bool axis:i32[] dtype:dtype is_sorted:bool -> t t t t
unique_consecutive = t return_inverse:bool return_counts:bool axis:i32[] dtype:dtype -> t t t
unpool = t t ints ksize:i32[] strides:i32[] padding:i32[] data_format:str -> t
unpool3d = t t ksize:i32[] strides:i32[] paddings:i32[] output_size:i32[] data_format:str -> t
unstack = t axis:i32 num:i32 -> list
variable_length_memory_efficient_attention = t t t t t t scale:f32 causal:bool pre_cache_length:i32 -> t
view_shape = t dims:i64[] -> t
view_slice = t begin_idx:i64 end_idx:i64 -> t
viterbi_decode = t t t include_bos_eos_tag:bool -> t t
warpctc = t t t t blank:i32 norm_by_times:bool -> t t
warprnnt = t t t t blank:i32 fastemit_lambda:f32 -> t t
weight_dequantize = t t algo:str group_size:i32 -> t
weight_only_linear = t t t t weight_dtype:str arch:i32 group_size:i32 -> t
weight_quantize = t algo:str arch:i32 group_size:i32 -> t t
weighted_sample_neighbors = t t t t t sample_size:i32 return_eids:bool -> t t t
yolo_box = t t anchors:i32[] class_num:i32 conf_thresh:f32 downsample_ratio:i32 clip_bbox:bool scale_x_y:f32
    iou_aware:bool iou_aware_factor:f32 -> t t
yolo_box_head = t anchors:i32[] class_num:i32 -> t
yolo_box_post = t t t t t anchors0:i32[] anchors1:i32[] anchors2:i32[] class_num:i32 conf_thresh:f32
    downsample_ratio0:i32 downsample_ratio1:i32 downsample_ratio2:i32 clip_bbox:bool scale_x_y:f32 nms_threshold:f32
    -> t t
yolo_loss = t t t t anchors:i32[] anchor_mask:i32[] class_num:i32 ignore_thresh:f32 downsample_ratio:i32
    use_label_smooth:bool scale_x_y:f32 -> t t t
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
