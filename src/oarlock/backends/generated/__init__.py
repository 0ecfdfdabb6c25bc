"""What the back ends that generate code share: fusion, storage, and the fused nodes of a kernel."""
