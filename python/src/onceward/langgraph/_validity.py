"""Checkpoint validity (CV) by schema. A field that is missing is no fault: a state is filled in as its graph runs."""

import copy
import functools
import typing
from collections.abc import Collection, Iterable, Mapping
from typing import Any, Literal

import typing_extensions
from langgraph.channels import BinaryOperatorAggregate, LastValue
from pydantic import BaseModel, TypeAdapter, ValidationError

from onceward._errors import OncewardError
from onceward.langgraph._internals import Graph, Write, graph_at

SchemaOption = type | Literal[False] | None


@functools.lru_cache(maxsize=256)
def _adapter(schema: type) -> TypeAdapter[Any]:
    if typing.is_typeddict(schema):
        # Before Python 3.12, Pydantic does not take the standard library's TypedDict.
        make: Any = typing_extensions.TypedDict
        schema = make(schema.__name__, typing.get_type_hints(schema, include_extras=True))
    return TypeAdapter(schema)


def _refusal(misfit: str) -> OncewardError:
    message = f"The new state does not fit its schema, and was not stored: {misfit}. Correct what wrote it."
    return OncewardError("invalid-state", message)


class Validity:
    def __init__(self, root: Graph, option: SchemaOption) -> None:
        self._root = root
        self._option = option
        if option:
            _adapter(option)

    def misfit(self, ns: str, values: Mapping[str, Any], only: Collection[str] | None = None) -> str | None:
        """How the state breaks the schema of the graph in this namespace, if it does."""
        schema, channels = self._schema_at(ns)
        state = {name: value for name, value in values.items() if name in channels}
        if not (schema and state):
            return None
        try:
            _adapter(schema).validate_python(state)
        except ValidationError as error:
            issues = [
                f"{'.'.join(map(str, issue['loc'])) or 'the state'}: {issue['msg']}"
                for issue in error.errors()
                if not (issue["type"] == "missing" and len(issue["loc"]) == 1)
                and (only is None or (issue["loc"] and issue["loc"][0] in only))
            ]
            return "; ".join(issues[:10]) or None
        except LookupError:
            # The model's own validator looked for a field that is not there yet.
            return None
        except (TypeError, AttributeError) as error:
            return str(error)
        return None

    def check_state(self, ns: str, values: Mapping[str, Any]) -> None:
        if misfit := self.misfit(ns, values):
            raise _refusal(misfit)

    def check_writes(self, ns: str, state: Mapping[str, Any], writes: Iterable[Write]) -> None:
        """LangGraph stores a node's writes before it applies them, so they are tried out first."""
        _, channels = self._schema_at(ns)
        written = {name: value for name, value in writes if name in channels}
        if not (written and self.misfit(ns, {**state, **written}, only=written)):
            return
        # A reducer may take a write of another type than its field's. Both are copied, since it may change them.
        for name, value in written.items():
            trial = channels[name].from_checkpoint(copy.copy(state[name])) if name in state else channels[name].copy()
            try:
                trial.update([copy.deepcopy(value)])
            except Exception as error:
                if name in state:
                    raise _refusal(f"{name}: {error}") from error
                # With the field's present value unknown, LangGraph's own reducer call decides.
                return
            written[name] = trial.get()
        if misfit := self.misfit(ns, {**state, **written}, only=written):
            raise _refusal(misfit)

    def _schema_at(self, ns: str) -> tuple[type | None, dict[str, Any]]:
        graph = None if self._option is False else graph_at(self._root, ns)
        builder = getattr(graph, "builder", None)
        own = getattr(builder, "state_schema", None)
        is_model = isinstance(own, type) and issubclass(own, BaseModel)
        schema = (not ns and self._option) or (own if is_model else None)
        if not (schema and builder):
            return None, {}
        channels = builder.schemas[own].items()
        return schema, {name: each for name, each in channels if isinstance(each, LastValue | BinaryOperatorAggregate)}
