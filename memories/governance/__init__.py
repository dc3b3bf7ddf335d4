"""What people and policies do to memories: curating, approving, erasing and decay."""
