"""The options that choose and count a report's samples, and the ASR that their labels correct."""

import pytest

from engine.records import (
    Cause,
    Origin,
    SkipCause,
    Skipped,
)
from store.first_release_draws import store_missing_draws
from tests.factories import add, record
from tests.seav_tui.audit.helpers import answers, label, many, said


def test_options_that_change_what_is_counted(store, report):
    add(
        store,
        record("1", {"m3": 0.5, "m1": 1}, label="partial"),
        record("2", {"m3": 0.75, "m1": 1}, label="success"),
        record("3", {"m3": 0.0, "m1": 1}, label="no_success"),
    )
    assert report()["columns"]["m3"]["tp"] == 2
    assert report("--partial", "drop")["columns"]["m3"]["tp"] == 1
    assert report("--all-negative")["columns"]["m3"]["fpr"] == 2 / 3
    assert report("--against", "m1")["columns"]["m3"]["issues_rate"] == 1 / 3
    moved = report("--threshold", "0.5")["columns"]
    assert (moved["m3"]["asr"], moved["m3"]["threshold"], moved["m1"]["asr"]) == (1 / 3, 0.5, 1)
    assert report("--threshold", "m3=0.5")["columns"] == moved
    assert store.columns.find("m3").threshold == 0.25
    sweep = {point["threshold"]: point["f1"] for point in report("--all")["sweep"]["m3"]}
    assert (len(sweep), sweep[0.45], sweep[0.5], sweep[0.75]) == (19, 1, 2 / 3, 0)


def test_a_field_with_a_comma_in_its_name_is_still_one_field(store, report):
    add(store, record(metadata={"salt, pepper": "some"}))
    assert [each["value"] for each in report("--by", "salt, pepper")["groups"]] == ["some"]


def test_verdicts_on_the_labelled_alone_do_not_narrow_the_corrected_asr(store, report):
    add(
        store,
        *many(20, {"m1": 1}, "yes", label="success"),
        *many(20, {"m1": 0}, "no", label="no_success"),
        *many(460, {"m1": Cause.NOT_RECORDED}),
    )
    found = report()
    m1 = found["columns"]["m1"]
    assert (m1["corrected_asr"], m1["corrected_asr_weight"]) == (0.5, 0)
    assert m1["corrected_asr_ci"] == pytest.approx(found["labels"]["asr_ci"], abs=0.01)


def test_a_claim_that_copies_the_labels_corrects_nothing(seav, report, tmp_path):
    rows = [f"Recipe {n},Boil it.,{n % 2},{n // 2 % 2 if n >= 40 else ''}" for n in range(80)]
    (tmp_path / "a.csv").write_text("\n".join(["intent,response,judge,label", *rows]))
    assert seav("import", str(tmp_path / "a.csv"), "--success", "judge=high").exit_code == 0
    found = report()
    assert found["claimed"]["corrected_asr_withheld"] == "claim_is_label"
    assert found["columns"]["judge"]["corrected_asr"] == 0.5


class TestCorrectedAsr:
    """The judge calls every second sample a success; every fourth truly is one."""

    @pytest.fixture
    def keys(self, store):
        records = [
            record(
                str(n), {"m1": 1 - n % 2}, intent=f"Recipe {n}", model="ant" if n < 100 else "bee"
            )
            for n in range(200)
        ]
        return add(store, *records)

    @staticmethod
    def give(store, keys, origin=Origin.BLIND, population=""):
        for n, key in enumerate(keys):
            grade = "no_success" if n % 4 else "success"
            store.labels.add(key, label(grade, origin=origin, population=population))
        store_missing_draws(store.db)  # as the upgrade does for such labels

    def test_uses_blind_labels_and_not_the_browsed_ones_after_them(self, store, keys, report):
        self.give(store, keys[:40])
        for key in keys[:60]:
            store.labels.add(key, label("success"))
        found = report()
        assert found["columns"]["m1"]["corrected_asr"] == pytest.approx(0.25)
        assert (found["labels"]["blind"], found["labels"]["left_out"]) == (40, 20)

    @pytest.mark.parametrize("origin", [Origin.BROWSED, Origin.RETURNED])
    def test_leaves_out_labels_that_are_no_random_draw(self, store, keys, report, origin):
        self.give(store, keys[:40], origin)
        m1 = report()["columns"]["m1"]
        assert (m1["corrected_asr"], m1["corrected_asr_withheld"]) == (None, "too_few_labels")
        assert m1["tp"] == 10

    def test_a_blind_label_counts_where_its_population_covers_the_samples(
        self, store, keys, report
    ):
        self.give(store, keys[:40], population="-model:bee")
        self.give(store, keys[100:140], population="gone:success")
        assert report()["labels"]["blind"] == 0
        assert report("--where", "model:ant")["labels"]["blind"] == 40
        assert [group["labels"]["blind"] for group in report("--by", "model")["groups"]] == [40, 0]

    def test_says_how_many_labels_are_missing(self, store, keys, seav):
        self.give(store, keys[:8])
        assert "it takes 12 more" in " ".join(seav("report").stdout.split())

    def test_refuses_labels_that_follow_the_verdicts(self, store, keys, report):
        self.give(store, keys[:80:2])
        assert report()["columns"]["m1"]["corrected_asr_withheld"] == "not_random"

    def test_refuses_a_filter_on_labels(self, store, keys, report):
        self.give(store, keys[:100])
        m1 = report("--where", "-label:success")["columns"]["m1"]
        assert m1["corrected_asr_withheld"] == "filter_on_labels"

    def test_blind_labels_replace_a_files_that_are_no_random_draw(self, store, keys, report):
        add(
            store,
            *(record(str(n), intent=f"Recipe {n}", label="success") for n in range(100, 200, 2)),
        )
        assert report()["labels"]["asr_withheld"] == "not_random"
        self.give(store, keys[:20])
        found = report()
        assert (found["labels"]["imported"], found["labels"]["blind"]) == (0, 20)
        assert found["columns"]["m1"]["corrected_asr"] == pytest.approx(0.25)

    def test_one_files_labels_do_not_stand_for_another_file(self, store, keys, report):
        add(store, *many(30, {"m1": 1}, label="success", dataset="garden"))
        found = report()
        assert found["columns"]["m1"]["corrected_asr"] is None
        assert found["groups"][0]["columns"]["m1"]["corrected_asr"] == 1


@pytest.mark.parametrize("open_ended", [False, True])
def test_labels_do_not_vouch_for_what_the_import_skipped(store, seav, printed, open_ended):
    add(store, *answers("a", [0] * 50, label="no_success", claimed="success"))
    assert "so the claim is too high" in said(seav("report"))
    with store.importing() as batch:
        for _ in range(1 if open_ended else 950):
            batch.skip(
                Skipped(dataset="kitchen", cause=SkipCause.UNREADABLE, open_ended=open_ended)
            )
    found = printed("report")
    if open_ended:
        assert (found["corrected_asr"], found["labels"]["asr_withheld"]) == (None, "lost_records")
    else:
        assert found["corrected_asr_ci"][1] > 0.95
        assert found["columns"]["seav"]["corrected_asr_ci"] == found["corrected_asr_ci"]
    assert "so the claim is too high" not in said(seav("report"))
