import pytest

from session_recall.text.paths import names_project


@pytest.mark.parametrize("name", ["shop", "Code/Shop", "c:/code", "C:\\Code\\Shop\\", "shop/api"])
def test_a_project_is_named_by_whole_folders_on_any_platform(name):
    assert names_project(name, r"C:\Code\Shop\api")


@pytest.mark.parametrize("name", ["sho", "/shop", "/code/shop/api/deeper", "code/api"])
def test_part_of_a_name_or_another_path_is_not_the_project(name):
    assert not names_project(name, "/code/shop/api")


def test_a_tilde_is_the_home_folder(home):
    assert names_project("~/shop", str(home / "shop"))
    assert not names_project("~/shop", "/elsewhere/shop")
