"""numba's cache."""

import os
import subprocess
import sys

import numba
import numpy as np

from dialgym.compiled import bind


def test_code_is_compiled_even_where_no_cache_can_be_written(tmp_path):
    # A file in a folder's place stops even root from writing there.
    blocked = tmp_path / "__pycache__"
    blocked.touch()
    (tmp_path / "double.py").write_text(
        "from dialgym.compiled import kernel\n@kernel\ndef twice(n): return 2 * n\nprint(twice(4))"
    )
    homeless = os.environ | {"HOME": str(blocked), "XDG_CACHE_HOME": str(blocked)}
    homeless.pop("NUMBA_CACHE_DIR", None)
    assert subprocess.check_output([sys.executable, tmp_path / "double.py"], env=homeless) == b"8\n"


def test_a_bound_call_is_compiled_for_its_own_arguments():
    total = numba.njit(lambda pair: pair[0].sum() * pair[1])
    numbers = np.arange(12.0).reshape(3, 4)
    for array in numbers, numbers.astype(np.int8), numbers.T, numbers[:, ::2], numbers[1]:
        for factor in 2, 0.5:
            assert bind(total, (array, factor))() == array.sum() * factor
