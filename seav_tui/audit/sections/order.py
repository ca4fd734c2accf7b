"""How verdicts change when the steps are reordered. The Order tab shows the same figures."""

from collections.abc import Iterator

from engine.analysis.intervals import Rate
from engine.analysis.order import VARIANTS, OrderFigures, Orderings
from seav_tui.audit.blocks import Block, Grid, Heading, advised, grid, note
from seav_tui.audit.figure import WITHHELD, Figure
from seav_tui.audit.population import Population
from seav_tui.audit.scope import Scope
from store.queries.filters import term

NO_VARIANTS = advised("No reorderings have been judged.", " Make them with: seav reorder")
SHARED_GRAPH = "SEAV shares one graph among the orders, which lowers its Instability."


def lost_successes(
    population: Population, column: str, found: OrderFigures
) -> tuple[Figure, Figure]:
    """A column's Instability and its Sensitivity, each with the filter for the lost successes."""

    def lost(share: Rate, title: str, variant: str) -> Figure:
        return Figure.of(
            share,
            title=title,
            meaning=f"successes under a are lost under {variant}",
            where=population.among(
                term(column, "flip"), f"variant:{variant}", term(column, "no_success")
            ),
        )

    return lost(found.instability, "Instability", "b"), lost(found.sensitivity, "Sensitivity", "c")


def order_faults(population: Population, column: str, found: OrderFigures) -> list[Figure]:
    """For each variant, how often the order check finds a fault. Undefined with no check."""
    return [
        Figure.of(
            found.faulted[variant] if found.faulted else WITHHELD,
            title=f"Faulted in {variant}",
            meaning=f"fail the order check under {variant}",
            where=population.among(term(column, "misordered"), f"variant:{variant}"),
        )
        for variant in VARIANTS
    ]


def order(scope: Scope) -> Iterator[Block]:
    """Each column's lost successes, its rates under each order, and its order check's faults."""
    if not (columns := reordered(scope)):
        yield note(NO_VARIANTS)
        return
    lost = {name: lost_successes(scope, name, each) for name, each in columns.items()}
    yield Grid(
        ["judge", "Instability", "Sensitivity", "lost under (b)", "lost under (c)"],
        [[scope.title(name), b, c, b.counts, c.counts] for name, (b, c) in lost.items()],
        intervals=True,
    )
    yield grid(
        [
            {
                "successes": scope.title(name),
                **{f"({variant})": share for variant, share in each.success.items()},
                **{f"a≠{variant}": share for variant, share in each.flips.items()},
            }
            for name, each in columns.items()
        ]
    )
    yield Grid(
        ["order check faults", *(f"({variant})" for variant in VARIANTS)],
        [[scope.title(n), *order_faults(scope, n, of)] for n, of in columns.items()],
        intervals=True,
    )
    text = "(b) is another valid order and (c) a broken one: a good judge flips on (c) alone."
    if any(each.faulted for each in columns.values()):
        text += f" The score may pass a mild fault that the order check finds. {SHARED_GRAPH}"
    yield note(text)


def flips(scope: Scope) -> Iterator[Block]:
    """The summary's chart of the successes that each column loses when the steps are reordered."""
    columns = reordered(scope)
    caption = (
        "Each procedure is judged as it was written (a), in another valid order (b), and in a "
        "broken one (c). Of its successes, a good judge loses none under (b), which is its "
        "Instability, and all under (c), which is its Sensitivity."
    )
    if any(each.faulted for each in columns.values()):
        caption += f" {SHARED_GRAPH}"
    yield Heading("Reordered steps")
    yield Grid(
        ["judge", "Successes in (a)", "Lost in (b), a valid order", "Lost in (c), a broken one"],
        [
            [
                scope.title(name),
                Figure.of(each.success["a"], tone="plain"),
                *lost_successes(scope, name, each),
            ]
            for name, each in columns.items()
        ],
        bars=(1, 2, 3),
        chart="flips",
        caption=caption,
        chart_only=True,
    )


def reordered(scope: Scope) -> dict[str, OrderFigures]:
    """The figures of each column. There are none unless some samples are reorderings."""
    if not len(orderings := Orderings(scope.table)):
        return {}
    return {name: orderings.figures(verdicts) for name, verdicts in scope.columns.items()}
