"""The `crawl` command.

main.py      where it starts
parser/      the list of commands, their shared options, help and completion
live/        how a long command reports while it works, and when it ends
output.py    results, on standard output
terminal.py  messages and questions, on standard error, and exit statuses

Every other module is a command, or a group of them, and imports what it needs only when it runs.
`doctor_checks.py` and `serving.py` do the work of `crawl doctor` and `crawl up`.
"""
