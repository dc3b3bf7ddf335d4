"""Splits a shell line into its simple commands, with tree-sitter's grammar of bash."""

from dataclasses import dataclass, replace
from functools import lru_cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

LONGEST_LINE = 20_000

_BASH = Language(tree_sitter_bash.language())
_JOINERS = frozenset({"&&", "||", "|", "|&", ";", "&"})
_GROUPS = frozenset(
    {"program", "list", "pipeline", "redirected_statement", "subshell", "compound_statement"}
)
_QUOTES = {"string": 1, "raw_string": 1, "ansi_c_string": 2}


@dataclass(frozen=True)
class Command:
    """`written` is its words as they were typed. `words` have lost their quotes.

    A loop or a condition is one command, whose only word is its keyword.
    """

    written: tuple[str, ...]
    words: tuple[str, ...]
    variables: tuple[str, ...] = ()
    output_files: tuple[str, ...] = ()
    reads_document: bool = False
    followed_by: str = ";"

    @property
    def text(self) -> str:
        return " ".join(self.written)


@lru_cache(256)
def parse(line: str) -> tuple[Command, ...] | None:
    """None for a line that is too long, or is not bash."""
    if len(line) > LONGEST_LINE:
        return None
    root = Parser(_BASH).parse(line.encode(errors="replace")).root_node
    if root.has_error:
        return None
    commands: list[Command] = []
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if node.type in _GROUPS:
            waiting += reversed(node.children)
        elif node.type in _JOINERS and commands:
            commands[-1] = replace(commands[-1], followed_by=node.type)
        elif node.type == "file_redirect" and commands:
            files = (*commands[-1].output_files, *_output_file(node))
            commands[-1] = replace(commands[-1], output_files=files)
        elif node.type == "heredoc_redirect" and commands:
            commands[-1] = replace(commands[-1], reads_document=True)
            # The rest of the line on which a document opens is parsed as a part of it.
            waiting += (each for each in node.children[::-1] if "heredoc" not in each.type)
        elif node.is_named and node.type != "comment" and not node.type.endswith("_redirect"):
            commands.append(_command(node))
    return tuple(commands)


def _command(node: Node) -> Command:
    if node.type == "variable_assignment":
        return Command((_text(node),), (), (_text(node),))
    if node.type not in ("command", "declaration_command", "unset_command"):
        return Command((_text(node),), (_text(node).split()[0],))
    parts = [each for each in node.children if not each.type.endswith("_redirect")]
    is_setting = [node.type == "command" and each.type == "variable_assignment" for each in parts]
    return Command(
        tuple(map(_text, parts)),
        tuple(_word(each) for each, sets in zip(parts, is_setting, strict=True) if not sets),
        tuple(_text(each) for each, sets in zip(parts, is_setting, strict=True) if sets),
    )


def _output_file(redirect: Node) -> list[str]:
    writes = any(each.type in (">", ">>", "&>", "&>>") for each in redirect.children)
    target = redirect.child_by_field_name("destination")
    return [_word(target)] if writes and target else []


def _word(node: Node) -> str:
    opening = _QUOTES.get(node.type)
    return _text(node)[opening:-1] if opening else _text(node)


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")
