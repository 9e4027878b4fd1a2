"""Reading a file that the user names, within a limit on its size."""

from pathlib import Path
from typing import Any

from symbpinn.model.errors import mistake
from symbpinn.model.wording import suggest


def read_text(file: Path, shown: str, limit: int) -> str:
    """Bytes that are not UTF-8 do no harm in a comment or in a column that is not used."""
    return _read(file, shown, limit, encoding="utf-8-sig", errors="replace")


def read_bytes(file: Path, shown: str, limit: int) -> bytes:
    return _read(file, shown, limit, mode="rb")


def _read(file: Path, shown: str, limit: int, **how: Any) -> Any:
    try:
        with file.open(**how) as stream:
            content = stream.read(limit + 1)
    except FileNotFoundError:
        others = (other.name for other in file.parent.glob("*"))
        mend = suggest(file.name, others, f"it was looked for in '{file.parent.absolute()}'")
        raise mistake(f"there is no file '{shown}'", mend) from None
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise mistake(f"cannot read '{shown}': {reason}", "name a readable file") from None
    if len(content) > limit:
        raise mistake(f"'{shown}' is larger than the limit of {limit // 10**6} MB", "make it smaller")
    return content
