"""A small typed layer over LLVM that knows no operator. Only `machine_code` imports llvmlite."""
