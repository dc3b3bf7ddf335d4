"""How much the client reads, keeps and sends."""

TRANSCRIPT_LINE = 32 * 1024 * 1024
