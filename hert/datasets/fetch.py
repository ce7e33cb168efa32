"""Unpacking, downloading or generating what a preset's folder lacks.

Nothing is added to a folder of the user's own meshes, and no file that is there is changed.
"""

from pathlib import Path

from hert.datasets import sources
from hert.datasets.authors import ABO_CLASSES, locate, stem
from hert.datasets.demo.generate import generate_demo
from hert.datasets.download import Downloader
from hert.datasets.labels import LABELS_FILE, top_file
from hert.datasets.os_core import find_core, read_pairs
from hert.datasets.presets import Paper
from hert.datasets.settings import CatalogSettings
from hert.datasets.survey import survey
from hert.datasets.unpack import archives_in, folder_of, unpack, unpacked_archives
from hert.errors import HertError
from hert.preprocessing.files import find_meshes
from hert.preprocessing.formats import suffix_of
from hert.progress import progress
from hert.storage.user_tables import name_key


def fetch(preset: str, root: Path, settings: CatalogSettings) -> None:
    """What is fetched depends on the folder and the settings, never on whether the network answers."""
    if preset == "demo":
        generate_demo(root, settings)
        return
    if root.is_file():
        raise HertError(f"{root} is a file; give the folder that holds it")
    root.mkdir(parents=True, exist_ok=True)
    if find_core(root):
        return
    survey(root)  # refuses a folder that only looks empty because a link dangles
    unpacked = tuple(f"{folder_of(archive).name}/" for archive in archives_in(root))
    may_download = not settings.partial and _may_fill(root, but=unpacked)
    with Downloader(settings.mirror) as downloader:
        if preset == "so-mn40" and may_download and not archives_in(root):
            downloader.download(sources.MODELNET40, root / sources.MODELNET40.path)
        unpack_downloads(preset, root)
        if preset == "so-abo" and may_download and not (find_core(root) or top_file(root, LABELS_FILE)):
            _fetch_abo(Paper(preset, settings), root, downloader)
    if not (find_core(root) or find_meshes(root)):
        raise HertError(f"{root} holds no mesh. {sources.how_to_get(preset, root)}")


def unpack_downloads(preset: str, root: Path) -> None:
    """Unpack the archives at the top of the folder: those named for the preset or, failing that, all."""
    archives, done = archives_in(root), unpacked_archives(root)
    names = (preset.removeprefix("so-"), "modelnet" if preset == "so-mn40" else preset)
    named = [archive for archive in archives if any(name in name_key(archive.name) for name in names)]
    if (pending := [archive for archive in named or archives if archive.name not in done]) and _may_fill(
        root
    ):
        unpack(pending)


def _may_fill(root: Path, but: tuple[str, ...] = ()) -> bool:
    """Whether the folder has no objects outside the folders `but`, or only hert's own download of ABO."""
    meshes = [path for path in find_meshes(root) if not path.startswith(but)]
    downloaded = (root / ABO_CLASSES).exists() and all(p == sources.abo_model(stem(p)).path for p in meshes)
    return not find_core(root) and (downloaded or not meshes)


def _fetch_abo(paper: Paper, root: Path, downloader: Downloader) -> None:
    """The class list, unless the models lie in class folders; then the drawn models, unless in an archive."""
    files = survey(root)[0]
    meshes = list(filter(suffix_of, files))
    class_list = locate(root, files, ABO_CLASSES)
    if not class_list:
        if any(map(paper.class_of, meshes)):
            return
        downloader.download(sources.ABO_CLASS_LIST, class_list := root / ABO_CLASSES)
        files.append(ABO_CLASSES)
    if meshes and archives_in(root):
        return
    present = {stem(path) for path in meshes}
    lacking = {
        id: sources.abo_model(id) for id in read_pairs(class_list) if id not in present and id.isalnum()
    }
    drawn = paper.from_meshes(root, meshes + [model.path for model in lacking.values()], files).entries
    needed = [lacking[id] for entry in drawn if (id := stem(entry.path)) in lacking]
    for model in progress(needed, "downloading ABO", len(needed)):
        downloader.download(model, root / model.path)
