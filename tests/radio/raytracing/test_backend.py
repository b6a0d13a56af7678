import ctypes.util
import os
import subprocess
import sys

import pytest

from radio.raytracing.channels import Hybrid, Sionna
from tests.radio.sionna_needed import need_sionna

TRY_SIONNA = """
from radio.raytracing.channels import Sionna
try:
    Sionna()
except ValueError as error:
    print(error)
"""


def message_with_llvm(library):
    need_sionna()
    environment = os.environ | {"DRJIT_LIBLLVM_PATH": library, "CUDA_VISIBLE_DEVICES": ""}
    return subprocess.check_output([sys.executable, "-c", TRY_SIONNA], env=environment, text=True)


@pytest.mark.parametrize("channel", [Sionna, Hybrid])
def test_a_missing_extra_gets_its_install_command(channel, monkeypatch):
    monkeypatch.setitem(sys.modules, "sionna", None)
    with pytest.raises(ValueError, match=r"pip install 'v2x-cosim\[sionna\]'"):
        channel()


def test_a_missing_llvm_gets_its_install_command(tmp_path):
    assert "found none. Install it with `sudo apt install libllvm19`" in message_with_llvm(str(tmp_path / "libLLVM.so"))


def test_an_llvm_that_would_abort_is_refused():
    library = ctypes.util.find_library("LLVM-15") or pytest.skip("LLVM 15 is not installed")
    assert "found LLVM 15. Install it with `sudo apt install libllvm19`" in message_with_llvm(library)
