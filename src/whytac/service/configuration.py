"""The records with which a front end configures a job."""

from whytac.coq.project.layout import Binding
from whytac.ranking.settings import Settings

__all__ = ["Binding", "Settings"]
