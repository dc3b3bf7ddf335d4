"""The client's side of the `rembric` command."""

from rembric_client import VERBS as VERBS


def main(argv: list[str]) -> int:
    """Runs one verb. `argv` starts with the verb."""
    verb, *arguments = argv or ["--help"]
    if verb == "hook" and not {"-h", "--help"} & set(arguments):
        from rembric_client import hook

        return hook.run(arguments)
    if verb == "plugin":
        from rembric_client import plugin

        return plugin.run(*arguments)
    if verb == "status-line":
        from rembric_client.hosts.claude_code import status_line

        return status_line.run(*arguments)
    if verb == "complete":
        from rembric_client.console.completion import complete

        return complete(arguments, main)
    if verb == "background":
        from rembric_client import background

        return background.run(*arguments)

    from rembric_client import commands

    return commands.run(verb, arguments)
