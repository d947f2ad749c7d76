"""Writing files for other tools."""

from bigcooc.api.options import OnePath, OptionalPath, Overwrite
from bigcooc.settings import ExportFormat


def export(
    artefact: OnePath,
    out: OnePath,
    *,
    format: ExportFormat | None = None,
    table: str = "vectors",
    words: OptionalPath = None,
    overwrite: Overwrite = False,
) -> str:
    """Write vectors, a matrix or a corpus as a file for other tools.

    Args:
        out: The file to write.
        format: Default: by the file's name and the kind of artefact.
        table: Of trained vectors: `vectors`, `word` or `context`.
        words: A file with a word on each line: only their rows, in its order.
    """
    from bigcooc.vectors.export import export_artefact

    return export_artefact(artefact, out, format, overwrite, table, words)
