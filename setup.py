"""The list of packages, which pyproject.toml cannot express: two of them lie beside hert/, not in it.

The links hert/preprocessing and hert/workflow serve tools that run in a checkout. A wheel must not rely
on them, because git on Windows checks links out as text files.
"""

from setuptools import find_namespace_packages, setup

found = find_namespace_packages(include=["hert", "hert.*", "preprocessing*", "workflow*"])
setup(
    packages=sorted({name if name.startswith("hert") else f"hert.{name}" for name in found}),
    package_dir={"hert": "hert", "hert.preprocessing": "preprocessing", "hert.workflow": "workflow"},
    package_data={"": ["*.*"]},
)
