from typing import Any

from django.core.management import CommandParser
from django.db.models import Count

from memories import projects
from memories.models import Memory, Project
from rembric.management.base import OPERATOR, Verb, add_json_option


class Command(Verb):
    example = 'rembric project create shop --name "Web shop"'

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        create = actions.add_parser("create", help="create a project")
        create.add_argument("slug", help="lowercase letters, digits and hyphens")
        create.add_argument("--name", help="the name that people see")
        add_json_option(actions.add_parser("list", help="list the shared projects"))
        actions.add_parser("archive", help="close a project to agents").add_argument("slug")
        actions.add_parser("unarchive", help="open a project again").add_argument("slug")

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        match action:
            case "create":
                project = projects.create_project(OPERATOR, options["slug"], options["name"])
                self.stdout.write(f"Created project {project.slug}.")
            case "list":
                self._list()
            case "archive":
                projects.archive_project(OPERATOR, _find(options["slug"]))
                self.stdout.write(f"Archived project {options['slug']}.")
            case "unarchive":
                projects.unarchive_project(OPERATOR, _find(options["slug"]))
                self.stdout.write(f"Project {options['slug']} is open again.")

    def _list(self) -> None:
        sizes = dict(Memory.objects.active().values_list("project").annotate(Count("id")))
        rows = Project.objects.shared()
        self.table(
            ["SLUG", "NAME", "MEMORIES", "STATE"],
            ([row.slug, row.display_name, sizes.get(row.id, 0), _state(row)] for row in rows),
        )


def _find(slug: str) -> Project:
    project = projects.find_project(OPERATOR, slug)
    if project is None:
        raise projects.no_such_project(OPERATOR, slug)
    return project


def _state(project: Project) -> str:
    if project.is_archived:
        return "archived"
    return "default" if project.is_default else "open"
