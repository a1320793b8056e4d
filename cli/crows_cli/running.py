"""What commands share: their common options, and the way each is run."""

from pathlib import Path
from typing import Annotated

import typer

from crows_shared.hosting.process import execute, refusals

__all__ = ["Json", "ResultId", "Sources", "Tools", "execute", "refusals"]

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
ResultId = Annotated[
    str, typer.Argument(metavar="ID", help="The id that stands beside a result, also in the results file.")
]
Tools = Annotated[
    list[str] | None,
    typer.Option(
        "--tool", metavar="NAME", help="Grant a server from CROWS_TOOLS, or web, this once. Repeatable."
    ),
]
Sources = Annotated[
    list[Path] | None,
    typer.Option(
        "--with", metavar="PATH", readable=False, help="Attach a document or a folder of them. Repeatable."
    ),
]
