"""Lists to fly, and how they came out."""


def statuses(report):
    return [item.status for item in report.items]


def numbered(how_many, tag=""):
    return "\n".join(f"- Count flock {number} {tag}" for number in range(how_many))
