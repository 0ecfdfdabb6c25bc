"""Runs exported models in ONNX Runtime, once ONNX's own checker has passed them."""

from collections import Counter

import numpy as np
import onnx
import onnxruntime

onnxruntime.disable_telemetry_events()


class Session:
    def __init__(self, content):
        onnx.checker.check_model(content, full_check=True)
        self.model = onnx.load_from_string(content)
        self.ops = Counter(node.op_type for node in self.model.graph.node)
        self.input_names = [value.name for value in self.model.graph.input]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        # Without VNNI, its int8 sums would saturate.
        options.add_session_config_entry("session.x64quantprecision", "1")
        self._session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])

    def run(self, feeds):
        """The feeds are given by name, or in order."""
        named = feeds if isinstance(feeds, dict) else dict(zip(self.input_names, feeds, strict=True))
        return self._session.run(None, {name: np.asarray(named[name]) for name in self.input_names})
