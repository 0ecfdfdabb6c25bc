"""Paddle's predictor, the commands and the test kit, on the GPU."""

import numpy as np
import pytest

import oarlock
from oarlock.paddle.inference import Config, DataType, PrecisionType, create_predictor
from oarlock.testing.engine_test import engine_backends
from tests.cuda.running import DIGITS, noise, only


def predictor_on(*gpu, float_ops=()):
    config = Config(DIGITS)
    config.enable_use_gpu(100, *gpu)
    config.exp_disable_mixed_precision_ops(float_ops)
    return create_predictor(config)


def assert_runs(predictor, tolerance=1e-5):
    image = noise(2, 1, 8, 8)
    expected = only(oarlock.load(DIGITS, backend="reference"), image=image)
    np.testing.assert_allclose(predictor.run([image])[0].numpy(), expected, tolerance, tolerance)


@pytest.mark.parametrize(
    ("mode", "float_ops", "kernels"),
    [
        (PrecisionType.Float32, (), ("fp32", "fp32")),
        (PrecisionType.Half, (), ("fp16", "fp16")),
        (PrecisionType.Half, {"matmul"}, ("fp16", "fp32")),
    ],
)
def test_a_predictor_runs_on_our_kernels(driver, mode, float_ops, kernels):
    assert_runs(predictor := predictor_on(0, mode, float_ops=float_ops), 1e-2)
    steps = {step.op: step for step in predictor._engine._engine.explain()}
    assert {step.backend for step in steps.values()} == {"cuda"}
    assert (steps["conv2d"].kernel[:4], steps["matmul"].kernel[:4]) == kernels


def test_a_predictor_takes_the_gpu_that_it_is_told_to(fake):
    fake.device_count = 2
    assert_runs(predictor_on(1).clone())
    assert fake.devices_used == {1}


def test_on_an_old_card_a_predictor_only_describes_the_model(fake):
    fake.capability = 7, 5
    predictor = predictor_on(0)
    assert predictor.get_input_handle("image").type() == DataType.FLOAT32
    with pytest.raises(oarlock.UnsupportedError, match=r"compute capability 7\.5"):
        assert_runs(predictor)


def test_the_kit_tries_the_gpu(driver):
    assert engine_backends()[:2] == ["cpu", "cuda"]


def test_the_commands_take_the_back_end(driver):
    testing = pytest.importorskip("typer.testing")
    from oarlock.cli import app

    for command, expected in (("check", "ok"), ("inspect", "tf32_conv")):
        arguments = [command, str(DIGITS), "--backend", "cuda", "--precision", "tf32"]
        more = ["--shape", "1x1x8x8", "--tolerance", "0.02"] if command == "check" else []
        result = testing.CliRunner().invoke(app, arguments + more)
        assert result.exit_code == 0 and expected in result.output, result.output


def test_an_engine_file_holds_the_kernels(driver, tmp_path, monkeypatch):
    image = noise(2, 1, 8, 8)
    expected = only(oarlock.load(DIGITS, backend="reference"), image=image)
    oarlock.load(DIGITS, backend="cuda").save(tmp_path / "m.oar")
    monkeypatch.setattr("oarlock.engine.loading.plan_for", None)
    engine = oarlock.load(tmp_path / "m.oar")
    assert {step.backend for step in engine.explain()} == {"cuda"}
    np.testing.assert_allclose(only(engine, image=image), expected, 1e-5, 1e-5)
