"""Assignment problems from J. E. Beasley's OR-Library."""

from pathlib import Path

from .layout import DataSet, Originals, Row, write_table

FILES = "https://people.brunel.ac.uk/~mastjjb/jeb/orlib/files"
AGENTS = 5
# The library publishes these apart from the problems.
OPTIMA = {
    "gap1.txt": [336, 327, 339, 341, 326],
    "gap2.txt": [434, 436, 420, 419, 428],
    "gap3.txt": [580, 564, 573, 570, 564],
}


def numbered(stem: str, count: int) -> list[str]:
    return [f"{stem}_{number}" for number in range(1, count + 1)]


def convert(files: Originals, folder: Path) -> None:
    jobs: list[Row] = []
    instances: list[Row] = []
    for name, optima in OPTIMA.items():
        numbers = map(int, files[name].split())
        for index in range(next(numbers)):
            agents, count = next(numbers), next(numbers)
            instance = f"c{agents}{count}-{index + 1}"
            profits_then_uses = [[next(numbers) for _ in range(count)] for _ in range(2 * agents)]
            jobs += [
                [instance, job + 1, *(row[job] for row in profits_then_uses)]
                for job in range(count)
            ]
            instances.append(
                [instance, count, *[next(numbers) for _ in range(agents)], optima[index]]
            )
    write_table(
        folder / "gap_jobs.csv",
        ["instance", "job", *numbered("profit", AGENTS), *numbered("use", AGENTS)],
        jobs,
    )
    write_table(
        folder / "gap_instances.csv",
        ["instance", "jobs", *numbered("capacity", AGENTS), "optimum"],
        instances,
    )

    size, *costs = map(int, files["assign100.txt"].split())
    items = ([item + 1, *costs[item * size : (item + 1) * size]] for item in range(size))
    write_table(folder / "assign100.csv", ["item", *numbered("cost", size)], items)


SETS = [
    DataSet(
        "orlib_assignment",
        "J. E. Beasley's OR-Library",
        [f"{FILES}/{name}" for name in [*OPTIMA, "assign100.txt"]],
        convert,
    )
]
