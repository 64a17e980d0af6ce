"""The wire as plain values, and the changes to it that an old client would not survive.

A shape is the name of a scalar or of a record, or one of `["list", S]`, `["map", S]`,
`["or", S, ...]`, `["literal", VALUE, ...]` and `["calls", S, ...]`.
"""

from collections.abc import Callable, Mapping
from functools import partial
from inspect import Parameter, signature
from types import UnionType
from typing import ForwardRef, Literal, Union, get_args, get_origin

from ace_hitl.model import errors, plain, wire
from ace_hitl.server.http.verbs import all_verbs


def described():
    """A record's and a verb's `required` are the names that have no default."""
    records = {}
    verbs = {name: _verb(marked, records) for name, marked in sorted(all_verbs().items())}
    origin, reply = (_shape_of(kind, records) for kind in (wire.Origin, wire.Reply))
    return {
        "frame": {"path": wire.PATH, "origin": origin, "reply": reply},
        "verbs": verbs,
        "records": {name: record for name, (_, record) in sorted(records.items())},
        "errors": {
            name: {"code": kind.code, "exit_code": kind.exit_code}
            for name, kind in vars(errors).items()
            if isinstance(kind, type) and issubclass(kind, errors.HitlError)
        },
    }


def _verb(marked, records):
    kinds = wire.kinds_of(marked.function)
    _, *parameters = signature(marked.function).parameters.values()
    sent = [each for each in parameters if each.name != "abandoned"]
    return {
        "role": marked.role,
        "waits": marked.waits,
        "fields": {each.name: _shape_of(kinds[each.name], records) for each in sent},
        "required": [each.name for each in sent if each.default is Parameter.empty],
        "result": _shape_of(kinds["return"], records),
    }


def _shape_of(kind, records):
    """Adds each record that it meets to `records`."""
    origin, arguments, shape = get_origin(kind), get_args(kind), partial(_shape_of, records=records)
    if isinstance(kind, ForwardRef):
        return shape(plain.resolved(kind))
    if origin is Literal:
        return ["literal", *arguments]
    if origin in (Union, UnionType):
        return ["or", *map(shape, arguments)]
    if origin is Callable:
        return ["calls", *map(shape, arguments[0])]
    if origin:
        return (
            ["map", shape(arguments[1])]
            if origin in (dict, Mapping)
            else ["list", shape(arguments[0])]
        )
    if hasattr(kind, "_fields"):
        known, record = records.setdefault(kind.__name__, (kind, {}))
        assert known is kind, f"Two records on the wire are named {kind.__name__}."
        if not record:
            record["fields"] = {}  # It may hold itself.
            record["fields"] = {name: shape(each) for name, each in kind.__annotations__.items()}
            record["required"] = [name for name in kind._fields if name not in kind._field_defaults]
    return kind.__name__


def breaks(old, new):
    return _Comparison(old, new).faults


class _Comparison:
    """What is `sent` goes from an old client to the new server, and the rest comes back."""

    def __init__(self, old, new):
        self._old, self._new, self._seen, self.faults = old["records"], new["records"], set(), []
        self._same("the frame", old["frame"], new["frame"], "path")
        self._shape("origin", old["frame"]["origin"], new["frame"]["origin"], sent=True)
        self._shape("reply", old["frame"]["reply"], new["frame"]["reply"], sent=False)
        for name, was, now in self._kept("verb ", old["verbs"], new["verbs"]):
            self._same(name, was, now, "role", "waits")
            self._fields(name, was, now, sent=True)
            self._shape(f"{name} result", was["result"], now["result"], sent=False)
        for name, was, now in self._kept("error ", old["errors"], new["errors"]):
            self._same(name, was, now, "code", "exit_code")
        for name, now in new["errors"].items():
            if name not in old["errors"] and now["exit_code"] != 1:
                self.faults.append(f"{name} is new, so an old client would exit 1 on it")

    def _kept(self, prefix, old, new):
        self.faults += [f"{prefix}{name} is gone" for name in old if name not in new]
        return [(name, was, new[name]) for name, was in old.items() if name in new]

    def _same(self, where, old, new, *keys):
        self.faults += [f"{where}: its {key} changed" for key in keys if old[key] != new[key]]

    def _fields(self, where, old, new, sent):
        for name, was, now in self._kept(f"{where}.", old["fields"], new["fields"]):
            self._shape(f"{where}.{name}", was, now, sent)
        if sent:
            added = [name for name in new["required"] if name not in old["required"]]
            self.faults += [f"{where}.{name} is now required" for name in added]

    def _shape(self, where, old, new, sent):
        """Whatever the writer may write, the reader must have a case for."""
        written, read = map(_cases, (old, new) if sent else (new, old))
        for case in written:
            fitting = next((each for each in read if self._head(each) == self._head(case)), None)
            if fitting is not None:
                self._parts(where, *((case, fitting) if sent else (fitting, case)), sent)
            elif "object" not in read and not (_is_text(case) and "str" in read):
                how = "no longer takes" if sent else "may now be"
                self.faults.append(f"{where} {how} {case}")

    def _head(self, case):
        if isinstance(case, list):
            return case if case[0] == "literal" else case[0]
        return "record" if case in self._old or case in self._new else case

    def _parts(self, where, old, new, sent):
        head = self._head(old)
        if head == "record" and (old, new, sent) not in self._seen:
            self._seen.add((old, new, sent))
            self._fields(old, self._old[old], self._new[new], sent)
        elif head == "calls" and len(old) != len(new):
            self.faults.append(f"{where} is called with other arguments")
        elif head in ("list", "map", "calls"):
            for was, now in zip(old[1:], new[1:], strict=True):
                self._shape(where, was, now, sent and head != "calls")


def _cases(shape):
    if shape[0] == "or":
        return [case for each in shape[1:] for case in _cases(each)]
    return [["literal", value] for value in shape[1:]] if shape[0] == "literal" else [shape]


def _is_text(case):
    return case[0] == "literal" and isinstance(case[1], str)
