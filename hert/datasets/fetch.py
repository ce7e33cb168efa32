"""Downloading or generating what a preset's folder lacks. Files that are there are never changed."""

from pathlib import Path

from hert.datasets import sources
from hert.datasets.authors import ABO_CLASSES, locate, stem
from hert.datasets.demo.generate import generate_demo
from hert.datasets.download import Downloader
from hert.datasets.labels import LABELS_FILE, top_file
from hert.datasets.os_core import find_core, read_pairs
from hert.datasets.presets import Paper
from hert.datasets.settings import CatalogSettings
from hert.datasets.unpack import unpack
from hert.errors import HertError
from hert.preprocessing.files import find_meshes, walk_files
from hert.progress import progress


def fetch(preset: str, root: Path, settings: CatalogSettings) -> None:
    """What is fetched depends on the folder and the settings, never on whether the network answers."""
    if preset == "demo":
        generate_demo(root, settings)
        return
    root.mkdir(parents=True, exist_ok=True)
    with Downloader(settings.mirror) as downloader:
        if not (find_core(root) or find_meshes(root)):
            if preset == "so-mn40" and not settings.partial and not any(root.glob("*.zip")):
                downloader.download(sources.MODELNET40, root / sources.MODELNET40.path)
            if archive := min(root.glob("[!.]*.zip"), default=None):
                unpack(archive, archive.with_suffix(""))
        if find_core(root) or top_file(root, LABELS_FILE):
            return
        if preset == "so-abo" and not settings.partial:
            _fetch_abo(Paper(preset, settings), root, downloader)
        if not find_meshes(root):
            raise HertError(f"{root} holds no mesh. {sources.how_to_get(preset, root)}")


def _fetch_abo(paper: Paper, root: Path, downloader: Downloader) -> None:
    """The class list, unless the models lie in class folders, and then the models that the draw picks."""
    files, meshes = list(walk_files(root)), find_meshes(root)
    class_list = locate(root, files, ABO_CLASSES)
    if not class_list:
        if any(map(paper.class_of, meshes)):
            return
        downloader.download(sources.ABO_CLASS_LIST, class_list := root / ABO_CLASSES)
        files.append(ABO_CLASSES)
    present = {stem(path) for path in meshes}
    lacking = {
        id: sources.abo_model(id) for id in read_pairs(class_list) if id not in present and id.isalnum()
    }
    drawn = paper.from_meshes(root, meshes + [model.path for model in lacking.values()], files).entries
    needed = [lacking[id] for entry in drawn if (id := stem(entry.path)) in lacking]
    for model in progress(needed, "downloading ABO", len(needed)):
        downloader.download(model, root / model.path)
