"""The two parts of packaging that pyproject.toml cannot express."""

from setuptools import find_namespace_packages, setup
from setuptools.command.build_py import build_py


class BuildWithDvcHook(build_py):
    """Also puts hert-dvc.pth at the top of site-packages, where Python runs it as it starts."""

    def run(self) -> None:
        super().run()
        # An editable build discards build_lib, and points install_lib at the wheel's contents instead.
        top = self.get_finalized_command("install").install_lib if self.editable_mode else self.build_lib
        self.copy_file("hert/pipeline/hert-dvc.pth", top)


# Two packages lie beside hert/, not in it. The links hert/preprocessing and hert/workflow serve tools that
# run in a checkout. A wheel must not rely on them, because git on Windows checks links out as text files.
found = find_namespace_packages(include=["hert", "hert.*", "preprocessing*", "workflow*"])
setup(
    packages=sorted({name if name.startswith("hert") else f"hert.{name}" for name in found}),
    package_dir={"hert": "hert", "hert.preprocessing": "preprocessing", "hert.workflow": "workflow"},
    package_data={"": ["*.*"]},
    cmdclass={"build_py": BuildWithDvcHook},
)
