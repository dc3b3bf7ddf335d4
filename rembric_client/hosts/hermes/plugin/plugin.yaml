# Managed by `rembric connect`.
name: rembric
version: "1.1.0"
description: Self-hosted memory, shared with your other agents.
