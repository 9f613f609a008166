import pytest
from reported import AWKWARD_IMPRINT, LOGO, awkward, world


@pytest.fixture(scope="session")
def world_page(tmp_path_factory):
    return world().report(tmp_path_factory.mktemp("world"))


@pytest.fixture(scope="session")
def awkward_page(tmp_path_factory):
    (logo := tmp_path_factory.mktemp("logo") / "logo.svg").write_text(LOGO)
    return awkward().report(tmp_path_factory.mktemp("awkward") / "a" / "b", logo=logo, **AWKWARD_IMPRINT)


@pytest.fixture(scope="session")
def joint_page(tmp_path_factory):
    return awkward(joint=True).report(tmp_path_factory.mktemp("joint"))
