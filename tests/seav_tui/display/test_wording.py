from seav_tui.display.wording import percent


def test_a_share_is_never_rounded_to_none_or_all():
    shown = [percent(share) for share in (None, 0, 0.0001, 0.9999, 1)]
    assert shown == ["n/a", "0.0%", "<0.1%", ">99.9%", "100.0%"]
