"""Writes class folders, some in both Unicode forms, which git and macOS may not keep apart.

Usage: make.py FOLDER
"""

import sys
from pathlib import Path
from unicodedata import normalize

TETRAHEDRON = "OFF\n4 4 0\n0 0 0\n{} 0 0\n0 2 0\n0 0 3\n3 0 2 1\n3 0 1 3\n3 0 3 2\n3 1 2 3\n"
CLASSES = ["round/Düse", "flat/Träger", "round/bolt", "round/nut", "flat/plate", "flat/shim"]
FOLDERS = [normalize("NFC", name) for name in CLASSES] + [normalize("NFD", name) for name in CLASSES[:2]]

for number in range(3 * len(FOLDERS)):
    path = Path(sys.argv[1], FOLDERS[number // 3], f"part_{number}.off")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(TETRAHEDRON.format(1 + number / 8))
