import os
import time

from hert.preprocessing import files
from hert.preprocessing.files import find_meshes, scan, walk_files


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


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

    seen = scan(tmp_path / "link_to_set")
    assert seen.meshes == ["cached.off", "linked/b.off", "real/a.off"]
    assert list(seen.unseen) == ["broken.off", "itself.off"]
    assert "gone cannot be followed" in seen.unseen["broken.off"]
    assert seen.outside["linked"] == str(tmp_path / "elsewhere")
    assert list(seen.outside) == ["above", "cached.off", "linked", "linked/loop", "linked_again"]


def test_a_folder_that_cannot_be_read_is_named(tmp_path, monkeypatch):
    def scandir(folder, real=os.scandir):  # chmod would not stop root, who runs the tests in containers
        if folder.endswith("closed"):
            raise PermissionError(13, "Permission denied")
        return real(folder)

    touch(tmp_path, "open/a.off", "closed/b.off")
    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", scandir)
        seen = scan(tmp_path)
    assert (seen.files, list(seen.unseen)) == (["open/a.off"], ["closed"])
    assert list(scan(tmp_path / "absent").unseen) == ["."]


def test_deep_folders_are_quick_and_have_a_limit(tmp_path, monkeypatch):
    folder = tmp_path
    for _ in range(800):
        (folder := folder / "d").mkdir()
    (folder / "a.off").touch()
    start = time.process_time()
    assert scan(tmp_path).meshes == ["d/" * 800 + "a.off"]
    assert time.process_time() - start < 1
    monkeypatch.setattr(files, "DEEPEST", 3)
    assert scan(tmp_path).unseen == {"d/d/d/d": "lies more than 3 folders deep"}
    (folder / "a.off").unlink()
    os.removedirs(folder)  # shutil.rmtree, which pytest tidies with, recurses once for each level
