"""What `import paddle` finds under `oarlock python`, which puts this folder on PYTHONPATH."""

from oarlock import install_as_paddle

install_as_paddle()
