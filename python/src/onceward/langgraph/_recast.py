from typing import Any


def recast(original: object, kind: type) -> Any:
    """A shallow copy that is of another class. No constructor runs."""
    copy: Any = object.__new__(kind)
    vars(copy).update(vars(original))
    return copy
