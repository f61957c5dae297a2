from pathlib import Path

import pytest

from ridgeloss import _core

NAMES = ["kernels", "accuracy", "cancellation", "minimizer", "fit_digits", "routes"]
ORDER = ["baseline", "avx2", "avx512"]


@pytest.mark.parametrize("isa", ORDER[: ORDER.index(_core.instruction_set)])
def test_kernels_of_each_lesser_instruction_set(isa, run_python):
    files = [str(Path(__file__).with_name(f"test_{name}.py")) for name in NAMES]
    code = f"""
        import pytest, ridgeloss
        ridgeloss.show_config()
        raise SystemExit(pytest.main(["-q", "-p", "no:cacheprovider", *{files}]))
    """
    assert f"instruction set  {isa}\n" in run_python(code, RIDGELOSS_ISA=isa)


def test_an_unknown_instruction_set_is_refused(run_python):
    assert "RIDGELOSS_ISA must be" in run_python("import ridgeloss", status=1, RIDGELOSS_ISA="sse9")
