"""Random problems, answered by symbayes and judged by an oracle that shares no code with it."""
