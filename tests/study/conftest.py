import tomllib
from pathlib import Path

import pytest

from lacsh import Study


@pytest.fixture
def drafted(command):
    """Runs `lacsh init`. Returns the metrics of its study by label, and the whole study."""

    def drafted(*arguments):
        command("init", *arguments, "--overwrite")
        study = tomllib.loads(Path("study.toml").read_text("utf-8"))
        variables = study.get("variables", {}).values()
        return {keys["label"]: keys for keys in variables if keys["role"] == "metric"}, study

    return drafted


@pytest.fixture
def prepared(tmp_path, monkeypatch):
    """Writes data.csv and other files, and prepares a study of them, by default of the variables a and b."""
    monkeypatch.chdir(tmp_path)

    def prepared(content, top="", a="", b="", **others):
        for name, written in ({"data": content} | others).items():
            Path(f"{name}.csv").write_bytes(written if isinstance(written, bytes) else written.encode())
        study = f'file = "data.csv"\n{top}\n[variables.a]\ndirection = "higher"\n{a}\n[variables.b]\n{b}\n'
        Path("study.toml").write_text(study, "utf-8")
        return Study.read("study.toml").data()

    return prepared
