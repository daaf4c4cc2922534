"""A handle that keeps a database's LMDB environment open between operations."""

import os
import threading
import weakref
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from rrw_cli.errors import UsageError
lazy from rrw_cli.store.environment import open_environment

type DatabaseReference = str | os.PathLike[str]
"""The path of a database directory, or a `Connection`, which is path-like."""


class Connection:
    """The path of a database, with a reference to the environment of its current generation.

    It holds no transaction, so each operation sees the latest commit. Threads may share it.

    Args:
        path: The database directory. It need not exist yet.

    Attributes:
        path: That directory, made absolute so that a change of working directory is harmless.
        write_mutex: Queues the threads that write through this connection.
    """

    def __init__(self, path: DatabaseReference) -> None:
        if not isinstance(path, str | os.PathLike):
            raise UsageError(f"path must be a string or a path, not {type(path).__name__}.")
        self.path = Path(path).absolute()
        self.write_mutex = threading.Lock()
        self._retention_mutex = threading.Lock()
        self._retained = ExitStack()
        weakref.finalize(self, self._retained.close)

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __str__(self) -> str:
        return os.fspath(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({os.fspath(self)!r})"

    def __reduce__(self) -> tuple[type[Self], tuple[Path]]:
        return type(self), (self.path,)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the environment. A later operation opens it again."""
        with self._retention_mutex:
            self._retained.close()

    def retain_environment(self, generation_directory: Path) -> None:
        """Keep the environment in `generation_directory` open, and release the previous one."""
        with self._retention_mutex, self._retained.pop_all():
            self._retained.enter_context(open_environment(generation_directory))
