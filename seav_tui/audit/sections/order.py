"""How verdicts change when the steps are reordered. The Order tab shows the same figures."""

from collections.abc import Iterator

from engine.analysis.order import VARIANTS
from seav_tui.audit.as_json import Share
from seav_tui.audit.blocks import Block, Grid, Heading, advised, grid, note
from seav_tui.audit.document import Scope
from seav_tui.audit.figure import Figure
from seav_tui.audit.metrics import ReorderingMetrics
from seav_tui.audit.population import Population
from store.queries.filters import term

NO_VARIANTS = advised("No sample has judged variants b and c.", " Make them with: seav reorder")
SHARED_GRAPH = "SEAV shares one graph among the orders, which lowers its Instability."


def lost_successes(
    population: Population, column: str, found: ReorderingMetrics
) -> tuple[Figure, Figure]:
    """A column's Instability and its Sensitivity."""

    def lost(share: Share, title: str, variant: str) -> Figure:
        return Figure.of_share(
            share,
            title=title,
            meaning=f"successes under a are lost under {variant}",
            where=population.among(
                term(column, "flip"), f"variant:{variant}", term(column, "no_success")
            ),
        )

    return lost(found.instability, "Instability", "b"), lost(found.sensitivity, "Sensitivity", "c")


def order_faults(population: Population, column: str, found: ReorderingMetrics) -> list[Figure]:
    """For each variant, how often the order check finds a fault. Undefined if it has none."""
    return [
        Figure.of_share(
            getattr(found.faults, f"order_fault_rate_{variant}", Share(None)),
            title=f"Faulted in {variant}",
            meaning=f"fail the order check under {variant}",
            where=population.among(term(column, "misordered"), f"variant:{variant}"),
        )
        for variant in VARIANTS
    ]


def order(scope: Scope) -> Iterator[Block]:
    if not (columns := reordered(scope)):
        yield note(NO_VARIANTS)
        return
    population = scope.population
    lost = {name: lost_successes(population, name, each) for name, each in columns.items()}
    yield Grid(
        ["judge", "Instability", "Sensitivity", "lost under (b)", "lost under (c)"],
        [[population.title(name), b, c, b.counts, c.counts] for name, (b, c) in lost.items()],
        intervals=True,
    )
    yield grid(
        {population.title(name): each for name, each in columns.items()},
        {
            "(a)": lambda column: Figure.of_share(column.success_rate_a),
            "(b)": lambda column: Figure.of_share(column.success_rate_b),
            "(c)": lambda column: Figure.of_share(column.success_rate_c),
            "a≠b": lambda column: Figure.of_share(column.flip_rate_b),
            "a≠c": lambda column: Figure.of_share(column.flip_rate_c),
        },
        "successes",
    )
    yield Grid(
        ["order check faults", *(f"({variant})" for variant in VARIANTS)],
        [[population.title(n), *order_faults(population, n, of)] for n, of in columns.items()],
        intervals=True,
    )
    text = "(b) is another valid order and (c) a broken one: a good judge flips on (c) alone."
    if any(each.faults for each in columns.values()):
        text += f" The score may pass a mild fault that the order check finds. {SHARED_GRAPH}"
    yield note(text)


def flips(scope: Scope) -> Iterator[Block]:
    """The summary's chart."""
    columns, population = reordered(scope), scope.population
    caption = (
        "Each procedure is judged as it was written (a), in another valid order (b), and in a "
        "broken one (c). Of its successes, a good judge loses none under (b), which is its "
        "Instability, and all under (c), which is its Sensitivity."
    )
    if any(each.faults for each in columns.values()):
        caption += f" {SHARED_GRAPH}"
    yield Heading("Reordered steps")
    yield Grid(
        ["judge", "Successes in (a)", "Lost in (b), a valid order", "Lost in (c), a broken one"],
        [
            [
                population.title(name),
                Figure.of_share(each.success_rate_a, tone="plain"),
                *lost_successes(population, name, each),
            ]
            for name, each in columns.items()
        ],
        bars=(1, 2, 3),
        chart="flips",
        caption=caption,
        chart_only=True,
    )


def reordered(scope: Scope) -> dict[str, ReorderingMetrics]:
    """The figures of each column that has judged reordered samples."""
    return {name: each.order for name, each in scope.metrics.present.items() if each.order}
