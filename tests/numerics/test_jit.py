import os
import subprocess
import sys

BLUR = """
import sys
import numpy as np
from napari_trusseg.numerics.sampling import blur
print(blur(np.ones((4, 4)), 1).mean().round(3), "numba.np.arraymath" in sys.modules)
"""


def test_a_cached_kernel_runs_without_numbas_compiler(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-c", BLUR]
    first, later = (subprocess.check_output(command, env=environment, text=True) for _ in range(2))
    assert first.split() == ["1.0", "True"]
    assert later.split() == ["1.0", "False"]
