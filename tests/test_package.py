import ast
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from stored_runs import start_python

import lacsh

CHECKOUT = Path(__file__).parents[1]


def test_every_public_name_is_there_and_typed():
    tree = ast.parse(Path(lacsh.__file__).read_text())
    typed = {
        name.asname for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) for name in node.names
    }
    assert typed - {None, "__version__"} == set(lacsh.__all__)
    assert all(getattr(lacsh, name) for name in lacsh.__all__)
    with pytest.raises(AttributeError, match="fitt"):
        _ = lacsh.fitt


def test_type_information_ships():
    package = Path(lacsh.__file__).parent
    assert (package / "py.typed").is_file()
    stubs = {path.stem for path in (package / "_kernels").glob("*.pyi")}
    source = "".join(path.read_text("utf-8") for path in package.rglob("*.py"))
    used = set(re.findall(r"from lacsh\._kernels(?:\.| import )(\w+)", source))
    assert "collapsed" in used
    assert stubs >= used


def test_the_versions_agree():
    assert tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["version"] == lacsh.__version__
    assert f"version: '{lacsh.__version__}'" in (CHECKOUT / "meson.build").read_text()


def test_a_fit_loads_nothing_heavy(tmp_path):
    code = "quick_fit(out='out', progress=True).ranking(); print(*sys.modules)"
    loaded = set(start_python(code, tmp_path).communicate()[0].split())
    assert "lacsh.runs.store" in loaded
    heavy = {"matplotlib", "rich", "typer", "pydantic", "jinja2", "joblib", "xarray", "arviz", "scipy.stats"}
    assert not loaded & heavy


def test_a_small_joint_fit_loads_no_readers_and_no_trees(tmp_path):
    loaded = set(
        start_python("quick_fit(joint=True); print(*sys.modules)", tmp_path).communicate()[0].split()
    )
    assert "lacsh.sampling.collapsed" in loaded
    assert not loaded & {"lacsh.study", "lacsh.sources", "scipy.spatial", "scipy.sparse"}


def test_importing_the_unbuilt_source_explains_itself(tmp_path):
    shutil.copytree(CHECKOUT / "lacsh", tmp_path / "lacsh", ignore=shutil.ignore_patterns("*.so", "*.pyd"))
    command = [sys.executable, "-S", "-c", "import lacsh"]  # -S, or an editable install would answer
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "no compiled kernels" in done.stderr
    assert "pip install ." in done.stderr
