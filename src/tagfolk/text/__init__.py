"""One text layer for all jobs: title, prose and code apart, in any script."""

from tagfolk.text.documents import Documents, analyse

__all__ = ["Documents", "analyse"]
