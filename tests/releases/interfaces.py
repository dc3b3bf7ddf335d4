"""What a release offers to programs, as a flat table, and what a later release has taken away.

Run as a script, it prints the table of whichever release is on Python's path. An entry says what a
caller may rely on: `takes` and `returns` are the two directions, and ` > ` leads to a part.
"""

import argparse
import importlib
import inspect
import json
import pkgutil
import re

import django
from django.apps import apps
from django.core.management import load_command_class
from django.urls import URLResolver, get_resolver

APPS = ("memories", "oauth", "sessions_app", "rembric")
CEILINGS = ("maximum", "maxLength", "maxItems")
FLOORS = ("minimum", "minLength", "minItems")
# Pages are for people, who follow links.
PAGES = ("admin", "dashboard")


def describe(python_names):
    parts = (_tools(), _api(), _routes(), _commands(), _settings(), _python(python_names))
    return dict(sorted(entry for part in parts for entry in part))


def losses(old, new):
    """Each way in which a program written for `old` could fail on `new`."""
    for name, was in old.items():
        if name not in new:
            if _parent(name) in new or _parent(name) not in old:
                yield f"{name} is gone"
        elif " > returns" in name:
            yield from (f"{name} {loss}" for loss in _weaker_result(was, new[name]))
        else:
            yield from (f"{name} {loss}" for loss in _stricter_input(was, new[name]))
    for name in sorted(new.keys() - old.keys()):
        if new[name].get("required") and " > returns" not in name and _parent(name) in old:
            yield f"{name} is new and required"


def python_names_in(table):
    return [name.split()[1] for name in table if re.fullmatch(r"python \S+", name)]


def offered_python_names():
    """Models, and public functions that take an `Actor`, wherever they can be imported from."""
    modules = [
        importlib.import_module(found.name)
        for app in APPS
        for found in pkgutil.walk_packages(importlib.import_module(app).__path__, f"{app}.")
        if not re.search(r"\.(migrations|__main__|wsgi)\b", found.name)
    ]
    return [
        f"{module.__name__}.{name}"
        for module in modules
        for name, thing in vars(module).items()
        if not name.startswith("_")
        and (thing in apps.get_models() if inspect.isclass(thing) else _takes_an_actor(thing))
        and (thing.__module__ == module.__name__ or name in getattr(module, "__all__", ()))
    ]


def _takes_an_actor(thing):
    return inspect.isfunction(thing) and any(
        re.search(r"\bActor\b", str(parameter.annotation))
        for parameter in inspect.signature(thing).parameters.values()
    )


def _parent(name):
    return name.rpartition(" > ")[0]


def _stricter_input(was, now):
    if now.get("required") and not was.get("required"):
        yield "is now required"
    for fact in ("types", "choices"):
        if fact in now and not (fact in was and all(each in now[fact] for each in was[fact])):
            yield f"now takes only {now[fact]}"
    for fact in CEILINGS:
        if fact in now and now[fact] < was.get(fact, float("inf")):
            yield f"has a lower {fact}"
    for fact in FLOORS:
        if fact in now and now[fact] > was.get(fact, float("-inf")):
            yield f"has a higher {fact}"
    for fact in ("position", "switch"):
        if fact in was and now.get(fact) != was[fact]:
            yield f"has changed its {fact}"


def _weaker_result(was, now):
    if was.get("required") and not now.get("required"):
        yield "may now be absent"
    if "types" in was and not set(now.get("types", ["anything"])) <= set(was["types"]):
        yield f"may now be {now.get('types', 'anything')}"


def _schema(name, schema, root, required=False):
    """The entries of a JSON schema. Its alternatives are merged into one."""
    branches = list(_branches(schema, root))
    facts = {"required": True} if required else {}
    if all("type" in branch for branch in branches):
        kinds = [each["type"] for each in branches]
        types = {kind for each in kinds for kind in ([each] if isinstance(each, str) else each)}
        nulls = {"null" for branch in branches if branch.get("nullable")}
        facts["types"] = sorted(types | nulls | ({"integer"} if "number" in types else set()))
    branches = [branch for branch in branches if branch.get("type") != "null"]
    if branches and all("enum" in branch for branch in branches):
        facts["choices"] = [choice for branch in branches for choice in branch["enum"]]
    for names, loosest in ((CEILINGS, max), (FLOORS, min)):
        for fact in names:
            if branches and all(fact in branch for branch in branches):
                facts[fact] = loosest(branch[fact] for branch in branches)
    yield name, facts
    for branch in branches:
        for key, part in branch.get("properties", {}).items():
            yield from _schema(f"{name} > {key}", part, root, key in branch.get("required", ()))
        if isinstance(branch.get("items"), dict):
            yield from _schema(f"{name} > items", branch["items"], root)


def _branches(schema, root):
    if "$ref" in schema:
        target = root
        for key in schema["$ref"].split("/")[1:]:
            target = target[key]
        yield from _branches(target, root)
    elif choices := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        if "properties" in schema:  # A write's result, or else the proposals that hold the write.
            yield schema | choices[0]
        else:
            yield from (branch for choice in choices for branch in _branches(choice, root))
    else:
        yield schema


def _tools():
    importlib.import_module("rembric.mcp.tools")
    from rembric.mcp.registry import TOOLS

    for name, tool in TOOLS.items():
        yield f"tool {name}", {}
        yield from ((f"tool {name} > in set {toolset}", {}) for toolset in tool.toolsets)
        yield from _schema(f"tool {name} > takes", tool.input_schema, tool.input_schema)
        yield from _schema(f"tool {name} > returns", tool.output_schema, tool.output_schema)


def _api():
    from drf_spectacular.generators import SchemaGenerator

    root = SchemaGenerator().get_schema(public=True)
    for path, operations in root["paths"].items():
        for method, operation in operations.items():
            name = f"api {method.upper()} {path}"
            yield name, {}
            for each in operation.get("parameters", ()):
                where = f"{name} > {each['in']} {each['name']}"
                yield from _schema(where, each["schema"], root, each.get("required"))
            bodies = {"takes": operation.get("requestBody", {})}
            for status, response in operation["responses"].items():
                bodies[f"returns {status}"] = response
            for direction, body in bodies.items():
                if content := body.get("content", {}).get("application/json"):
                    yield from _schema(f"{name} > {direction}", content["schema"], root)


def _routes(resolver=None, prefix=""):
    for entry in (resolver or get_resolver()).url_patterns:
        route = f"{prefix}{entry.pattern}"
        if isinstance(entry, URLResolver):
            yield from _routes(entry, route)
        elif not route.startswith(PAGES):
            yield f"route /{route}", {}


def _commands():
    from rembric.cli import SERVER_VERBS
    from rembric_client.cli import VERBS
    from rembric_client.commands import parser_for

    for verb in VERBS:
        where = "client " if verb in SERVER_VERBS else ""
        yield from _parser(f"{where}command {verb}", parser_for(verb))
    for verb in SERVER_VERBS:
        if verb == "manage":
            yield "command manage", {}
        else:
            parser = load_command_class("rembric", verb).create_parser("rembric", verb)
            yield from _parser(f"command {verb}", parser)


def _parser(name, parser):
    yield name, {}
    position = 0
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for verb, subparser in action.choices.items():
                yield from _parser(f"{name} > {verb}", subparser)
            continue
        facts = {"switch": action.nargs == 0}
        if action.required and action.nargs not in ("*", "?"):
            facts["required"] = True
        if action.choices:
            facts["choices"] = [str(choice) for choice in action.choices]
        position += not action.option_strings
        for flag in action.option_strings or [f"argument {position}"]:
            yield f"{name} > {flag}", facts


def _settings():
    from rembric.settings import env
    from rembric_client import settings

    yield from ((f"setting {variable.name}", {}) for variable in env.variables)
    yield from ((f"client setting {name}", {}) for name in settings.NAMES)


def _python(names):
    for dotted in names:
        try:
            thing = pkgutil.resolve_name(dotted)
        except (ImportError, AttributeError):
            continue
        name = f"python {dotted}"
        yield name, {}
        if inspect.isclass(thing):
            fields = (*thing._meta.fields, *thing._meta.many_to_many)
            yield from ((f"{name} > {field.name}", {}) for field in fields)
            continue
        for position, each in enumerate(inspect.signature(thing).parameters.values()):
            is_open = each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
            facts = {"required": True} if each.default is each.empty and not is_open else {}
            if each.kind not in (each.KEYWORD_ONLY, each.VAR_KEYWORD):
                facts["position"] = position
            yield f"{name} > {each.name}", facts


if __name__ == "__main__":
    from rembric.isolation import isolate_environment

    isolate_environment()
    django.setup()
    table = describe(offered_python_names())
    lines = [f"{json.dumps(name)}: {json.dumps(facts)}" for name, facts in table.items()]
    print("{\n" + ",\n".join(lines) + "\n}")
