"""Every example in the README, the docs and the docstrings."""

import doctest
import re
from pathlib import Path

import pytest

from ridgeloss import RidgeObjective, column_variances, ridge_loss

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = {
    "first_loss": "2.204",
    "fit_with_scipy": "L-BFGS-B   4824.59\ntrust-ncg  4824.59\nexact      4824.59",
    "cross_validation": "best alpha 0.25, mean squared error 3084",
    "fit_text": "1,048,576 features; the gradient is below 1e-12: True\n"
    "the held-out R^2 is above 0.5: True",
    "stream_parquet": "[ 3. 10. 50.]",
}


def blocks(language):
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.MULTILINE | re.DOTALL)
    return {page: pattern.findall(page.read_text(encoding="utf-8")) for page in PAGES}


def test_python_sessions():
    texts = {str(page): "\n".join(found) for page, found in blocks("pycon").items() if found}
    texts |= {
        thing.__name__: thing.__doc__ for thing in (ridge_loss, RidgeObjective, column_variances)
    }
    for name, text in texts.items():
        known = {} if name.endswith(".md") else globals().copy()
        session = doctest.DocTestParser().get_doctest(text, known, name, name, 0)
        result = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(session)
        assert result.attempted > 0
        assert result.failed == 0
    assert not any(blocks("python").values()), "write it as pycon, so that it is run"


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_example(path, run_python):
    assert run_python(path.read_text(encoding="utf-8"), MPLBACKEND="agg") == EXAMPLES[path.stem]


@pytest.mark.parametrize(
    ("language", "sources"),
    [("cpp", "examples/*.cpp"), ("cmake", "tests/cpp/consumer/CMakeLists.txt")],
)
def test_compiled_examples_are_excerpts_of_what_ctest_runs(language, sources):
    built = "".join("".join(p.read_text(encoding="utf-8") for p in ROOT.glob(sources)).split())
    lines = [line for found in blocks(language).values() for b in found for line in b.splitlines()]
    assert lines
    assert [line for line in lines if "".join(line.split()) not in built] == []
