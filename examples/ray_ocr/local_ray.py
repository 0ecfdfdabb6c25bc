"""A private Ray instance that listens on loopback and contacts nothing else, as checked for Ray 2.61 on Linux."""

import os
import secrets
import site
import tempfile
from contextlib import contextmanager
from pathlib import Path

# Ray reads these as it is imported. Without the first, it finds its own address by way of a public DNS server's.
os.environ |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
# Or Ray would keep a token in its home folder, which its actors do not share here.
os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex()

import ray


@contextmanager
def local_ray(cores: int):
    """On leaving, it stops its own processes and removes their files."""
    own = {"HOME": str(Path.home()), "PYTHONUSERBASE": site.getuserbase()}
    with tempfile.TemporaryDirectory() as scratch:
        # Even with usage statistics off, Ray asks the clouds' metadata services where it runs, unless its home
        # folder has this file. The actors get the real home folder back, and Oarlock's cache with it.
        Path(scratch, "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
        os.environ |= own | {"HOME": scratch}
        try:
            ray.init(
                "local",
                num_cpus=cores,
                num_gpus=0,
                resources={"TPU": 0},  # Looking into a TPU asks a metadata service too.
                object_store_memory=100 << 20,
                include_dashboard=False,
                log_to_driver=False,
                runtime_env={"env_vars": own},
                _temp_dir=scratch,
            )
            os.environ |= own
            yield
        finally:
            os.environ |= own
            ray.shutdown()
