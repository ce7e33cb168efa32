from hert.preprocessing.files import find_meshes, walk_files
from hert.preprocessing.formats import MESH_SUFFIXES
from hert.preprocessing.reading import PARSERS


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def test_every_suffix_that_is_found_can_be_read():
    assert set(MESH_SUFFIXES) == PARSERS.keys()


def test_sidecars_and_hidden_files_are_skipped(tmp_path):
    meshes = ["a.stl/$x {1}'s 齿轮.obj", "b/part.STL"]
    touch(
        tmp_path, *meshes, "b/._part.STL", "__MACOSX/b/part.STL", ".git/x.off", "b/@eaDir/x.stl", "notes.txt"
    )
    assert find_meshes(tmp_path) == meshes
    assert sorted(walk_files(tmp_path)) == [*meshes, "notes.txt"]


def test_links_are_followed_but_no_folder_is_entered_twice(tmp_path):
    touch(tmp_path, "set/real/a.off", "elsewhere/b.off", "cache/3f9a", "beside.off")
    links = {
        "set/alias": "set/real",
        "set/linked": "elsewhere",
        "set/linked_again": "elsewhere",
        "set/real/up": "set",
        "set/above": ".",
        "elsewhere/loop": "elsewhere",
        "set/cached.off": "cache/3f9a",
        "set/broken.off": "gone",
        "set/itself.off": "set/itself.off",
        "link_to_set": "set",
    }
    for link, target in links.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    found = find_meshes(tmp_path / "link_to_set")
    assert found == ["broken.off", "cached.off", "itself.off", "linked/b.off", "real/a.off"]
