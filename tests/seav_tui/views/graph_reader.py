"""Reads a graph back from drawn characters, knowing nothing of how they were laid out."""

DOTS = "●✗·"
LEADS_DOWN = "│├┤"
ENDS = "╰╯┴"


def read_edges(rows):
    """(kept, broken): the edges that a person would see. Steps count the dots from the top."""
    dots = [(y, x) for y, row in enumerate(rows) for x, char in enumerate(row) if char in DOTS]
    step_on = {y: number for number, (y, _) in enumerate(dots, 1)}
    assert len(step_on) == len(dots), "two dots on one row"

    def at(y, x):
        return rows[y][x] if 0 <= y < len(rows) and 0 <= x < len(rows[y]) else " "

    def follow(y, x, direction, through):
        y += direction
        while at(y, x) in through:
            y += direction
        return y

    def lane_owner(y, x):
        top = follow(y, x, -1, LEADS_DOWN)
        assert at(top, x) in "●✗", f"a line at row {y} comes from nowhere"
        return step_on[top]

    def joins(y, x, direction, passes, taps, ends):
        """The columns at which the branch that leaves a dot meets a lane."""
        found = []
        x += 2 * direction
        while at(y, x) in passes + taps + ends:
            if at(y, x) in taps + ends:
                found.append(x)
            if at(y, x) in ends or (at(y, x) in "├┤╣" and at(y, x + direction) == " "):
                break
            x += direction
        return found

    kept, broken = set(), set()
    for y, x in dots:
        step = step_on[y]
        if at(y, x) != "·" and at(y - 1, x) in LEADS_DOWN + "●✗":
            kept.add((lane_owner(y, x), step))
        if at(y, x - 1) == "▶":
            kept |= {(lane_owner(y, lane), step) for lane in joins(y, x, -1, "─│", "├┴", "╰")}
        if at(y, x + 1) == "◀" and at(y, x) != "✗":
            kept |= {(lane_owner(y, lane), step) for lane in joins(y, x, 1, "─│", "┤┴", "╯")}
        if at(y, x) == "✗":
            assert at(y, x + 1) == "◀"
            for lane in joins(y, x, 1, "═│║", "╣╦╩", "╗╝"):
                if at(y, lane) in "╣╦╗":
                    bottom = follow(y, lane, 1, "║╣")
                    assert at(bottom, lane) in "╝╩"
                    assert lies_on_a_double_branch(rows[bottom], lane)
                    broken.add((step_on[bottom], step))
    return kept, broken


def lies_on_a_double_branch(row, x):
    return row[:x].rstrip("═│║╣╦╩◀")[-1] in "●✗"
