"""Runs one task under a real BOINC client from the volunteers' archive, unpacked as its read-me says.

It takes the flags of boinc_harness.py, which must be on PYTHONPATH, with the archive as --app.
"""

import re
import subprocess
import sys
from pathlib import Path

import boinc_harness as harness


class ArchiveRig(harness.Rig):  # type: ignore[misc]
    def __init__(self, directory: str, archive: Path, work_unit: bytes, timeout: float) -> None:
        super().__init__(directory, archive, work_unit, timeout)
        (self.project_dir / "app").unlink()
        subprocess.run(["tar", "--backup=numbered", "-xzf", archive.resolve()], cwd=self.project_dir, check=True)

    def start(self) -> None:
        # The harness writes app_info.xml from this list, so give it the archive's own entries.
        self.app_info = [re.sub(r"</?app_info>", "", (self.project_dir / "app_info.xml").read_text())]
        super().start()


if __name__ == "__main__":
    harness.Rig = ArchiveRig
    # The harness starts its own file again inside its namespaces.
    harness.__file__ = __file__
    sys.exit(harness.main())
