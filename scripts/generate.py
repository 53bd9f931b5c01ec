"""Writes the reference page and the type stubs from the steps' descriptors.

After scripts/test: PYTHONPATH=build/python .venv/bin/python scripts/generate.py
"""

from pathlib import Path

from vastpix._descriptors import STEPS, Parameter, Step

ROOT = Path(__file__).parent.parent
NOTICE = "Written by scripts/generate.py from the descriptors in src/steps."
STUB_HEADER = f"""# {NOTICE}
from collections.abc import Sequence
from typing import Any, Literal, SupportsFloat, SupportsIndex

from numpy.typing import ArrayLike, DTypeLike
"""


def cell(text: str) -> str:
    return text.replace("|", "\\|").replace("*", "\\*")


def section(step: Step) -> str:
    lines = [f"## {step.name}", "", cell(step.help), "", f"    {step.example}", ""]
    if step.parameters:
        lines += ["| parameter | values | default | meaning |", "| --- | --- | --- | --- |"]
        for each in step.parameters:
            default = "required" if each.required else f"`{each.default}`" if each.default else ""
            lines.append(f"| `{each.name}` | {cell(each.values)} | {default} | {cell(each.help)} |")
        lines += [f"| any other key | | | {cell(step.further_keys)} |"] if step.further_keys else []
        lines.append("")
    return "\n".join(lines)


def reference() -> str:
    opening = [
        f"<!-- {NOTICE} -->\n# Reference\n",
        "Every step and parameter, as `vastpix ops STEP` prints them.",
        "[Steps](steps.md) says exactly what each computes. Every step also takes `name=` and `source=`.\n",
        " · ".join(f"[{step.name}](#{step.name})" for step in STEPS) + "\n",
    ]
    return "\n".join([*opening, *map(section, STEPS)])


def annotation(parameter: Parameter) -> str:
    by_name = {"type": "DTypeLike", "kernel": "ArrayLike", "other": "Any", "code": "str", "along": "str"}
    by_values = {
        "false|true": "bool",
        "NUMBER": "SupportsFloat",
        "otsu|NUMBER": 'Literal["otsu"] | SupportsFloat',
        "N|WxH": "SupportsIndex | Sequence[int] | str",
        "N|WxH|WxHxD": "SupportsIndex | Sequence[int] | str",
        "NUMBER|XxY|XxYxZ": "SupportsFloat | Sequence[float] | str",
        "LO,HI": "tuple[float, float] | str",
        "LO:HI": "slice | tuple[int | None, int | None] | str",
        "CHANNELS": "int | str | Sequence[int | str]",
        "0..100": "SupportsFloat",
    }
    if known := by_name.get(parameter.name, by_values.get(parameter.values)):
        return known
    choices = parameter.values.split("|")
    return (
        f"Literal[{', '.join(f'{chr(34)}{each}{chr(34)}' for each in choices)}]"
        if len(choices) > 1
        else "SupportsIndex"
    )


def declaration(parameter: Parameter) -> str:
    default = repr(parameter.python_default).replace("'", '"')
    ending = "" if parameter.required else " | None = None" if default == "None" else f" = {default}"
    return f"{parameter.name}: {annotation(parameter)}{ending}"


def stub(step: Step) -> str:
    items = ["array: Any", "/", *map(declaration, step.positional), "*", *map(declaration, step.by_keyword)]
    items += ["axes: str | None = None", "planes: bool = False", "nodata: float | str | None = None"]
    items += ["out: Any = None", "device: str | None = None", *(["**further: Any"] if step.further_keys else [])]
    listed = "".join(f"    {item},\n" for item in items)
    return f'def {step.name}(\n{listed}) -> Any:\n    """{step.help}"""\n'


def generated() -> dict[Path, str]:
    return {
        ROOT / "docs/reference.md": reference(),
        ROOT / "python/vastpix/_steps.pyi": "\n".join([STUB_HEADER, *map(stub, STEPS)]),
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text)
