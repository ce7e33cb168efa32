"""An update tells parts that were deleted from parts that cannot be seen now."""

import os
import shutil

import pytest

from hert import HertError, build_index, open_index
from hert.running.workers import Failure
from hert.search.encoding.encoder import Encoder
from tests.search.small import BOLT, GEAR, hert, save_copy, stored, truncated_stl, updated

SHARE = "solid_of_revolution"  # six of the twenty parts
KILLED = Failure("the worker process was killed", of_machine=True)


def index_command(root, folder, *options, status=0):
    return hert("index", folder, "--out", root / "index", *options, status=status).output


def unmounted(parts):
    (parts / SHARE).rename(parts.with_name("away"))
    (parts / SHARE).mkdir()


def unmounted_with_a_placeholder(parts):
    unmounted(parts)
    (parts / SHARE / "not-mounted.txt").touch()
    os.utime(parts / SHARE, (0, 0))


def dangling_folder(parts):
    (parts / SHARE).rename(parts.with_name("away"))
    (parts / SHARE).symlink_to("nowhere")


def dangling_files(parts):
    for file in list((parts / SHARE).rglob("*.stl")):
        file.unlink()
        file.symlink_to("nowhere")


def half_copied(parts):
    for file in (parts / SHARE).rglob("*.stl"):
        file.write_bytes(file.read_bytes()[:-30])


def bar(path):
    path.chmod(0)
    if os.access(path, os.R_OK):
        pytest.skip("permissions do not bind this user")


def unreadable_folder(parts):
    bar(parts / SHARE)


def unreadable_files(parts):
    for file in (parts / SHARE).rglob("*.stl"):
        bar(file)


WAYS = [unmounted, unmounted_with_a_placeholder, dangling_folder, dangling_files, half_copied]


@pytest.mark.parametrize("hide", [*WAYS, unreadable_folder, unreadable_files])
def test_parts_that_cannot_be_seen_stay_until_they_are_dropped_on_purpose(moved, index, hide):
    hide(moved / "parts")
    (moved / "parts/copies/bolt_large.ply").unlink()
    output = index_command(moved, moved / "parts")
    assert "19 (1 removed, 6 kept as before" in output and GEAR in output and "--drop-missing" in output
    with open_index(moved / "index") as after:
        assert after.part(GEAR) == index.part(GEAR)
        assert (after.thumbnail(GEAR) == index.thumbnail(GEAR)).all()
        assert list(after.rejected) == ["broken.stl"]
    assert "13 (6 removed" in index_command(moved, moved / "parts", "--drop-missing")
    if hide is unreadable_folder:
        (moved / "parts" / SHARE).chmod(0o700)


def test_a_share_that_comes_back_costs_nothing(moved, caplog):
    whole = stored(moved)
    unmounted(moved / "parts")
    build_index(moved / "parts", moved / "index").close()
    assert "as when a share is not mounted" in caplog.text
    (moved / "away").replace(moved / "parts" / SHARE)
    assert updated(moved).made == 0 and stored(moved) == whole


def test_other_settings_are_refused_while_parts_are_away(moved):
    before = stored(moved)
    unmounted(moved / "parts")
    with pytest.raises(HertError, match="need every part's file, and 6 cannot"):
        updated(moved, up="z")
    assert stored(moved) == before


def other_parts(root):
    return save_copy(root / "parts" / GEAR, root / "other/new.stl").parent


def same_names(root):
    for file in (root / "parts").rglob("*_00?.stl"):
        save_copy(root / "parts" / BOLT, root / "other" / file.relative_to(root / "parts"))
    return root / "other"


def older_backup(root):
    return shutil.copytree(root / "parts", root / "backup", ignore=shutil.ignore_patterns("gear"))


def subfolder_after_a_move(root):
    return (root / "parts").rename(root / "elsewhere") / SHARE


@pytest.mark.parametrize(
    "other",
    [
        other_parts,
        same_names,
        older_backup,
        subfolder_after_a_move,
        lambda r: r / "parts" / SHARE,
        lambda r: r,
    ],
)
def test_another_folder_is_refused(moved, other):
    before = stored(moved)
    output = index_command(moved, other(moved), status=1)
    assert "is not what was indexed" in output and "--drop-missing" in output
    assert stored(moved) == before


def test_another_folder_is_taken_on_purpose(moved):
    assert "6 (6 renamed, 14 removed)" in index_command(moved, moved / "parts" / SHARE, "--drop-missing")


def test_deletions_renames_and_a_moved_folder_need_no_option(moved):
    parts = moved / "parts"
    (parts / "emptied").mkdir()
    for file in list((parts / "copies").iterdir()):
        file.rename(parts / "emptied" / file.name)
    assert "20 (2 renamed, 1 left out)" in index_command(moved, parts)
    for file in list((parts / "emptied").iterdir()):  # the second leaves its folder empty
        file.unlink()
        assert f"Removed from the index: 'emptied/{file.name}'" in index_command(moved, parts)
    (parts / BOLT).unlink()
    parts = parts.rename(moved / "elsewhere")
    assert "17 (1 removed, 1 left out)" in index_command(moved, parts)
    for folder in (SHARE, "thin_wall"):
        shutil.rmtree(parts / folder)
    assert "6 (11 removed, 1 left out)" in index_command(moved, parts)


def test_a_fault_of_the_machine_is_named_not_remembered_and_tried_again(moved, monkeypatch):
    for path in ("new.stl", GEAR):
        save_copy(moved / "parts" / BOLT, moved / "parts" / path, seed=len(path))
    (moved / "parts/broken.stl").unlink()
    with monkeypatch.context() as patch:
        patch.setattr(Encoder, "encode", lambda *_: KILLED)
        changes = updated(moved)
        assert (changes.kept, changes.rejected) == ({GEAR: KILLED.cause}, {"new.stl": KILLED.cause})
        with open_index(moved / "index") as index:
            assert GEAR in index and index.rejected == {}
        (moved / "parts/third.stl").write_bytes(truncated_stl() + b"3")
        with pytest.raises(HertError, match="Mend the cause"):
            updated(moved)
    changes = updated(moved)
    assert (changes.added, changes.changed, changes.kept) == (1, 1, {})


def test_a_link_out_of_the_folder_is_followed_and_named_and_serves_only_what_was_indexed(moved):
    (moved / "parts" / SHARE).rename(moved / "outside")
    (moved / "parts" / SHARE).symlink_to(moved / "outside")
    output = index_command(moved, moved / "parts")
    assert f"{SHARE} -> {moved / 'outside'}" in output and "20 (1 left out)" in output
    with open_index(moved / "index") as index:
        with index.open_file(GEAR) as file:
            assert file.read() == (moved / "parts" / GEAR).read_bytes()
        private = save_copy(moved / "parts" / BOLT, moved / "private.stl")
        (moved / "parts" / GEAR).unlink()
        (moved / "parts" / GEAR).symlink_to(private)
        with pytest.raises(HertError, match="has changed"):
            index.open_file(GEAR)
