"""Run benchmarks: `run.py WORK_DIRECTORY MODULE...`. Each module's `main` prints Markdown."""

import os
import platform
import sys
from importlib import import_module
from pathlib import Path


def main(work_directory: Path, module_names: list[str]) -> None:
    """Describe the machine, then run each of `module_names` in `work_directory`."""
    work_directory.mkdir(parents=True, exist_ok=True)
    core_count = os.process_cpu_count()
    print(f"{core_count} cores, {platform.machine()}, Python {platform.python_version()}")
    for module_name in module_names:
        print(f"\n## {module_name}", flush=True)
        import_module(module_name).main(work_directory)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
