"""The bundled specs, for `symbpinn new`."""

import shutil
from pathlib import Path

from symbpinn.model.errors import mistake
from symbpinn.model.wording import suggest

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the specs inside the package, and a checkout has them beside it.
FOLDER = _PACKAGE / "specs" if (_PACKAGE / "specs").is_dir() else _PACKAGE.parent / "specs"
_DEFAULT = "burgers"


def bundled() -> dict[str, Path]:
    return {path.stem: path for path in sorted(FOLDER.glob("*.pde"))}


def listing() -> str:
    """Each spec's name, and the first line of the comment that heads it."""
    titles = {
        name: path.read_text(encoding="utf-8").partition("\n")[0].lstrip("# ")
        for name, path in bundled().items()
    }
    return "\n".join(f"{name:{max(map(len, titles))}}  {title}" for name, title in titles.items())


def copy(name: Path, example: str | None) -> list[Path]:
    """Write a bundled spec under a new name, with its data files beside it. No file is overwritten."""
    from symbpinn.api.problems import load

    target = name if name.suffix == ".pde" else name.parent / f"{name.name}.pde"
    specs = bundled()
    example = example.removesuffix(".pde") if example else target.stem if target.stem in specs else _DEFAULT
    if example not in specs:
        mend = suggest(example, specs, "'symbpinn new' lists them")
        raise mistake(f"no bundled spec is named '{example}'", mend)
    files = {target: specs[example]} | {
        target.parent / data.path: FOLDER / data.path for data in load(specs[example]).data
    }
    for path, source in files.items():
        if path.exists() and (path == target or path.read_bytes() != source.read_bytes()):
            raise mistake(f"'{path}' exists already", "choose another name or folder, or move that file away")
    for path, source in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, path)
    return list(files)
