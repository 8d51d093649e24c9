"""numba's cache."""

import os
import subprocess
import sys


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
