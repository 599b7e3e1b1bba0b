"""A client of Onceward's sequencer. The guard is in `onceward.langgraph`."""

from onceward._errors import Definite, OncewardError
from onceward._types import Attempt, Finding, Resolution, Resource, Retry, resource

__all__ = ["Attempt", "Definite", "Finding", "OncewardError", "Resolution", "Resource", "Retry", "resource"]
