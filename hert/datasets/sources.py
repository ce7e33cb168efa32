"""Where the paper's four data sets come from. None of these addresses has been tried."""

from dataclasses import dataclass
from pathlib import Path

from hert.datasets.authors import ABO_CLASSES


@dataclass(frozen=True)
class Remote:
    site: str
    path: str
    sha256: str | None = None  # the publishers give none; ours are those of copies from the same commits

    def address(self, mirror: str) -> str:
        return f"{(mirror or self.site).rstrip('/')}/{self.path}"


GITHUB = "https://raw.githubusercontent.com"
MODELNET40 = Remote("https://modelnet.cs.princeton.edu", "ModelNet40.zip")
ABO_CLASS_LIST = Remote(
    f"{GITHUB}/jazcollins/amazon-berkeley-objects/2b4f2b3/metadata",
    ABO_CLASSES,
    "6fe4eb315a0e75037483fa002f9753b13ef5269559a4949f18370260f596f1bc",
)
ABO_SITE = "https://amazon-berkeley-objects.s3.amazonaws.com"


def abo_model(id: str) -> Remote:
    return Remote(ABO_SITE, f"3dmodels/original/{id[-1:]}/{id}.glb")


RAW = {
    "so-esb": "the Engineering Shape Benchmark from https://engineering.purdue.edu/cdesign/wp/downloads/",
    "so-ntu": "your own copy of the NTU meshes, a folder for each class (their site is gone)",
    "so-mn40": MODELNET40.address(""),
    "so-abo": f"{ABO_SITE}/archives/abo-3dmodels.tar with {ABO_CLASS_LIST.address('')} beside it",
}


def how_to_get(preset: str, root: Path) -> str:
    core = f"OS{preset.removeprefix('so').upper()}-core"
    return (
        f"Get {RAW[preset]}, or else {core}.zip, query_label.txt and target_label.txt from "
        f"https://moon-lab.tech/os3dor, and put the files in {root}."
    )
