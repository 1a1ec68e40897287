import pytest

from rundebug.core.normalize import project_root


@pytest.mark.parametrize(
    ("paths", "root"),
    [
        (["/srv/shop/src/a.py", "/srv/shop/src/b.py", "src/a.py"], "/srv/shop/"),
        (["/srv/shop/src/a.py", "/srv/shop/docs/b.md", "/etc/hosts", "x", "y"], "/srv/shop/"),
        (["C:\\shop\\src\\a.py", "C:\\shop\\b.py"], "C:\\shop\\"),
        (["a.py"], ""),
        ([], ""),
    ],
)
def test_the_root_is_judged_from_a_runs_paths(paths, root):
    assert project_root(paths) == root
